package netcode

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// The vector is a session between the standard's C client and this server.
func TestReferenceClientVector(t *testing.T) {
	var v struct {
		ProtocolID, ClientID               uint64
		Key, ChallengeKey, Token, UserData hexBytes
		Server, Client                     netip.AddrPort
		MaxClients                         int
		Payloads                           []hexBytes
		Exchanges                          []struct {
			UnixMilli int64
			Datagram  hexBytes
			Replies   []hexBytes
		}
	}
	file, err := os.ReadFile("../../../schemas/vectors/netcode-handshake.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(file, &v); err != nil {
		t.Fatal(err)
	}
	same := func(a, b []hexBytes) bool {
		return slices.EqualFunc(a, b, func(a, b hexBytes) bool { return bytes.Equal(a, b) })
	}
	now := time.UnixMilli(v.Exchanges[0].UnixMilli)
	var replies, payloads, echoes, requests []hexBytes
	var left *Peer
	server, err := NewServer(ServerConfig{
		ProtocolID: v.ProtocolID, Key: Key(v.Key), Public: []netip.AddrPort{v.Server}, MaxClients: v.MaxClients,
		Random: bytes.NewReader(v.ChallengeKey),
		Send:   func(_, _ netip.AddrPort, d []byte) { replies = append(replies, bytes.Clone(d)) },
		Payload: func(p *Peer, b []byte) {
			payloads = append(payloads, bytes.Clone(b))
			p.Send(now, b)
		},
		Disconnected: func(p *Peer, _ bool) { left = p },
	})
	if err != nil {
		t.Fatal(err)
	}
	client, err := NewClient(v.Token, func(_ netip.AddrPort, d []byte) { requests = append(requests, bytes.Clone(d)) }, now)
	if err != nil {
		t.Fatal(err)
	}
	client.Update(now)
	for i, exchange := range v.Exchanges {
		now, replies = time.UnixMilli(exchange.UnixMilli), nil
		server.Receive(now, v.Client, serverAddr, exchange.Datagram)
		if !same(replies, exchange.Replies) {
			t.Fatalf("exchange %d: replied %x, want %x", i, replies, exchange.Replies)
		}
		for _, reply := range replies {
			if payload := client.Receive(now, reply); payload != nil {
				echoes = append(echoes, bytes.Clone(payload))
			}
		}
	}
	if !same(payloads, v.Payloads) || !same(echoes, v.Payloads) {
		t.Errorf("server got %x and client got %x, want %x", payloads, echoes, v.Payloads)
	}
	if left == nil || left.ClientID != v.ClientID || !bytes.Equal(left.UserData[:], v.UserData) {
		t.Errorf("the peer that left is %+v", left)
	}
	if len(requests) == 0 || !bytes.Equal(requests[0], v.Exchanges[0].Datagram) {
		t.Error("our client's request differs from the reference client's")
	}
}
