package host

import (
	"maps"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/model/entity"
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

// followNewerMap does not wait for the notice of a change, and costs nothing if the host has followed that already.
func (h *Host) followNewerMap(room string) {
	if index := h.indexes[room]; index == nil || index.Map() != h.maps.Get(room) {
		h.followMap(room)
	}
}

// followMap starts and stops areas until the host runs what a room's map gives it.
func (h *Host) followMap(room string) {
	m := h.maps.Get(room)
	if room == entity.ShardRoom {
		h.adoptShards(m.GetShards())
	}
	isOwn := func(placed *pb.MapArea) bool { return placed.GetHost() == h.ID }
	if len(h.rooms[room]) == 0 && !slices.ContainsFunc(m.GetAreas(), isOwn) {
		return
	}
	index := h.indexes[room]
	if index == nil || index.Map() != m {
		index = geo.NewIndex(m)
		h.indexes[room] = index
	}
	var kept []*hostedArea
	isKept := map[string]bool{}
	for _, a := range h.rooms[room] {
		placed := index.ByID(a.id)
		if !isOwn(placed) || placed.Epoch != a.epoch {
			h.stop(a)
			continue
		}
		kept = append(kept, a)
		isKept[a.id] = true
		if a.stage == stageRunning {
			h.bringUpToDate(a, index)
		} else if a.stage == stageRestoring && a.awaitedLevel != nil {
			h.restoreIfLevelIsThere(a, index)
		}
	}
	for _, placed := range m.GetAreas() {
		// Without its scene the map is ahead of the world file, whose arrival brings us here again.
		if isOwn(placed) && !isKept[placed.Id] && h.settingOf(m).Scene != nil {
			kept = append(kept, h.takeOver(index, placed))
		}
	}
	h.rooms[room] = kept
	if len(kept) == 0 {
		delete(h.rooms, room)
		delete(h.indexes, room)
	}
	if f := h.feeds[room]; f != nil {
		f.followMap(index)
	}
}

// bringUpToDate gives a running area its room's map and its scene's setting. A change far away leaves it asleep.
func (h *Host) bringUpToDate(a *hostedArea, index *geo.Index) {
	if a.Index != index {
		a.step(area.SetIndexedMap(index))
	}
	h.giveBans(a)
	h.giveShards(a)
	// Until a new level is there the area keeps its rules too, since the new ones may spawn things on floors that it lacks.
	if setting, ready := h.settingFor(a, h.settingOf(index.Map())); ready && setting != a.Setting {
		h.wake(a)
		a.step(area.Change(setting))
	}
	h.wakeIfBusy(a)
	if nextHost := index.ByID(a.id).NextHost; nextHost != "" {
		h.handOver(a, nextHost)
	}
}

// settingOf returns what the areas of a room's scene share, but for its level. Its Scene is nil if the world file has yet to arrive.
func (h *Host) settingOf(room *pb.RoomMap) area.Setting {
	setting := h.build.Setting(room.Scene)
	isRemoved := setting.Scene == nil
	if isRemoved {
		setting = h.scenes[room.Scene]
	}
	// The level of a removed scene may have left the store.
	if isRemoved && room.Closing && (setting.Scene == nil || !h.hasLevelOf(setting)) {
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
