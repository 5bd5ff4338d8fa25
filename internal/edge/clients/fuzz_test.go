package clients_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// fuzzRig is a hub's ports and its one client. It checks all that comes out of the hub.
type fuzzRig struct {
	t         *testing.T
	hub       *clients.Hub
	conn      *clients.DatagramConn
	client    *link.Endpoint
	now       time.Duration
	layout    *pb.RoomMap
	receivers map[string]func([]byte)
	calls     []func(error)
	welcomed  bool
}

func (r *fuzzRig) Publish(_ string, m proto.Message) {
	encodeSeed(r.t, m)
	batch, _ := m.(*schemas.InputBatch)
	if len(batch.GetRuns()) > 0 {
		var run wire.Run
		if _, err := wire.ReadRun(batch.Runs, &run); err != nil {
			r.t.Fatalf("forwarded a run that areas refuse, with the rest of its batch: %x", batch.Runs)
		}
	}
	for _, numbered := range batch.GetRequests() {
		if id := numbered.Request.Id; id == "" || len(id) > wire.MaxRequestID || proto.Size(numbered.Request) > wire.MaxClientMessage {
			r.t.Fatalf("forwarded %v", numbered)
		}
	}
}

func (r *fuzzRig) Subscribe(subject string, receive func([]byte)) func() {
	r.receivers[subject] = receive
	return func() {}
}

func (r *fuzzRig) Call(_ string, _, _ proto.Message, done func(error)) {
	r.calls = append(r.calls, done)
}

func (r *fuzzRig) Room(string) (*pb.RoomMap, *worldfile.Scene) {
	return r.layout, &worldfile.Scene{TickRate: 60, SendRate: 20}
}

func (r *fuzzRig) Send(packet []byte) {
	if len(packet) > netcode.MaxPayload {
		r.t.Fatalf("sent %d bytes", len(packet))
	}
	// After a forged packet, the hub acknowledges what this end never sent.
	_, _, _ = r.client.Receive(r.now, packet)
}

func (*fuzzRig) Close() {}

func encodeSeed(t testing.TB, m proto.Message) []byte {
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var helloSeed = &schemas.ClientMessage{Kind: &schemas.ClientMessage_Hello{Hello: &schemas.Hello{LowestVersion: wire.Version, HighestVersion: wire.Version}}}

func newFuzzRig(t *testing.T, playing bool) *fuzzRig {
	r := &fuzzRig{t: t, layout: &pb.RoomMap{}, receivers: map[string]func([]byte){}}
	r.client = link.New(link.Config{Message: func(data []byte) {
		var message schemas.ServerMessage
		if err := proto.Unmarshal(data, &message); err != nil {
			t.Fatal(err)
		}
		r.welcomed = r.welcomed || message.GetWelcome() != nil
	}})
	r.hub = clients.New(clients.Config{ID: "gateway", SendBudget: 24 << 10, RequestRate: 30, RequestBurst: 100, MaxViolations: 3}, r)
	r.conn = r.hub.Connect(&pb.Presence{Player: "ann", Connection: &pb.Connection{Session: 1}}, r)
	if playing {
		r.send(encodeSeed(t, helloSeed), nil)
		r.run(2)
		if !r.welcomed {
			t.Fatal("the client was not welcomed")
		}
	}
	return r
}

func (r *fuzzRig) send(message, body []byte) {
	_ = r.client.Queue(message)
	for range 40 {
		packet, _ := r.client.Begin(r.now, nil, 1000)
		r.hub.ReceivePacket(r.conn, append(packet, body...), 0)
		if r.client.Unsent() == 0 {
			return
		}
	}
}

// run passes time, with an update from the player's area at each step.
func (r *fuzzRig) run(steps int) {
	for range steps {
		r.now += 50 * time.Millisecond
		r.hub.SetTime(r.now)
		r.receivers[r.hub.Subjects.Updates(r.hub.ID)](encodeSeed(r.t, &pb.PlayerUpdates{
			Area: "west", Room: "room", Tick: uint64(r.now.Seconds() * 60), Entities: []uint64{1}, Sessions: []uint64{1},
			Generations: []uint64{1}, LastInputs: []uint64{0}, QueuedInputs: []uint32{0}, Motions: motioncodec.Append(nil, &motion.State{}),
		}))
		r.hub.Tick()
		calls := r.calls
		r.calls = nil
		for _, done := range calls {
			done(nil)
		}
	}
}

func FuzzPackets(f *testing.F) {
	client := link.New(link.Config{})
	_ = client.Queue(encodeSeed(f, helloSeed))
	hello, _ := client.Begin(0, nil, 100)
	f.Add(false, hello, hello)
	f.Add(true, []byte{2, 2, 0, 1, 0, 1, 1, 1, 1, 0xd0, 0x0f}, []byte{})
	f.Add(false, []byte{1, 1, 0, 0, 0, 0, 0, 0x10, 0xff, 0xff, 0xff, 0x7f}, hello)
	f.Fuzz(func(t *testing.T, playing bool, first, second []byte) {
		r := newFuzzRig(t, playing)
		for _, packet := range [][]byte{first, second} {
			r.hub.ReceivePacket(r.conn, packet, 0)
			r.run(7)
		}
	})
}

func FuzzMessagesAndBodies(f *testing.F) {
	call := func(id, data string) []byte {
		kind := &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "wave", Data: []byte(data)}}
		return encodeSeed(f, &schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: &schemas.Request{Id: id, Kind: kind}}})
	}
	inputs := func(first uint64) []byte {
		return wire.AppendInputs(nil, 1, wire.Run{First: first, Inputs: []motion.Input{{Forward: 1}, {Jump: true}}})
	}
	f.Add(false, encodeSeed(f, helloSeed), inputs(1))
	f.Add(false, call("1", "1"), []byte{})
	f.Add(true, call("1", `{"a": ["\""]}`), inputs(1))
	f.Add(true, call("", "NaN"), inputs(1000))
	f.Add(true, call("1", strings.Repeat("[", wire.MaxNesting+1)), []byte{1})
	f.Add(true, call(strings.Repeat("x", wire.MaxRequestID+1), ""), inputs(wire.MaxSequence))
	f.Add(true, call("1", "1"), inputs(wire.MaxSequence))
	f.Fuzz(func(t *testing.T, playing bool, message, body []byte) {
		r := newFuzzRig(t, playing)
		r.send(message, body)
		r.run(1)
		r.send(message, body)
		r.run(7)
	})
}
