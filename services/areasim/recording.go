package areasim

import (
	"slices"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/replay"
)

// listenForRecorders has a room's areas taped while a recorder asks for it.
func (h *host) listenForRecorders() error {
	h.deck = replay.NewRecorders(h.Clock.Uptime, func(recorder string, piece *pb.TapePiece) { h.data.Publish(h.Subjects.Tape(recorder), piece) })
	sub, err := h.Conn.ChanSubscribe(h.Subjects.TapeLease(), h.calls)
	h.routes[sub] = func(msg *nats.Msg) {
		if lease := new(pb.TapeLease); proto.Unmarshal(msg.Data, lease) == nil && h.deck.Renew(lease) {
			h.restartRoom(lease.Room)
		}
	}
	return err
}

// restartRoom hands a room's areas to this same host. A running area holds much that no
// checkpoint does, so only one that has just started can be repeated exactly.
func (h *host) restartRoom(room string) {
	// A move that is ordered already goes first, and restarts its area too.
	h.followMap(room)
	for _, a := range slices.Clone(h.rooms[room]) {
		h.handOver(a, h.ID)
	}
}
