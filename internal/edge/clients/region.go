package clients

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// movesPerSweep makes 100 moves a second at most. maxMovesUnderWay lowers that when moves are slow.
	movesPerSweep    = 5
	maxMovesUnderWay = 64
	// leastStay is how long a player who was moved here stays, wherever they go.
	leastStay = 5 * time.Second
)

// region is a gateway's part in the balancer's plan. It answers each plan with a census, and moves
// the players whom the plan has elsewhere. A world with one gateway has no plans, and none of this runs.
type region struct {
	// plan is the latest that has a root, and plannedAt is when it came.
	plan      *pb.GatewayPlan
	plannedAt time.Duration
	// toMove holds the connections that this plan has elsewhere, and underWay those whose move has begun.
	toMove, underWay []*Conn
}

func (h *Hub) receivePlan(data []byte) {
	plan := &pb.GatewayPlan{}
	if proto.Unmarshal(data, plan) != nil {
		return
	}
	r := &h.region
	if plan.Root != nil {
		r.plan = plan
		r.plannedAt = h.now
		r.toMove = slices.DeleteFunc(slices.Clone(h.conns), func(c *Conn) bool { return h.destination(c) == "" })
	}
	census := h.census()
	if plan.Root == nil {
		census.LastPlan = r.plan
	}
	h.ports.Publish(h.Subjects.GatewayCensus(), census)
}

// census counts a player who is being moved at the gateway that they play through.
func (h *Hub) census() *pb.GatewayCensus {
	var counted regions.Census
	clients := 0
	for _, c := range h.conns {
		if c.life.closed || c.out.closing || c.movingIn() || c.movedAway() || c.location.room == nil {
			continue
		}
		clients++
		// A private room has nobody to share a gateway with, and its player is likely to come back to this region.
		if at := &c.location; at.room.scene.Kind != worldfile.SingleClone {
			counted.Add(at.room.id, at.position, c.knowsMoves() && c.moves.missed == 0)
		}
	}
	return &pb.GatewayCensus{
		Gateway: h.ID, Clients: uint32(clients), MaxClients: uint32(h.MaxClients),
		Rooms: counted.Rooms(h.region.plan, h.rooms.playersSeen),
	}
}

// destination returns the gateway to which a player should be moved now, or "".
func (h *Hub) destination(c *Conn) string {
	if c.life.closed || !c.canMove() || c.cameByMove() && h.now-c.life.connectedAt < leastStay {
		return ""
	}
	return regions.Destination(h.region.plan, h.ID, c.location.room.id, c.location.position, c.presence.Player)
}

// startMoves is called once a sweep.
func (h *Hub) startMoves() {
	r := &h.region
	if h.now-r.plannedAt > regions.Life {
		r.toMove = nil
	}
	r.underWay = slices.DeleteFunc(r.underWay, func(c *Conn) bool { return c.life.closed || !c.moving() || c.movedAway() })
	limit := min(len(r.underWay)+movesPerSweep, maxMovesUnderWay)
	for len(r.toMove) > 0 && len(r.underWay) < limit {
		c := r.toMove[0]
		r.toMove = r.toMove[1:]
		// The player may have turned back, or changed rooms, since the plan came.
		if gateway := h.destination(c); gateway != "" {
			h.move(c, gateway)
			r.underWay = append(r.underWay, c)
		}
	}
}

// playersSeen counts the players in the cells that the gateway follows of a room.
func (rs *rooms) playersSeen(id string) (players int) {
	r := rs.byID[id]
	if r == nil {
		return 0
	}
	for c := range r.Mirror.All {
		if c.Player != nil {
			players++
		}
	}
	return players
}
