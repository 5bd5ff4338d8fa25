package clients

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
)

func TestAKickLooksOnlyAtTheConnectionsOfItsAccount(t *testing.T) {
	s := newRig(t)
	connect := func(account string, session uint64) *DatagramConn {
		return s.Connect(&pb.Presence{Connection: &pb.Connection{Account: account, Session: session}}, testTransport{})
	}
	older, newer := connect("ada", 1), connect("ada", 2)
	for i := range uint64(100) {
		// Asking for the account of one of these panics.
		connect(fmt.Sprint("other", i), 10+i).presence = nil
	}
	kick, _ := proto.Marshal(&pb.Kick{Account: "ada", BeforeSession: 2, Reason: "replaced"})
	s.receiveKick(kick)
	if !older.out.closing || newer.out.closing {
		t.Errorf("the older connection is closing: %t, and the newer: %t", older.out.closing, newer.out.closing)
	}
	s.Closed(&older.Conn, false)
	s.Closed(&newer.Conn, false)
	if _, kept := s.byAccount["ada"]; kept {
		t.Error("an account without connections is still listed")
	}
}
