package formattest

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

type hexBytes []byte

func (h hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// inputs is the body of a client's packet. Each input's Data is in hex.
type inputs struct {
	Visit  uint8
	First  uint64
	Inputs []motion.Input
}

type packet struct {
	From     string
	Ms       int64
	Sequence uint64
	Hex      hexBytes
	Messages []json.RawMessage
	Body     *inputs `json:",omitempty"`
}

type frame struct {
	Frame, Pong, Request json.RawMessage
	Hello                *struct {
		Token  []byte
		Binary bool
	}
	Input *inputs
}

func cases[T any](t *testing.T, s samples, name string) []T {
	all := parse[struct{ Cases []T }](s.read(name)).Cases
	if len(all) == 0 {
		t.Fatalf("%s has no cases", name)
	}
	return all
}

func inputsOf(visit uint8, run wire.Run) *inputs {
	for i, in := range run.Inputs {
		run.Inputs[i].Data = hex.EncodeToString([]byte(in.Data))
	}
	return &inputs{visit, run.First, run.Inputs}
}

func readInputs(body []byte) *inputs {
	if len(body) == 0 {
		return nil
	}
	var run wire.Run
	visit := must(wire.ReadInputs(body, 0, &run))
	return inputsOf(visit, run)
}

func wantMessage(t *testing.T, got proto.Message, text []byte) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	try(protojson.Unmarshal(text, want))
	if !proto.Equal(got, want) {
		t.Errorf("got {%v}, want %s", got, text)
	}
}

func checkHandshake(t *testing.T, s samples) {
	wantEqual(t, "the protocol id", wire.ProtocolID, s.known().ProtocolID)
	v := parse[struct {
		ProtocolID        uint64
		Key, ChallengeKey hexBytes
		Server, Client    netip.AddrPort
		MaxClients        int
		Payloads          []hexBytes
		Exchanges         []struct {
			UnixMilli int64
			Datagram  hexBytes
		}
	}](s.read("netcode-handshake.json"))
	var payloads []hexBytes
	var left bool
	server := must(netcode.NewServer(netcode.ServerConfig{
		ProtocolID: v.ProtocolID, Key: netcode.Key(v.Key), Public: []netip.AddrPort{v.Server}, MaxClients: v.MaxClients,
		Random:       bytes.NewReader(v.ChallengeKey),
		Send:         func(_, _ netip.AddrPort, _ []byte) {},
		Payload:      func(_ *netcode.Peer, data []byte) { payloads = append(payloads, bytes.Clone(data)) },
		Disconnected: func(*netcode.Peer, bool) { left = true },
	}))
	for _, exchange := range v.Exchanges {
		server.Receive(time.UnixMilli(exchange.UnixMilli), v.Client, v.Server, exchange.Datagram)
	}
	wantEqual(t, "the payloads", payloads, v.Payloads)
	wantEqual(t, "the client has left", left, true)
}

func checkPackets(t *testing.T, s samples) {
	for _, name := range []string{"session.json", "requests.json"} {
		var messages []*schemas.ClientMessage
		server := link.New(link.Config{Message: func(data []byte) {
			messages = append(messages, decodeWhole(t, bytes.Clone(data), &schemas.ClientMessage{}))
		}})
		for _, p := range cases[packet](t, s, name) {
			now := time.Duration(p.Ms) * time.Millisecond
			if p.From == "server" {
				// The client may acknowledge only what was sent.
				server.Begin(now, nil, 1000)
				continue
			}
			messages = nil
			sequence, body, err := server.Receive(now, p.Hex)
			if err != nil || sequence != p.Sequence || len(messages) != len(p.Messages) {
				t.Fatalf("%s: packet %d reads as %d with messages %v and error %v", name, p.Sequence, sequence, messages, err)
			}
			wantEqual(t, name, readInputs(body), p.Body)
			for i, m := range messages {
				wantMessage(t, m, p.Messages[i])
				if hello := m.GetHello(); hello != nil && (wire.Version < hello.LowestVersion || wire.FirstVersion > hello.HighestVersion) {
					t.Errorf("%s: the gateway speaks versions %d to %d, and would refuse {%v}", name, wire.FirstVersion, wire.Version, hello)
				}
			}
		}
	}
}

func checkInputs(t *testing.T, s samples) {
	for _, p := range cases[packet](t, s, "inputs.json") {
		wantEqual(t, "inputs", readInputs(p.Hex), p.Body)
	}
}

func checkFrames(t *testing.T, s samples) {
	for _, want := range cases[frame](t, s, "websocket.json") {
		switch got, text := wsproto.Decode(want.Frame), string(want.Frame); {
		case got.Refusal != nil:
			t.Errorf("%s is refused: %v", text, got.Refusal)
		case want.Hello != nil:
			if got.Hello == nil || got.Hello.Message.HighestVersion != wire.FirstVersion {
				t.Fatalf("%s reads as %+v, want a hello of version 1", text, got.Hello)
			}
			wantEqual(t, text, got.Hello, &wsproto.Hello{Token: want.Hello.Token, Binary: want.Hello.Binary, Message: got.Hello.Message})
		case want.Pong != nil:
			wantEqual(t, text, parse[any](got.Pong), parse[any](want.Pong))
		case want.Input != nil:
			visit := *cmp.Or(got.Visit, new(uint8))
			wantEqual(t, text, inputsOf(visit, wire.Run{First: got.Sequence, Inputs: []motion.Input{got.Input}}), want.Input)
		default:
			wantMessage(t, got.Request, want.Request)
		}
	}
}
