package regions

import (
	"cmp"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// A census lists at most maxCensusRooms, and the cells of about maxCensusPlayers.
	maxCensusRooms   = 256
	maxCensusPlayers = 4096
	// fullestRooms is how many rooms are listed only in case they have grown large.
	fullestRooms = 16
)

// Census counts one gateway's players. The zero value is empty.
type Census struct{ rooms map[string]*countedRoom }

type countedRoom struct {
	id      string
	players int
	shared  bool
	// movable holds the cell of each player who can be moved.
	movable []feed.Cell
}

// Add counts a player.
func (c *Census) Add(room string, position motion.Vec, movable bool) {
	if c.rooms == nil {
		c.rooms = map[string]*countedRoom{}
	}
	r := c.rooms[room]
	if r == nil {
		r = &countedRoom{id: room}
		c.rooms[room] = r
	}
	r.players++
	if movable {
		r.movable = append(r.movable, feed.CellAt(position))
	}
}

// Rooms lists the rooms that the plan divides or gathers, then those that are shared with other gateways, and then the fullest.
// playersSeen returns how many players of a room the gateway sees, its own included.
func (c *Census) Rooms(plan *pb.GatewayPlan, playersSeen func(room string) int) []*pb.RoomCensus {
	var planned, shared, others []*countedRoom
	for _, r := range slices.SortedFunc(maps.Values(c.rooms), fullerFirst) {
		divided := Divides(plan, r.id)
		r.shared = !divided && playersSeen(r.id) > r.players
		switch {
		case divided || plan.GetGatherings()[r.id] != "":
			planned = append(planned, r)
		case r.shared:
			shared = append(shared, r)
		case len(others) < fullestRooms:
			others = append(others, r)
		}
	}
	listed := slices.Concat(planned, shared)
	listed = append(listed[:min(len(listed), maxCensusRooms-len(others))], others...)

	movable := 0
	for _, r := range listed {
		movable += len(r.movable)
	}
	rooms := make([]*pb.RoomCensus, len(listed))
	for i, r := range listed {
		rooms[i] = r.message(1 + max(0, movable-1)/maxCensusPlayers)
	}
	return rooms
}

func fullerFirst(a, b *countedRoom) int {
	return cmp.Or(cmp.Compare(b.players, a.players), cmp.Compare(a.id, b.id))
}

// message gives the cell of one in every step of the movable players.
func (r *countedRoom) message(step int) *pb.RoomCensus {
	m := &pb.RoomCensus{Room: r.id, Players: uint32(r.players), Movable: uint32(len(r.movable)), Shared: r.shared}
	// In order of cell, a sample takes its due from each part of the room.
	slices.SortFunc(r.movable, feed.Cell.Compare)
	for i := 0; i < len(r.movable); i += step {
		cell := r.movable[i]
		if i == 0 || cell != r.movable[i-step] {
			m.X = append(m.X, cell.X)
			m.Z = append(m.Z, cell.Z)
			m.Counts = append(m.Counts, 0)
		}
		m.Counts[len(m.Counts)-1] += uint32(min(step, len(r.movable)-i))
	}
	return m
}
