package clients

import (
	"slices"

	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// maxEvacuating bounds the moves that a stopping gateway has under way, since each has the new gateway send a whole view.
const maxEvacuating = 512

// Evacuate is for each turn of a gateway that is stopping. It tries once to move each player to another gateway
// of the plan, and disconnects those who cannot be moved. It returns how many are still to go.
func (h *Hub) Evacuate(why *refusal.Error) (remaining int) {
	h.evacuating = true
	alone := !slices.ContainsFunc(regions.GatewaysIn(h.region.plan.GetRoot()), func(id string) bool { return id != h.ID })
	underWay := 0
	for _, c := range h.conns {
		if c.moves.out != nil && !c.out.closing {
			underWay++
		}
	}
	for _, c := range h.conns {
		switch {
		case c.out.closing, c.moving() && !c.movingIn():
		case alone || !c.knowsMoves() || c.movingIn() || c.out.viewer == nil || c.moves.evacuated:
			c.Disconnect(why)
		case underWay < maxEvacuating && h.moveToSuccessor(c):
			underWay++
		}
		if !c.out.closing {
			remaining++
		}
	}
	return remaining
}

// moveToSuccessor does not wait out an earlier failure, since the player would otherwise have to resume.
func (h *Hub) moveToSuccessor(c *Conn) (begun bool) {
	c.moves.retryAt = 0
	if !c.canMove() {
		return false
	}
	c.moves.evacuated = true
	h.move(c, regions.Successor(h.region.plan, h.ID, c.location.room.id, c.location.position, c.presence.Player))
	return true
}
