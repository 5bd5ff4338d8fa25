package view

import "github.com/areamesh/areamesh/pkg/motion"

// refreshSeconds is how often the entities in sight are sought afresh.
const refreshSeconds = 0.2

// refresh empties the slots of entities that are out of sight, and gives slots to those that have come into it.
func (v *Viewer) refresh() {
	r := v.room
	// Each player has a turn of their own, so that an arrival which a whole crowd sees does not bring all into step.
	turn := v.self * 0x9e3779b97f4a7c15 >> 40
	v.refreshed = v.tick
	v.refreshAt = v.tick + r.refreshPeriod - (v.tick+turn)%r.refreshPeriod
	v.watchSurroundings()
	r.nextMark()
	v.rebindSelf()
	crowd := v.dropLost() + v.admitKept()
	if v.hasPins {
		v.keepPinned()
	}
	if !v.admitSmallCrowd(crowd) {
		v.rankCrowd()
	}
	v.admitScenery()
}

// rebindSelf keeps the player's own slot through teleports and scene changes, which give it a new copy.
func (v *Viewer) rebindSelf() {
	r, i := v.room, v.own
	if i == noSlot || v.watches[i] != 0 && !r.places[v.watches[i].number()].is(gone) {
		return
	}
	c := r.Mirror.Find(v.self)
	if c == nil || c.Generation < v.generation {
		return
	}
	v.unbind(i)
	v.bind(i, number(c.Index))
	v.slots[i] = slot{announced: v.slots[i].announced, owned: true}
	v.notes[i] = slotNotes{shared: r.shared[c.Index]}
}

// dropLost empties the slots of the entities that must leave, and marks the rest. It returns how many of those are in the crowd.
func (v *Viewer) dropLost() (crowd int) {
	places, mark := v.room.places, v.room.mark
	for i, w := range v.watches {
		if w == 0 {
			continue
		}
		p := &places[w.number()]
		if !v.plainlyInSight(p) && i != v.own && v.lost(i) {
			v.vacate(i)
			continue
		}
		p.mark = mark
		p.slot = uint16(i)
		v.watches[i] = w &^ (keptBit | pinnedBit)
		if p.is(inCrowd) {
			crowd++
		}
	}
	return crowd
}

// plainlyInSight is a quick test that spares most entities the one of lost.
func (v *Viewer) plainlyInSight(p *place) bool {
	return !p.is(gone|headerChanged) && v.within(&p.position, v.room.leaveDistance)
}

// lost reports whether an entity must leave the view. One with a new owner must: entering again
// is how the client learns of that.
func (v *Viewer) lost(i int) bool {
	n := v.watches[i].number()
	p := &v.room.places[n]
	if p.is(gone) || !v.within(&p.position, v.room.leaveDistance) && !p.is(everywhere) && !v.meetsSoon(n, leaveSlack) {
		return true
	}
	notes := &v.notes[i]
	return p.is(headerChanged) && (notes.owners != notes.shared.owners || !v.maySee(n))
}

func (v *Viewer) maySee(n number) bool {
	return !v.room.places[n].is(restricted) || v.room.shared[n].copy.VisibleTo(v.player)
}

// admitScenery gives slots to all that has come into sight and is no part of the crowd.
func (v *Viewer) admitScenery() {
	r := v.room
	reach := max(r.sightDistance, r.longestSolidReach)
	for _, c := range v.cells {
		if len(c.scenery) == 0 || c.gapTo(&v.center) >= keyBeyond(reach) {
			continue
		}
		for _, n := range c.scenery {
			p := &r.places[n]
			if p.mark == r.mark || !v.within(&p.position, reach) && !p.is(everywhere) {
				continue
			}
			if (p.is(everywhere) || v.within(&p.position, r.sightDistance) || v.meetsSoon(n, 0)) && v.maySee(n) {
				v.admit(n)
			}
		}
	}
}

func (v *Viewer) within(at *motion.Vec, distance float64) bool {
	return squaredDistance(at, &v.center) <= distance*distance
}

func squaredDistance(a, b *motion.Vec) float64 {
	x, y, z := a.X-b.X, a.Y-b.Y, a.Z-b.Z
	return x*x + y*y + z*z
}

// distance is how far a slot's entity counts as being, when bytes are short.
func (v *Viewer) distance(slot int) float32 {
	w := v.watches[slot]
	p := &v.room.places[w.number()]
	if w == 0 || slot == v.own || w&pinnedBit != 0 || p.is(placeless) {
		return 0
	}
	return float32(p.position.Distance(v.center))
}
