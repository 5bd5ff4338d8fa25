package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// rig plays the rest of the world, one message at a time.
type rig struct {
	*Hub
	t             *testing.T
	scene         *worldfile.Scene
	maps          map[string]*pb.RoomMap
	subscriptions int
	calls         []func(error)
	// onPublish may be nil.
	onPublish func(subject string, message proto.Message)
}

func newRig(t *testing.T) *rig {
	s := &rig{t: t, scene: &worldfile.Scene{Name: "home", TickRate: 60, SendRate: 20}, maps: map[string]*pb.RoomMap{}}
	s.Hub = New(Config{ID: "g", Subjects: "w", SendBudget: 24 << 10, RequestRate: 30, RequestBurst: 100}, s)
	s.manifests.byDigest[0] = &cachedManifest{message: &schemas.Manifest{}}
	s.SetTime(time.Second)
	return s
}

func (s *rig) Publish(subject string, message proto.Message) {
	if s.onPublish != nil {
		s.onPublish(subject, message)
	}
}

func (s *rig) Subscribe(string, func([]byte)) func() {
	s.subscriptions++
	return func() { s.subscriptions-- }
}

func (s *rig) Call(_ string, _, _ proto.Message, done func(error)) { s.calls = append(s.calls, done) }

func (s *rig) Room(id string) (*pb.RoomMap, *worldfile.Scene) { return s.maps[id], s.scene }

func (s *rig) open(room string) { s.maps[room] = &pb.RoomMap{Room: room} }

func (s *rig) pass(d time.Duration) {
	s.SetTime(s.now + d)
	s.Tick()
}

type testClient struct {
	*clientcore.Replica
	rig     *rig
	conn    *DatagramConn
	session uint64
	heard   []string
}

type testTransport struct{ *testClient }

func (g testTransport) Send(packet []byte) {
	if err := g.Receive(g.rig.now, packet); err != nil {
		g.rig.t.Fatal(err)
	}
}

func (testTransport) Close() {}

func (s *rig) admit(session uint64, room string) *testClient {
	g := &testClient{Replica: clientcore.New(), rig: s, session: session}
	g.OnMessage = func(m *schemas.ServerMessage) {
		if text := m.GetScene().GetRoom() + m.GetEvent().GetName() + m.GetResponse().GetId() + m.GetResponse().GetError(); text != "" {
			g.heard = append(g.heard, text)
		}
	}
	g.conn = s.Connect(&pb.Presence{Connection: &pb.Connection{Session: session}}, testTransport{g})
	g.speak()
	s.open(room)
	g.hearFrom(room, 1, 100)
	return g
}

func (g *testClient) speak() {
	g.Advance(g.rig.now, func() motion.Input { return motion.Input{} }, func(packet []byte) { g.rig.ReceivePacket(g.conn, packet, 0) })
}

func (g *testClient) ask(request *schemas.Request) {
	if err := g.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: request}}); err != nil {
		g.rig.t.Fatal(err)
	}
	g.speak()
}

// hearFrom delivers a room's notices and, unless generation is 0, the player's update.
func (g *testClient) hearFrom(room string, generation, tick uint64, notices ...*pb.Notice) {
	g.queueUpdate(room, generation, tick, notices...)
	g.rig.SendSnapshots()
}

func (g *testClient) queueUpdate(room string, generation, tick uint64, notices ...*pb.Notice) {
	u := &pb.PlayerUpdates{Area: room, Room: room, Tick: tick, Notices: notices}
	for _, n := range notices {
		n.Session = g.session
	}
	if generation != 0 {
		u.Entities = []uint64{g.session}
		u.Sessions = []uint64{g.session}
		u.Generations = []uint64{generation}
		u.LastInputs = []uint64{0}
		u.QueuedInputs = []uint32{0}
		u.Motions = motioncodec.Append(nil, &motion.State{})
	}
	data, _ := proto.Marshal(u)
	g.rig.receiveUpdates(data)
}

