package view

import (
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/schemas"
)

// A client predicts its player against the solid entities that it knows. So those that it may soon run into are in
// its view whatever the view distance, and news of them goes before all other.

const (
	// solidWarning is how far from a solid's box a client must know of it, in metres: two seconds at a sprint.
	solidWarning = 16
	// leaveSlack keeps a solid at that distance from flickering.
	leaveSlack = 2
	// solidBoost outranks the nearest in a crowd, and a wait of minutes.
	solidBoost = 1 << 20
)

// NoteSolids learns which types are solid. Hosts may have different manifests for a while, so a type
// that any has called solid stays so here. That costs only some urgency.
func (r *Room) NoteSolids(manifest *schemas.Manifest) {
	learnt := false
	for _, kind := range manifest.Types {
		if kind.Solid == nil {
			continue
		}
		size := geo.Vec(kind.Solid)
		size.X /= 2
		size.Z /= 2
		reach := float32(size.Length() + solidWarning)
		if reach <= r.solidReaches[kind.Name] {
			continue
		}
		r.solidReaches[kind.Name] = reach
		r.longestSolidReach = max(r.longestSolidReach, float64(reach))
		learnt = true
	}
	if !learnt {
		return
	}
	for c := range r.Mirror.All {
		if reach := r.solidReaches[c.Type]; reach != 0 {
			r.motions[c.Index].solidReach = reach
			r.list(number(c.Index))
			observer{r}.Moved(c)
		}
	}
}

// meetsSoon reports whether an entity is a solid that the player may soon run into, or is within slack metres of being one.
func (v *Viewer) meetsSoon(n number, slack float64) bool {
	reach := v.room.motions[n].solidReach
	return reach != 0 && v.within(&v.room.places[n].position, float64(reach)+slack)
}

// ToldOfSolid reports whether the entries that were appended last are the first news of a change to a solid
// that the player may soon run into. Until the client has that, it predicts wrongly.
func (v *Viewer) ToldOfSolid() bool { return v.toldOfSolid }

// announceNewSolids lets the solids that come near during a long first view go ahead of the rest of it.
// It returns the room that is left.
func (v *Viewer) announceNewSolids(room int) int {
	for _, c := range v.room.changes {
		if room > 0 && v.meetsSoon(v.watches[c.slot].number(), 0) {
			room -= v.sendEnter(occupant{c.slot, v.notes[c.slot].shared})
		}
	}
	return room
}
