package host

import (
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// changedRooms holds the rooms whose maps the loop has yet to look at.
type changedRooms struct {
	lock  sync.Mutex
	rooms map[string]bool
}

// add reports whether there was no other.
func (c *changedRooms) add(room string) (first bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	first = c.rooms == nil
	if first {
		c.rooms = map[string]bool{}
	}
	c.rooms[room] = true
	return first
}

func (c *changedRooms) take() []string {
	c.lock.Lock()
	defer c.lock.Unlock()
	rooms := slices.Sorted(maps.Keys(c.rooms))
	c.rooms = nil
	return rooms
}

// noteChangedMap has the loop follow a room's map. Any task may call it.
func (h *Host) noteChangedMap(room string) {
	if !h.changedRooms.add(room) {
		return
	}
	h.loop.Post(func() {
		for _, room := range h.changedRooms.take() {
			h.followMap(room)
		}
	})
}

// followMap starts and stops areas until the host runs what a room's map gives it.
func (h *Host) followMap(room string) {
	m := h.maps.Get(room)
	var kept []*hostedArea
	for _, a := range h.rooms[room] {
		placed := geo.AreaByID(m, a.id)
		if placed.GetHost() != h.ID || placed.Epoch != a.epoch {
			h.stop(a)
			continue
		}
		kept = append(kept, a)
		if a.stage != stageRunning {
			continue
		}
		h.wake(a)
		a.step(area.SetMap(m))
		a.step(area.Change(h.settingOf(m)))
		if placed.NextHost != "" {
			h.handOver(a, placed.NextHost)
		}
	}
	for _, placed := range m.GetAreas() {
		isPlaced := func(a *hostedArea) bool { return a.id == placed.Id }
		// Without its scene the map is ahead of the world file, whose arrival brings us here again.
		if placed.Host == h.ID && !slices.ContainsFunc(kept, isPlaced) && h.settingOf(m).Scene != nil {
			kept = append(kept, h.takeOver(m, placed))
		}
	}
	h.rooms[room] = kept
	if len(kept) == 0 {
		delete(h.rooms, room)
	}
}

// settingOf returns what the areas of a room's scene share. Its Scene is nil if the world file has yet to arrive.
func (h *Host) settingOf(room *pb.RoomMap) area.Setting {
	setting := h.build.Setting(room.Scene)
	if setting.Scene == nil {
		setting = h.scenes[room.Scene]
	}
	if setting.Scene == nil && room.Closing {
		standIn, err := area.StandIn(room.Scene)
		if err != nil {
			h.Log.Error("the room of a removed scene cannot be run", "room", room.Room, "error", err)
			return area.Setting{}
		}
		setting = h.build.withScenesOf(standIn).Setting(room.Scene)
	}
	h.scenes[room.Scene] = setting
	return setting
}
