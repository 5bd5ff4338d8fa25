package rooms

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/schemas"
)

// directory holds what clones last said of themselves. Events keep it current, and the hosts' loads make up for a lost one.
// It is kept in order a change at a time, so that no question costs a walk over all rooms.
type directory struct {
	loadOf func(*pb.MapArea) *pb.AreaLoad

	lock   sync.Mutex
	clones map[string]*clone
	// early holds what was heard of rooms that are on no map: one that is about to be, or one that is gone.
	early map[string]*schemas.RoomInfo
	// open holds, by scene, the clones that anyone may ask to enter, fullest first.
	open map[string][]*schemas.RoomInfo
	// occupied holds the ids of the clones that have a player.
	occupied map[string]bool
}

type clone struct {
	// info is nil until the clone has been heard.
	info   *schemas.RoomInfo
	active bool
	// area tells a kept room from an earlier one of its key.
	area string
}

// listed returns nil for a clone that no list shows.
func (c *clone) listed() *schemas.RoomInfo {
	if c == nil || !c.active || c.info.GetClosing() {
		return nil
	}
	return c.info
}

func newDirectory(loadOf func(*pb.MapArea) *pb.AreaLoad) *directory {
	return &directory{
		loadOf: loadOf, clones: map[string]*clone{}, early: map[string]*schemas.RoomInfo{},
		open: map[string][]*schemas.RoomInfo{}, occupied: map[string]bool{},
	}
}

// isNormal tells a normal room, which is named after its scene, from a clone.
func isNormal(m *pb.RoomMap) bool { return m.Room == m.Scene }

// later returns the later of two reports of a room. Either may be nil.
func later(known, heard *schemas.RoomInfo) *schemas.RoomInfo {
	if heard != nil && heard.Version >= known.GetVersion() {
		return heard
	}
	return known
}

// note takes what a clone has said. info may be nil.
func (d *directory) note(info *schemas.RoomInfo) {
	if info == nil {
		return
	}
	d.lock.Lock()
	defer d.lock.Unlock()
	if c := d.clones[info.Id]; c != nil {
		d.replace(info.Id, &clone{info: later(c.info, info), active: c.active, area: c.area})
	} else {
		d.early[info.Id] = later(d.early[info.Id], info)
	}
}

// setMap takes a room's new map, or nil if the room is gone.
func (d *directory) setMap(room string, m *pb.RoomMap) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if m == nil || balance.IsStowed(m) || isNormal(m) {
		d.replace(room, nil)
		return
	}
	info := later(d.early[room], d.loadOf(m.Areas[0]).GetRoom())
	if c := d.clones[room]; c != nil && c.area == m.Areas[0].Id {
		info = later(c.info, info)
	}
	d.replace(room, &clone{info: info, active: m.Areas[0].State == pb.MapArea_ACTIVE, area: m.Areas[0].Id})
}

// forgetEarly drops what was heard of rooms that are on no map. If one comes after all, its load says the same.
func (d *directory) forgetEarly() {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.early = map[string]*schemas.RoomInfo{}
}

// replace changes a clone, or with nil removes it, and keeps the lists in step.
func (d *directory) replace(room string, c *clone) {
	if old := d.clones[room].listed(); isOpen(old) {
		place, _ := slices.BinarySearchFunc(d.open[old.Scene], old, fullestFirst)
		d.open[old.Scene] = slices.Delete(d.open[old.Scene], place, place+1)
	}
	delete(d.occupied, room)
	if c == nil {
		delete(d.clones, room)
		return
	}
	d.clones[room] = c
	info := c.listed()
	if isOpen(info) {
		place, _ := slices.BinarySearchFunc(d.open[info.Scene], info, fullestFirst)
		d.open[info.Scene] = slices.Insert(d.open[info.Scene], place, info)
	}
	if info.GetPlayers() > 0 {
		d.occupied[room] = true
	}
}

// get returns nil for a room that is no clone, is closing or has not been heard.
func (d *directory) get(room string) *schemas.RoomInfo {
	d.lock.Lock()
	defer d.lock.Unlock()
	return d.clones[room].listed()
}

// fullest returns the fullest open clones of a scene that have no more than some number of players.
func (d *directory) fullest(scene string, mostPlayers uint32, limit int) []*schemas.RoomInfo {
	d.lock.Lock()
	defer d.lock.Unlock()
	open := d.open[scene]
	first, _ := slices.BinarySearchFunc(open, &schemas.RoomInfo{Players: mostPlayers}, fullestFirst)
	return slices.Clone(open[first:min(len(open), first+limit)])
}

func (d *directory) occupiedIDs() []string {
	d.lock.Lock()
	defer d.lock.Unlock()
	return slices.Sorted(maps.Keys(d.occupied))
}

// isOpen reports whether anyone may ask to enter a room.
func isOpen(r *schemas.RoomInfo) bool {
	return r != nil && !r.Closing && !r.ByInvitation && r.Kind != string(worldfile.SingleClone)
}

func fullestFirst(a, b *schemas.RoomInfo) int {
	return cmp.Or(cmp.Compare(b.Players, a.Players), cmp.Compare(a.Id, b.Id))
}

// Fullest picks what [Ports.OpenClones] asks for out of a list of rooms, which it changes.
func Fullest(rooms []*schemas.RoomInfo, mostPlayers uint32, limit int) []*schemas.RoomInfo {
	rooms = slices.DeleteFunc(rooms, func(r *schemas.RoomInfo) bool { return !isOpen(r) || r.Players > mostPlayers })
	slices.SortFunc(rooms, fullestFirst)
	return rooms[:min(len(rooms), limit)]
}
