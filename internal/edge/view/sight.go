package view

import (
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

// watchSurroundings watches the cells around the player, and no others.
func (v *Viewer) watchSurroundings() {
	if v.room.Unlimited() {
		return
	}
	span := feed.SpanAround(v.center, max(v.room.leaveDistance, v.room.longestSolidReach+leaveSlack)+lookAhead)
	if span == v.span {
		return
	}
	v.cells = slices.DeleteFunc(v.cells, func(c *watchedCell) bool {
		if c.cell == feed.Everywhere || span.Contains(c.cell) {
			return false
		}
		c.unwatch(v)
		return true
	})
	for cell := range span.Cells {
		if !v.span.Contains(cell) {
			v.cells = append(v.cells, v.room.watch(cell, v))
		}
	}
	v.span = span
}

// refresh empties the slots of entities that are out of sight, and gives slots to those that have come into it.
func (v *Viewer) refresh() {
	r := v.room
	v.watchSurroundings()
	r.nextRefresh()
	for i, w := range v.watches {
		if g := &r.summaries.all[w.summary]; w.summary != 0 && g.stamp == w.settled && v.within(&g.position, r.leaveDistance) {
			g.mark = r.refreshes
			continue
		}
		switch s := &v.slots[i]; {
		case s.sharedEntity == nil || s.watched:
		case s.self:
			v.rebindSelf(i)
		case v.lost(i):
			v.vacate(i)
		default:
			r.summaries.all[w.summary].mark = r.refreshes
		}
	}
	if r.Unlimited() {
		for c := range r.Mirror.All {
			v.admit(c)
		}
	} else {
		v.admitKept()
		v.admitNearby()
	}
}

// rebindSelf keeps the player's own slot through teleports and scene changes, which give it a new copy.
func (v *Viewer) rebindSelf(i int) {
	s := &v.slots[i]
	// A copy that has not gone is still the mirror's.
	if s.gone || s.fromLastRoom {
		if c := v.room.Mirror.Find(v.self); c != nil && c.Generation >= v.generation {
			*s = slot{sharedEntity: sharedOf(c), announced: s.announced, self: true, owned: true}
			v.notes[i] = slotNotes{owner: v.player}
			v.watches[i] = watch{summary: s.summary}
		}
	}
	if !s.gone && !s.fromLastRoom {
		v.room.summaries.all[s.summary].mark = v.room.refreshes
	}
}

// lost reports whether an entity must leave the view. One with a new owner must: entering again
// is how the client learns of that.
func (v *Viewer) lost(i int) bool {
	s := v.slots[i].sharedEntity
	return s.gone || !v.within(&v.room.summaries.all[s.summary].position, v.room.leaveDistance) && !s.everywhere && !v.meetsSoon(s, leaveSlack) ||
		s.headerChanged && (!s.copy.VisibleTo(v.player) || s.copy.Owner != v.notes[i].owner)
}

func (v *Viewer) admitNearby() {
	r := v.room
	sight := feed.SpanAround(v.center, max(r.ViewDistance, r.longestSolidReach))
	seesSolidsFurther := r.longestSolidReach > r.ViewDistance
	for _, cell := range v.cells {
		everywhere := cell.cell == feed.Everywhere
		if !everywhere && !sight.Contains(cell.cell) {
			continue
		}
		r.list(cell)
		for i, index := range cell.summaries {
			g := &r.summaries.all[index]
			if g.mark == r.refreshes {
				continue
			}
			if everywhere || v.within(&g.position, r.ViewDistance) || g.solid && seesSolidsFurther && v.meetsSoon(sharedOf(cell.copies[i]), 0) {
				v.admit(cell.copies[i])
			}
		}
	}
}

func (v *Viewer) admit(c *feed.Copy) {
	s := sharedOf(c)
	if v.room.summaries.all[s.summary].mark != v.room.refreshes && c.VisibleTo(v.player) {
		v.occupy(s)
	}
}

// occupy gives an entity a slot, unless all are taken.
func (v *Viewer) occupy(s *sharedEntity) (i int, found bool) {
	c := s.copy
	for len(v.vacated) > 0 && v.vacated[0].message <= v.out.Delivered() {
		v.free = append(v.free, v.vacated[0].slot)
		v.vacated = v.vacated[1:]
	}
	i = len(v.slots)
	if n := len(v.free); n > 0 {
		i = int(v.free[n-1])
		v.free = v.free[:n-1]
	} else if i == wire.MaxSlots {
		return 0, false
	} else {
		v.slots = extend(v.slots)
		v.watches = extend(v.watches)
		v.notes = extend(v.notes)
	}
	v.slots[i] = slot{sharedEntity: s, self: c.ID == v.self, owned: c.Owner == v.player, noPlace: c.Placeless}
	v.watches[i] = watch{summary: s.summary}
	v.notes[i] = slotNotes{owner: c.Owner, waitingSince: [priorities]uint64{v.tick}}
	return i, true
}

// extend grows by a quarter where append would double: slots are most of a client's memory.
func extend[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, len(s)+len(s)/4+4), s...)
	}
	return s[:len(s)+1]
}

func (v *Viewer) vacate(i int) {
	if s := &v.slots[i]; s.announced {
		v.send(v.room.leaveMessage(s.sharedEntity))
		v.vacated = append(v.vacated, vacatedSlot{uint16(i), v.out.Queued()})
	} else {
		v.free = append(v.free, uint16(i))
	}
	v.slots[i] = slot{}
	v.watches[i] = watch{}
}