func (g *testClient) expect(want ...string) {
	g.rig.t.Helper()
	if !slices.Equal(g.heard, want) {
		g.rig.t.Fatalf("the client heard %q, want %q", g.heard, want)
	}
	g.heard = nil
}

func eventNotice(name string) *pb.Notice { return &pb.Notice{Event: &schemas.GameEvent{Name: name}} }

func answerNotice(number uint64, id string) *pb.Notice {
	data, _ := proto.Marshal(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Response{Response: &schemas.Response{Id: id}}})
	return &pb.Notice{RequestNumber: number, Message: data}
}

func TestNoticesStayOnTheirSideOfASceneChange(t *testing.T) {
	s := newRig(t)
	g := s.admit(1, "old")
	s.pass(time.Millisecond)
	g.ask(&schemas.Request{Id: "answer", Kind: &schemas.Request_RoomLeave_{RoomLeave: &schemas.Request_RoomLeave{}}})
	g.hearFrom("old", 0, 101, eventNotice("parting"))
	g.hearFrom("new", 2, 500, answerNotice(1, "answer"), eventNotice("greeting"))
	s.pass(200 * time.Millisecond)
	g.expect("old")

	s.open("new")
	s.pass(time.Millisecond)
	g.expect("parting", "new", "answer")

	g.hearFrom("old", 1, 103, eventNotice("late"))
	s.pass(time.Second)
	g.hearFrom("new", 2, 560)
	g.expect("greeting")
}

func TestAnAnswerGoesInTheTickThatBringsIt(t *testing.T) {
	s := newRig(t)
	g := s.admit(1, "room")
	s.pass(time.Millisecond)
	for i, id := range []string{"first", "second"} {
		g.heard = nil
		g.ask(&schemas.Request{Id: id})
		g.hearFrom("room", 0, 101, answerNotice(uint64(i+1), id))
		s.pass(time.Millisecond)
		g.expect(id)
	}
}

func TestARefusalThatCrossesAResendIsHeardOnce(t *testing.T) {
	s := newRig(t)
	g := s.admit(1, "room")
	s.pass(time.Millisecond)
	g.heard = nil
	g.ask(&schemas.Request{Id: "waiting"})
	g.ask(&schemas.Request{Id: "refused"})
	refused := answerNotice(2, "refused")
	refused.AtOnce = true
	g.hearFrom("room", 0, 101, refused, refused, answerNotice(1, "waiting"), refused)
	s.pass(time.Millisecond)
	g.expect("refused", "waiting")
}

func TestRoomListsAreBounded(t *testing.T) {
	s := newRig(t)
	g := s.admit(1, "room")
	list := func(id, scene string) {
		g.ask(&schemas.Request{Id: id, Kind: &schemas.Request_RoomList_{RoomList: &schemas.Request_RoomList{Scene: scene}}})
		s.pass(time.Millisecond)
	}
	s.calls = nil
	list("long:", strings.Repeat("x", maxName+1))
	for i := range maxClientLists + 1 {
		list(fmt.Sprint(i, ":"), "home")
	}
	s.calls[0](nil)
	list("again:", "home")
	g.expect("room", "long:too_large", "4:busy", "0:")
}

func TestPrivateRoomsCostLittleAndGoAway(t *testing.T) {
	const rooms = 1000
	s := newRig(t)
	idle := s.subscriptions
	for i := range uint64(rooms) {
		s.admit(i+1, fmt.Sprint("room", i))
	}
	if got := s.subscriptions - idle; got != 2*rooms || s.rooms.byID["room0"].geometry != s.rooms.byID["room1"].geometry {
		t.Errorf("%d rooms have %d subscriptions; want two each, and one geometry for all", rooms, got)
	}
	for _, c := range s.conns {
		s.Closed(c, false)
	}
	for range 7 {
		s.pass(time.Second)
	}
	if left := len(s.rooms.all) + len(s.rooms.byID) + len(s.conns) + len(s.forwarder.batches) + len(s.forwarder.byArea) + len(s.rooms.geometries) + s.subscriptions - idle; left != 0 {
		t.Errorf("%d things outlived the rooms", left)
	}
}
