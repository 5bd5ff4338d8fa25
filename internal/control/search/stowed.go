package search

import (
	"slices"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// runLength is how many consecutive ids share an entry of the index. A room's entities were mostly made together,
// so the index has far fewer entries than there are entities.
const runLength = 256

// Stowed finds the entities of stowed rooms, which no host can be asked about. The zero value is empty.
type Stowed struct {
	rooms map[string]*pb.RoomMap
	// byRun holds the rooms that have an entity in each run of ids.
	byRun map[uint64][]*pb.RoomMap
}

// Len counts the stowed rooms.
func (s *Stowed) Len() int { return len(s.rooms) }

// SetMap takes any room's new map, or nil if the room is gone.
func (s *Stowed) SetMap(room string, m *pb.RoomMap) {
	if old := s.rooms[room]; old != nil {
		s.remove(old)
	}
	if !balance.IsStowed(m) {
		return
	}
	if s.rooms == nil {
		s.rooms = map[string]*pb.RoomMap{}
		s.byRun = map[uint64][]*pb.RoomMap{}
	}
	s.rooms[room] = m
	for _, run := range runsOf(m) {
		s.byRun[run] = append(s.byRun[run], m)
	}
}

func (s *Stowed) remove(m *pb.RoomMap) {
	delete(s.rooms, m.Room)
	for _, run := range runsOf(m) {
		s.byRun[run] = slices.DeleteFunc(s.byRun[run], func(other *pb.RoomMap) bool { return other == m })
		if len(s.byRun[run]) == 0 {
			delete(s.byRun, run)
		}
	}
}

func runsOf(m *pb.RoomMap) (runs []uint64) {
	for id := range balance.StowedEntities(m.Areas[0]) {
		runs = append(runs, id/runLength)
	}
	return slices.Compact(runs)
}

// Find returns the areas of those of some entities that are in a stowed room.
func (s *Stowed) Find(ids []uint64) map[uint64]*pb.Holder {
	wanted := map[uint64]bool{}
	candidates := map[*pb.RoomMap]bool{}
	for _, id := range ids {
		wanted[id] = true
		for _, m := range s.byRun[id/runLength] {
			candidates[m] = true
		}
	}
	found := map[uint64]*pb.Holder{}
	for m := range candidates {
		for id := range balance.StowedEntities(m.Areas[0]) {
			if wanted[id] {
				found[id] = &pb.Holder{Area: m.Areas[0].Id, Room: m.Room}
			}
		}
	}
	return found
}
