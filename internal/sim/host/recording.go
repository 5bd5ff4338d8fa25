package host

import (
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// listenForRecorders has a room's areas recorded while a recorder asks for it.
func (h *Host) listenForRecorders() error {
	_, err := h.subscribeOnLoop(h.Subjects.TapeLease(), func(m bus.Message) {
		lease := &pb.TapeLease{}
		if proto.Unmarshal(m.Data, lease) != nil {
			return
		}
		if isNew := h.recorders.Renew(lease); isNew {
			h.restartRoom(lease.Room)
		}
	})
	return err
}

func (h *Host) sendToRecorder(recorder string, piece *pb.TapePiece) {
	h.publisher.Publish(h.Subjects.Tape(recorder), piece)
}

// restartRoom hands a room's areas to this same host. A running area holds much that no
// checkpoint does, so only one that has just started can be repeated exactly.
func (h *Host) restartRoom(room string) {
	// A move that is ordered already goes first, and restarts its area too.
	h.followMap(room)
	for _, a := range h.rooms[room] {
		h.handOver(a, h.ID)
	}
}
