package clients

import (
	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// maxEvacuating bounds the moves that a stopping gateway has under way, since each has the new gateway send a whole view.
const maxEvacuating = 512

// Evacuate is for each turn of a gateway that is stopping. It moves the players to the other gateways of the plan,
// and disconnects those who cannot be moved. It returns how many are still to go.
func (h *Hub) Evacuate(why *refusal.Error) (remaining int) {
	h.evacuating = true
	underWay := 0
	for _, c := range h.conns {
		if c.moves.out != nil && !c.out.closing {
			underWay++
		}
	}
	for _, c := range h.conns {
		switch {
		case c.out.closing:
		case c.moving() && !c.movingIn(), c.canMove() && underWay >= maxEvacuating:
		case c.canMove() && h.moveToSuccessor(c):
			underWay++
		default:
			c.Disconnect(why)
		}
		if !c.out.closing {
			remaining++
		}
	}
	return remaining
}

func (h *Hub) moveToSuccessor(c *Conn) (begun bool) {
	gateway := regions.Successor(h.region.plan, h.ID, c.location.room.id, c.location.position, c.presence.Player)
	if gateway == "" {
		return false
	}
	h.move(c, gateway)
	return true
}
