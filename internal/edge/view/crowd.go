package view

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// smallCrowd is the most others that a player sees without tiers.
	smallCrowd = worldfile.MinViewLimit
	// nearest is how many of a larger crowd are at the full rate, and go first when bytes are short. It is twice the 20
	// that must be, because their distance ages between refreshes.
	nearest = 40
)

func (s Settings) viewLimit() int { return cmp.Or(s.ViewLimit, worldfile.DefaultViewLimit) }

// admitSmallCrowd gives slots to all of the crowd who have come into sight, unless that makes it large.
// inView is how many of it have slots already, the player included.
func (v *Viewer) admitSmallCrowd(inView int) (small bool) {
	room := smallCrowd + 1 - inView
	if room < 0 {
		return false
	}
	strangers := v.findStrangers(room+1, keyBeyond(v.room.sightDistance))
	if len(strangers) > room {
		return false
	}
	for _, key := range strangers {
		v.admit(number(key))
	}
	if v.tiered {
		v.tiered = false
		v.limited = false
		for i := range v.watches {
			v.promote(i)
		}
	}
	return true
}

// rankCrowd decides by distance who of a large crowd is in view, and in which tier. Its work grows with the limit, and not with the crowd.
func (v *Viewer) rankCrowd() {
	r := v.room
	v.tiered = true
	for _, n := range r.owned[v.player] {
		v.keep(n, keptBit)
	}
	limit := r.viewLimit()
	keys := v.keysInView()
	if len(keys) < limit {
		keys = append(keys, v.admitNearest(limit-len(keys), keyBeyond(r.sightDistance))...)
	}
	near := len(keys)
	v.limited = len(keys) >= limit
	if v.limited {
		keys, near = v.replaceFarthest(keys, limit)
	}
	selectSmallest(keys[:near], nearest)
	for i, key := range keys {
		if slot := int(uint32(key)); i < nearest {
			v.promote(slot)
			v.fullRateReach = distanceOf(key)
		} else {
			v.watches[slot] |= slowBit
		}
	}
	r.order = keys
}

// replaceFarthest lets into a full view whoever has come among the nearest, and has the farthest leave. The wide gap between
// the two keeps anyone from flickering, and the messages of a crowd in motion few. It returns the keys of those who
// are then in view, of which the first near are the nearest.
func (v *Viewer) replaceFarthest(keys []uint64, limit int) (inView []uint64, near int) {
	sure := worldfile.SureInView(limit)
	selectSmallest(keys, sure)
	entered := v.admitNearest(sure, min(distanceOf(keys[sure-1]), keyBeyond(v.room.sightDistance)))
	keys = slices.Insert(keys, sure, entered...)
	near = sure + len(entered)
	// The slack keeps something short-lived, such as an arrow, from making the same one leave and come back each time.
	most := limit + limit/8
	if len(v.moving.kept) > 0 {
		return v.trimToKept(keys, near, limit), near
	}
	if len(keys) <= most {
		return keys, near
	}
	selectSmallest(keys[near:], most-near)
	for _, key := range keys[most:] {
		v.vacate(int(uint32(key)))
	}
	return keys[:most], near
}

// keysInView returns the distance and the slot of each that is in view and subject to the limit. It puts all others at the full rate.
func (v *Viewer) keysInView() []uint64 {
	places, keys := v.room.places, v.room.order[:0]
	for i, w := range v.watches {
		if p := &places[w.number()]; p.is(inCrowd) && w&keptBit == 0 && i != v.own {
			keys = append(keys, uint64(distanceKey(squaredDistance(&p.position, &v.center)))<<32|uint64(i))
		} else {
			v.promote(i)
		}
	}
	return keys
}

// admitNearest gives slots to the nearest within reach who have none, up to a count. It returns keys like those of keysInView.
func (v *Viewer) admitNearest(count int, reach uint32) []uint64 {
	strangers := v.findStrangers(count, reach)
	entered := strangers[:0]
	for _, key := range strangers {
		if slot, found := v.admit(number(key)); found {
			entered = append(entered, uint64(distanceOf(key))<<32|uint64(slot))
		}
	}
	return entered
}

// passesBy reports whether a slot has one of those who come and go at the edge of a limited view. There is no end of
// them, so they enter with the bytes that the rest leaves.
func (v *Viewer) passesBy(i int) bool {
	return v.limited && v.watches[i].tier() == slowRated && !v.slots[i].announced && len(v.moving.kept) == 0
}

// keep exempts an entity from the limit and the tiers, and reports whether it is in view. It shows nothing that is out of sight.
func (v *Viewer) keep(n number, as watch) (inView bool) {
	r := v.room
	p := &r.places[n]
	if p.mark != r.mark && v.within(&p.position, r.sightDistance) && v.maySee(n) {
		v.admit(n)
	}
	if p.mark != r.mark {
		return false
	}
	v.watches[p.slot] |= as
	return true
}
