package clients

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/wsproto"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// leaver is a WebSocket's client, whose gateway has just handed over.
type leaver struct {
	*testClient
	stream *StreamConn
	// What the gateway has published: the requests for the area, a logout, and the end of the move.
	forwarded            []*schemas.NumberedRequest
	loggedOut, cancelled bool
}

type idleStream struct{}

func (idleStream) Ready() bool         { return true }
func (idleStream) Send(wsproto.Batch)  {}
func (idleStream) Close(wsproto.Batch) {}

func handOver(t *testing.T) *leaver {
	s := newRig(t)
	l := &leaver{testClient: &testClient{rig: s, session: 1}}
	hello := &schemas.Hello{LowestVersion: wire.Version, HighestVersion: wire.Version, CanMove: true}
	l.stream = s.ConnectStream(&pb.Presence{Connection: &pb.Connection{Session: 1}}, idleStream{}, hello)
	s.calls[0](nil)
	s.open("a")
	l.hearFrom("a", 1, 100)
	s.onPublish = l.notePublished
	l.stream.moves.out = &moveOut{gateway: "next", number: 1, offered: true}
	l.hearFromNewGateway(&pb.MoveNews{Kind: &pb.MoveNews_Stage_{Stage: pb.MoveNews_WHOLE}})
	s.handOverIfReady(&l.stream.Conn)
	if !l.stream.movedAway() {
		t.Fatal("the gateway has not handed over")
	}
	return l
}

func (l *leaver) notePublished(subject string, message proto.Message) {
	switch m := message.(type) {
	case *schemas.InputBatch:
		l.forwarded = append(l.forwarded, m.Requests...)
	case *pb.MoveNews:
		l.cancelled = l.cancelled || m.GetCancelled()
	}
	l.loggedOut = l.loggedOut || subject == l.rig.Subjects.Leave()
}

func (l *leaver) hearFromNewGateway(news *pb.MoveNews) {
	l.rig.hearFromNewGateway(&l.stream.Conn, news)
}

func (l *leaver) call(id string) {
	request := &schemas.Request{Id: id, Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "save"}}}
	l.rig.ReceiveFrame(l.stream, &wsproto.Frame{Request: request, RequestID: id, Size: 20}, 0)
}

func TestALogoutAfterTheHandoverWaitsForItsRequests(t *testing.T) {
	l := handOver(t)
	l.call("first")
	l.call("second")
	l.rig.pass(300 * time.Millisecond)
	if len(l.forwarded) > 0 {
		t.Fatalf("%v went to the area, though the new gateway would give others the same numbers", l.forwarded)
	}

	l.rig.StreamEnded(l.stream, true)
	l.rig.pass(100 * time.Millisecond)
	var ids []string
	for _, request := range l.forwarded {
		ids = append(ids, request.Request.Id)
	}
	if !slices.Equal(ids, []string{"first", "second"}) || !l.cancelled || l.loggedOut {
		t.Fatalf("the area got %v; the move is off: %t; the player is logged out: %t", ids, l.cancelled, l.loggedOut)
	}
	l.hearFrom("a", 0, 103, &pb.Notice{RequestNumber: 1}, &pb.Notice{RequestNumber: 2})
	l.rig.pass(100 * time.Millisecond)
	if !l.loggedOut || l.rig.Len() > 0 {
		t.Fatal("the answers did not end the wait")
	}
}

// A client closes both of its sockets at once, and either gateway may notice first.
func TestALogoutCountsThoughTheNewGatewayLostTheClientFirst(t *testing.T) {
	l := handOver(t)
	l.hearFromNewGateway(&pb.MoveNews{Kind: &pb.MoveNews_Cancelled{Cancelled: true}})
	l.rig.pass(100 * time.Millisecond)
	l.rig.StreamEnded(l.stream, true)
	if !l.loggedOut {
		t.Fatal("the player stays for the grace")
	}
}

func TestAMoveThatFailsAfterTheHandoverEndsTheConnection(t *testing.T) {
	l := handOver(t)
	l.hearFromNewGateway(&pb.MoveNews{Kind: &pb.MoveNews_Cancelled{Cancelled: true}})
	l.rig.pass(farewellTimeout)
	if !l.stream.out.closing || l.loggedOut {
		t.Fatalf("the connection is closing: %t; the player is logged out: %t", l.stream.out.closing, l.loggedOut)
	}
}

func TestOnlyNewsOfThePresentMoveCounts(t *testing.T) {
	l := handOver(t)
	tellSwitched := func(session, number uint64) {
		data, _ := proto.Marshal(&pb.MoveNews{Session: session, Number: number, Kind: &pb.MoveNews_Stage_{Stage: pb.MoveNews_SWITCHED}})
		l.rig.receiveMoveNews(data)
	}
	tellSwitched(1, 0)
	tellSwitched(1, 2)
	tellSwitched(2, 1)
	if l.stream.out.closing {
		t.Fatal("news of another move or session has ended the connection")
	}
	tellSwitched(1, 1)
	if !l.stream.out.closing {
		t.Fatal("the connection outlasts the switch")
	}
}
