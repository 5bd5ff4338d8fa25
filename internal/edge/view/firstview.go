package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
)

const (
	// feedWaitSeconds bounds the wait for a room's keyframes.
	feedWaitSeconds = 1
	// askTicks is how long a request for keyframes takes to reach an area.
	askTicks = 2
	// firstViewBytes bounds what is sent in strict order, since all other news waits for it.
	firstViewBytes = 256 << 10
)

// firstView sends what a player finds in a room in one order, over as many snapshots as that takes:
// the solids that are near, players, other entities, traits, records.
type firstView struct {
	enteredAt uint64
	// ready is set once the mirror is complete, and listed once the lists below are made.
	ready, listed bool
	// toEnter and toDescribe are what remains, in order. Describing sends an entity's traits and
	// puts its records by.
	toEnter, toDescribe []occupant
	records             []heldRecord
	bytes               int
}

// occupant names a slot for as long as it holds the same entity.
type occupant struct {
	slot         int
	sharedEntity *sharedEntity
}

type heldRecord struct {
	occupant
	message []byte
}

// awaitsFeed reports whether the mirror may still lack part of the first view. An area says nothing
// of a cell in which it has nothing, so each gets one send period to answer.
func (v *Viewer) awaitsFeed() bool {
	f, r := v.first, v.room
	if f == nil || f.ready {
		return false
	}
	waited, self := v.tick-f.enteredAt, r.Mirror.Find(v.self)
	f.ready = waited >= uint64(feedWaitSeconds*r.TickRate) ||
		waited >= r.SendPeriod()+askTicks && self != nil && self.Generation >= v.generation && !r.Mirror.Lagging(v.follows)
	return !f.ready
}

func (v *Viewer) follows(cell feed.Cell) bool {
	return v.room.Unlimited() || cell == feed.Everywhere || v.span.Contains(cell)
}

// listFirstView puts the player first, then the solids that they may soon run into, then other players, and of each kind the nearest.
func (v *Viewer) listFirstView() {
	r := v.room
	r.order = r.order[:0]
	for i, w := range v.watches {
		var kind uint64
		switch {
		case w == 0:
			continue
		case i == v.own:
			kind = 0
		case v.meetsSoon(w.number(), 0):
			kind = 1
		case r.places[w.number()].is(player):
			kind = 2
		default:
			kind = 3
		}
		r.order = append(r.order, kind<<48|uint64(math.Float32bits(v.distance(i)))<<16|uint64(i))
	}
	all := make([]occupant, 0, len(r.order))
	for key := range ascending(r.order) {
		i := int(uint16(key))
		all = append(all, occupant{i, v.notes[i].shared})
	}
	v.first.toEnter = all
	v.first.toDescribe = all
	v.first.listed = true
}

// sendFirstView queues about room bytes of it, and returns the room that is left.
func (v *Viewer) sendFirstView(room int) int {
	f := v.first
	if !f.ready {
		return room
	}
	if !f.listed {
		v.listFirstView()
	} else if f.bytes > 0 {
		room = v.announceNewSolids(room)
	}
	// Holding events any longer would cost the client its connection.
	eventsPileUp := len(v.events) >= maxWaitingEvents/2
	for {
		if eventsPileUp || f.bytes >= firstViewBytes {
			f.toEnter = nil
			f.toDescribe = nil
		}
		switch {
		case len(f.toDescribe)+len(f.records) == 0:
			v.first = nil
			return room
		case room <= 0 && !eventsPileUp:
			return room
		case len(f.toEnter) > 0:
			room -= v.sendEnter(f.toEnter[0])
			f.toEnter = f.toEnter[1:]
		case len(f.toDescribe) > 0:
			room -= v.describe(f.toDescribe[0])
			f.toDescribe = f.toDescribe[1:]
		default:
			if record := f.records[0]; v.knows(record.occupant) {
				room -= v.send(record.message)
			}
			f.records = f.records[1:]
		}
	}
}

func (v *Viewer) knows(o occupant) bool {
	return v.notes[o.slot].shared == o.sharedEntity && v.slots[o.slot].announced
}

func (v *Viewer) sendEnter(o occupant) (bytes int) {
	if v.notes[o.slot].shared == o.sharedEntity && !v.slots[o.slot].announced {
		bytes = v.send(v.announce(o.slot))
		v.first.bytes += bytes
	}
	return bytes
}

func (v *Viewer) describe(o occupant) (bytes int) {
	if !v.knows(o) {
		return 0
	}
	b := v.room.batch.reset()
	v.addAllFields(b, o.slot)
	for _, trait := range b.groups[groupTraits] {
		bytes += v.send(trait)
	}
	for _, record := range b.groups[groupRecords] {
		v.first.records = append(v.first.records, heldRecord{o, slices.Clone(record)})
	}
	v.first.bytes += b.bytes
	return bytes
}
