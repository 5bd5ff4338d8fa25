package rooms

import (
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// keptIndex sorts the kept rooms as their maps change, so that no question costs a walk over them all.
type keptIndex struct {
	lock  sync.Mutex
	rooms map[string]*pb.RoomMap
	// byOwner holds the ids of the rooms that each player owns, and invented counts those whose key each has chosen.
	byOwner  map[string][]string
	invented map[string]int
	stowed   int
	// condemned holds the stowed rooms that are to be destroyed, and closing counts those that have a host for that.
	condemned map[string]*pb.RoomMap
	closing   int
}

func newKeptIndex() *keptIndex {
	return &keptIndex{rooms: map[string]*pb.RoomMap{}, byOwner: map[string][]string{}, invented: map[string]int{}, condemned: map[string]*pb.RoomMap{}}
}

// inventor returns the player who chose a room's key, or "". Nobody chooses that of a player's own room.
func inventor(kept *pb.Kept) string {
	if kept.Key == kept.Maker {
		return ""
	}
	return kept.Maker
}

// setMap takes any room's new map, or nil if the room is gone.
func (x *keptIndex) setMap(room string, m *pb.RoomMap) {
	x.lock.Lock()
	defer x.lock.Unlock()
	if old := x.rooms[room]; old != nil {
		x.remove(old)
	}
	if m.GetKept() != nil {
		x.add(m)
	}
}

func (x *keptIndex) add(m *pb.RoomMap) {
	x.rooms[m.Room] = m
	if owner := m.Kept.Owner; owner != "" {
		x.byOwner[owner] = append(x.byOwner[owner], m.Room)
	}
	if m.Closing && balance.IsStowed(m) {
		x.condemned[m.Room] = m
	}
	x.count(m, 1)
}

func (x *keptIndex) remove(m *pb.RoomMap) {
	delete(x.rooms, m.Room)
	owner := m.Kept.Owner
	x.byOwner[owner] = slices.DeleteFunc(x.byOwner[owner], func(room string) bool { return room == m.Room })
	if len(x.byOwner[owner]) == 0 {
		delete(x.byOwner, owner)
	}
	delete(x.condemned, m.Room)
	x.count(m, -1)
}

func (x *keptIndex) count(m *pb.RoomMap, change int) {
	if balance.IsStowed(m) {
		x.stowed += change
	} else if m.Closing {
		x.closing += change
	}
	if player := inventor(m.Kept); player != "" {
		x.invented[player] += change
		if x.invented[player] == 0 {
			delete(x.invented, player)
		}
	}
}

// counts returns how many kept rooms there are, how many of them are stowed, and how many keys a player has chosen.
func (x *keptIndex) counts(player string) (all, stowed, invented int) {
	x.lock.Lock()
	defer x.lock.Unlock()
	return len(x.rooms), x.stowed, x.invented[player]
}

// ownedBy returns the ids of a player's rooms, in order.
func (x *keptIndex) ownedBy(player string) []string {
	x.lock.Lock()
	defer x.lock.Unlock()
	return slices.Sorted(slices.Values(x.byOwner[player]))
}

// nextCondemned returns as many condemned rooms as may be opened, if no more than limit are to be closing at once.
func (x *keptIndex) nextCondemned(limit int) (rooms []*pb.RoomMap) {
	x.lock.Lock()
	defer x.lock.Unlock()
	// Some are always taken, lest rooms that cannot close hold the others up for good.
	count := min(len(x.condemned), max(limit-x.closing, limit/16))
	for _, id := range slices.Sorted(maps.Keys(x.condemned))[:count] {
		rooms = append(rooms, x.condemned[id])
	}
	return rooms
}
