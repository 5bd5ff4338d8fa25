package vectors_test

import (
	"encoding/hex"
	"encoding/json"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// session joins an area and a gateway's hub to a scripted client, and notes each packet.
type session struct {
	t         *testing.T
	area      *area.Area
	hub       *clients.Hub
	conn      *clients.DatagramConn
	receivers map[string]func([]byte)
	later     []func()
	now       time.Duration

	client   *link.Endpoint
	tracks   wire.Tracks
	run      wire.Run
	visit    uint8
	sent     uint64
	messages []json.RawMessage
	packets  []object
}

func (s *session) Publish(_ string, m proto.Message) {
	switch m := proto.Clone(m).(type) {
	case *schemas.InputBatch:
		s.area.Step(area.Inputs(m))
	case *schemas.KeyframeRequest:
		s.area.Step(area.RequestKeyframes(m))
	}
}

func (s *session) Subscribe(subject string, receive func([]byte)) func() {
	s.receivers[subject] = receive
	return func() { delete(s.receivers, subject) }
}

func (s *session) Call(_ string, _, answer proto.Message, done func(error)) {
	if manifest, ok := answer.(*schemas.Manifest); ok {
		manifest.Types = []*schemas.Manifest_Type{{Name: entity.PlayerType, Traits: []string{"mood"}}}
		manifest.Traits = []*schemas.Manifest_Field{{Name: "mood", Kind: "string"}}
	}
	s.later = append(s.later, func() { done(nil) })
}

func (s *session) Room(string) (*pb.RoomMap, *worldfile.Scene) { return s.area.Map, s.area.Scene }

func (*session) Close() {}

// Send is the client's receiving.
func (s *session) Send(packet []byte) {
	s.sent++
	noted := s.note("server", s.sent, packet)
	if s.sent == 6 || s.sent == 8 {
		noted["lost"] = true
		return
	}
	s.messages = []json.RawMessage{}
	sequence, body, err := s.client.Receive(s.now, packet)
	must(0, err)
	noted["messages"] = s.messages
	if len(body) == 0 {
		return
	}
	var h wire.Header
	var own motion.State
	entries := must(wire.ReadHeader(body, &h, &own))
	noted["snapshot"] = object{
		"visit": h.Visit, "arrivals": h.Arrivals, "queuedInputs": h.QueuedInputs, "tick": h.Tick, "lastInput": h.LastInput,
		"motion": stateJSON(own), "entries": readEntries(s.t, &s.tracks, entries, sequence, h.Tick),
	}
	s.visit = h.Visit
	s.run = wire.Run{First: h.LastInput + 1, Inputs: s.run.Inputs[h.LastInput+1-s.run.First:]}
}

func (s *session) note(from string, sequence uint64, packet []byte) object {
	s.packets = append(s.packets, object{"from": from, "ms": s.now.Milliseconds(), "sequence": sequence, "hex": hex.EncodeToString(packet)})
	return s.packets[len(s.packets)-1]
}

func (s *session) clientSends(message *schemas.ClientMessage) {
	messages := []json.RawMessage{}
	if message != nil {
		must(0, s.client.Queue(must(proto.Marshal(message))))
		messages = append(messages, must(protojson.Marshal(message)))
	}
	packet, sequence := s.client.Begin(s.now, nil, 1000)
	if len(s.run.Inputs) > 0 {
		packet = wire.AppendInputs(packet, s.visit, s.run)
	}
	noted := s.note("client", sequence, packet)
	noted["messages"] = messages
	if len(s.run.Inputs) > 0 {
		noted["body"] = runJSON(s.visit, s.run)
	}
	s.hub.ReceivePacket(s.conn, packet, 0)
}

func (s *session) serverTicks() {
	deliver := func(subject string, m proto.Message) {
		if receive := s.receivers[subject]; receive != nil {
			receive(must(proto.Marshal(m)))
		}
	}
	s.area.Step(area.Tick(s.area.Now() + 1))
	if s.area.Ready(area.WantEntry).Entry != nil {
		s.area.Step(area.Appended())
	}
	published := s.area.Ready(area.WantFeed)
	for _, f := range published.Frames {
		deliver(s.hub.Subjects.Feed("field", f.Cell), f.Frame)
	}
	for _, update := range s.area.Ready(area.WantUpdates).Updates {
		update.Updates.ManifestDigest = 1
		deliver(s.hub.Subjects.Updates(update.Gateway), update.Updates)
	}
	s.hub.Tick()
	for _, f := range s.later {
		f()
	}
	s.later = nil
}

func newSession(t *testing.T) *session {
	s := &session{t: t, receivers: map[string]func([]byte){}, run: wire.Run{First: 1}}
	rules := entity.NewRules()
	rules.Types[entity.PlayerType].Requests["feel"] = func(turn *entity.Turn, _ *pb.Sender, data []byte) ([]byte, error) {
		turn.SetTrait(&entity.Declaration{Field: entity.Field{Name: "mood"}, OnDemand: true}, data)
		return []byte("true"), nil
	}
	player := func(id uint64, name, gateway string, x float64) *entity.Entity {
		return &entity.Entity{
			ID: id, Type: entity.PlayerType, Owner: name, Motion: motion.State{Position: motion.Vec{X: x, Z: 60}},
			Player: &pb.Player{Connection: &pb.Connection{Session: id, Gateway: gateway}},
		}
	}
	// Ann is the client. Bob circles nearby, and Cy runs out of her view.
	genesis := saved.Genesis([]*entity.Entity{player(1, "ann", "here", 60), player(2, "bob", "there", 65), player(3, "cy", "there", 67)})
	box := motion.Box{}.Grow(500)
	s.area = must(area.Restore(area.Config{
		ID: "a1", Epoch: 1, GraceSeconds: 30,
		Map: &pb.RoomMap{Room: "field", Areas: []*pb.MapArea{{Id: "a1", Name: "main", Host: "h1", Box: geo.BoxMessage(box), MaxPlayers: 64}}},
		Setting: area.Setting{Rules: rules, Geometry: &motion.Geometry{Bounds: box}, Scene: &worldfile.Scene{
			Name: "field", TickRate: tickRate, SendRate: 20, ViewDistance: 10,
			Areas: map[string]*worldfile.Area{"main": {Min: worldfile.Point{-500, -500, -500}, Max: worldfile.Point{500, 500, 500}}},
		}},
	}, [][]byte{genesis}, 6000))
	s.hub = clients.New(clients.Config{ID: "here", SendBudget: 24 << 10, RequestRate: 30, RequestBurst: 100}, s)
	s.conn = s.hub.Connect(&pb.Presence{Player: "ann", Connection: &pb.Connection{Session: 1}}, s)
	s.client = link.New(link.Config{Message: func(data []byte) {
		var message schemas.ServerMessage
		must(0, proto.Unmarshal(data, &message))
		s.messages = append(s.messages, must(protojson.Marshal(&message)))
	}})
	return s
}

func TestSession(t *testing.T) {
	s := newSession(t)
	feel := &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "feel", Data: []byte(`"glad"`)}}
	script := map[uint64]*schemas.ClientMessage{
		0:  {Kind: &schemas.ClientMessage_Hello{Hello: &schemas.Hello{LowestVersion: wire.Version, HighestVersion: wire.Version}}},
		24: {Kind: &schemas.ClientMessage_Request{Request: &schemas.Request{Id: "r1", Kind: feel}}},
	}
	for tick := range uint64(60) {
		s.now = time.Duration(tick) * time.Second / tickRate
		s.hub.SetTime(s.now)
		if s.visit != 0 {
			s.run.Inputs = append(s.run.Inputs, must(motion.Input{Forward: 1, Yaw: -0.5}.Normalize()))
		}
		if tick%2 == 0 {
			s.clientSends(script[tick])
		}
		var runs []byte
		for _, in := range []motion.Input{{Forward: 1, Yaw: float64(tick) / 10}, {Right: 1, Sprint: true}} {
			runs = wire.AppendRun(runs, wire.Run{First: tick + 1, Inputs: []motion.Input{must(in.Normalize())}})
		}
		s.area.Step(area.Inputs(&schemas.InputBatch{Entities: []uint64{2, 3}, Sessions: []uint64{2, 3}, FromOldest: []bool{true, true}, Runs: runs}))
		if tick == 52 {
			s.conn.Disconnect(refusal.New(refusal.Restarting, "the gateway is stopping"))
		}
		s.serverTicks()
	}
	check(t, "session.json", "The netcode payloads of one connection, in order, each beside its meaning. Skip those marked lost. "+
		"Messages are in the JSON form of Protocol Buffers, under the packet that completes them.", s.packets)
}
