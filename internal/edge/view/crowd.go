package view

import (
	"cmp"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

const (
	// smallCrowd is the most others that a player sees without tiers.
	smallCrowd = worldfile.MinViewLimit
	// nearest is how many of a larger crowd are at the full rate, and go first when bytes are short. It is twice the 20
	// that must be, because their distance ages between refreshes.
	nearest = 40
	// stranger marks a key whose lower half is the number of an entity that is not in view, rather than a slot.
	stranger = 1 << 31
)

// limit is how many of the nearest are sure to be in view. Those who fall back stay until the view
// holds most, so that nobody flickers at its edge.
func (r *Room) limit() (limit, most int) {
	limit = cmp.Or(r.ViewLimit, worldfile.DefaultViewLimit)
	return limit, limit + limit/4
}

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
		v.admit(number(key &^ stranger))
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
	limit, most := r.limit()
	keys, reach := v.keysInView(), keyBeyond(r.sightDistance)
	if len(keys) >= limit {
		selectSmallest(keys, limit)
		reach = min(reach, distanceOf(keys[limit-1]))
	}
	if strangers := v.findStrangers(limit, reach); len(strangers) > 0 {
		keys = append(keys, strangers...)
		selectSmallest(keys, limit)
		keys = v.admitAmong(keys, limit)
	}
	r.order = keys
	v.limited = len(keys) >= limit
	// What the client sees through another gateway stays until it has moved to this one.
	if len(keys) > most && len(v.moving.kept) == 0 {
		selectSmallest(keys, most)
		for _, key := range keys[most:] {
			v.vacate(int(uint32(key)))
		}
		keys = keys[:most]
	}
	selectSmallest(keys, nearest)
	for i, key := range keys {
		if slot := int(uint32(key)); i < nearest {
			v.promote(slot)
		} else {
			v.watches[slot] |= slowBit
		}
	}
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

// admitAmong gives slots to the strangers among the first keys, and returns the keys of all who then have one.
func (v *Viewer) admitAmong(keys []uint64, first int) []uint64 {
	inView := keys[:0]
	for i, key := range keys {
		if key&stranger == 0 {
			inView = append(inView, key)
		} else if i < first {
			if slot, found := v.admit(number(key &^ stranger)); found {
				inView = append(inView, uint64(distanceOf(key))<<32|uint64(slot))
			}
		}
	}
	return inView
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
