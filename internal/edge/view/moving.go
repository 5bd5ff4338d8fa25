package view

import (
	"hash/fnv"
	"slices"
)

// This file has what a move between gateways needs of the two views that the client then has.

// movingView is the part of a viewer that only a move uses.
type movingView struct {
	screen func(HeardEvent) bool
	// kept lists the entities that the client has in its view through the old gateway, in order.
	kept []uint64
}

// HeardEvent is an event that has come for a viewer.
type HeardEvent struct{ event *sharedEvent }

// Digest is the same at every gateway that hears the event.
func (e HeardEvent) Digest() uint64 {
	hash := fnv.New64a()
	hash.Write(e.event.message)
	return hash.Sum64() + e.event.stamp
}

// ScreenEvents has every event shown to a function first, and queued only if that returns true. With nil, all are queued.
func (v *Viewer) ScreenEvents(screen func(HeardEvent) bool) { v.moving.screen = screen }

// HearAgain takes an event that the screen kept back, as if it had just come.
func (v *Viewer) HearAgain(e HeardEvent) { v.queueEvent(e.event) }

func (v *Viewer) screensOut(e HeardEvent) bool { return v.moving.screen != nil && !v.moving.screen(e) }

// EventsSent reports that no event waits to be sent.
func (v *Viewer) EventsSent() bool { return len(v.events) == 0 }

// InView lists the room's entities that the client has been told of.
func (v *Viewer) InView() []uint64 {
	var ids []uint64
	for i := range v.slots {
		if v.slots[i].announced && !v.notes[i].watched {
			ids = append(ids, v.notes[i].shared.id)
		}
	}
	return ids
}

// Keep lets some entities in although they are too far away to enter, if they are near enough to stay.
// Otherwise they would leave the client's view only because it has moved.
func (v *Viewer) Keep(ids []uint64) {
	v.moving.kept = slices.Sorted(slices.Values(ids))
	v.refreshAt = 0
}

// keeps reports whether Keep named an entity.
func (m *movingView) keeps(id uint64) bool {
	_, found := slices.BinarySearch(m.kept, id)
	return found
}

// admitKept is a step of refresh. It returns how many of the crowd it has given slots.
func (v *Viewer) admitKept() (crowd int) {
	r := v.room
	for _, id := range v.moving.kept {
		c := r.Mirror.Find(id)
		if c == nil {
			continue
		}
		n := number(c.Index)
		p := &r.places[n]
		if p.mark == r.mark || !v.within(&p.position, r.leaveDistance) && !v.meetsSoon(n, leaveSlack) || !v.maySee(n) {
			continue
		}
		if _, found := v.admit(n); found && p.is(inCrowd) {
			crowd++
		}
	}
	return crowd
}

// trimToKept is how a full view is held to its limit during a move. Whom the client sees through the old gateway stays.
// Of the others beyond the first near keys, the farthest go: the old gateway may have dropped them, and the switch would bring them back.
func (v *Viewer) trimToKept(keys []uint64, near, limit int) []uint64 {
	slices.Sort(keys[near:])
	for i := len(keys) - 1; i >= near && len(keys) > limit; i-- {
		slot := int(uint32(keys[i]))
		if !v.moving.keeps(v.notes[slot].shared.id) {
			v.vacate(slot)
			keys = slices.Delete(keys, i, i+1)
		}
	}
	return keys
}

// HasKept reports whether the feed has brought every entity that Keep named.
func (v *Viewer) HasKept() bool {
	for _, id := range v.moving.kept {
		if v.room.Mirror.Find(id) == nil {
			return false
		}
	}
	return true
}

// Whole reports that the client has been sent every entity in sight or watched, with its traits and records.
func (v *Viewer) Whole() bool {
	if v.first != nil || v.room.Mirror.Lagging(v.follows) || !v.watched.list.Known() || v.watched.list.Changed() {
		return false
	}
	for i := range v.slots {
		if n := &v.notes[i]; n.shared != nil && !n.described {
			return false
		}
	}
	return true
}

// UpToDate reports that the view is whole, and that no change to a trait or record waits to be sent.
func (v *Viewer) UpToDate() bool {
	for i := range v.slots {
		n := &v.notes[i]
		if n.shared == nil {
			continue
		}
		for priority, latest := range n.shared.latestFor(v.slots[i].owned) {
			if latest > n.told[priority] {
				return false
			}
		}
	}
	return v.Whole()
}
