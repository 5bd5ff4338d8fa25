package lockstep

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

// area returns a running area, or nil.
func (w *World) area(id string) *area.Area {
	for a := range w.host.Areas {
		if a.ID == id {
			return a
		}
	}
	return nil
}

// owner returns the area that has an entity's latest generation, or nil.
func (w *World) owner(id uint64) (found *area.Area) {
	for a := range w.host.Areas {
		if e := a.Resident(id); e != nil && (found == nil || e.Generation > found.Resident(id).Generation) {
			found = a
		}
	}
	return found
}

// Find returns a snapshot of an entity and the name of its area, or nil.
func (w *World) Find(id uint64) (*entity.Entity, string) {
	if a := w.owner(id); a != nil && !a.IsShard() && !a.Resident(id).Hidden() {
		return snapshot(a.Resident(id)), geo.AreaByID(a.Map, a.ID).GetName()
	}
	return w.findStowed(id)
}

// OfType returns snapshots of the first room's entities of a type, in order of id.
func (w *World) OfType(name string) []*entity.Entity { return w.OfTypeIn(w.Scene.Name, name) }

// OfTypeIn is OfType in any room.
func (w *World) OfTypeIn(room, name string) (found []*entity.Entity) {
	for a := range w.host.Areas {
		if a.Map.Room != room {
			continue
		}
		for e := range a.Residents {
			if e.Type == name && !e.Hidden() && w.owner(e.ID) == a {
				found = append(found, snapshot(e))
			}
		}
	}
	found = append(found, w.stowedOfType(room, name)...)
	slices.SortFunc(found, func(x, y *entity.Entity) int { return cmp.Compare(x.ID, y.ID) })
	return found
}

func snapshot(e *entity.Entity) *entity.Entity {
	s := *e
	s.Traits = slices.Clone(e.Traits)
	s.Records = slices.Clone(e.Records)
	return &s
}

// Do runs a hook on an entity, between two ticks.
func (w *World) Do(id uint64, hook entity.Hook) error {
	if err := w.reopen(w.stowedRoomOf(id).GetRoom()); err != nil {
		return err
	}
	a := w.owner(id)
	if a == nil {
		return fmt.Errorf("there is no entity %d in any room", id)
	}
	err := a.Step(area.Do(id, hook))
	w.settle()
	return err
}

// DoAt runs a hook of no entity in the first room's area that holds a point.
func (w *World) DoAt(at motion.Vec, hook entity.Hook) error { return w.DoIn(w.Scene.Name, at, hook) }

// DoIn is DoAt in any room.
func (w *World) DoIn(room string, at motion.Vec, hook entity.Hook) error {
	if err := w.reopen(room); err != nil {
		return err
	}
	m := w.roomMap(room)
	if m == nil {
		return fmt.Errorf("there is no room %q", room)
	}
	a := w.area(geo.AreaAt(m, at).GetId())
	if a == nil {
		return fmt.Errorf("%v is outside every area", at)
	}
	w.lastSeed++
	err := a.Step(area.DoAtArea(w.lastSeed, hook))
	w.settle()
	return err
}

// Areas yields the running areas and shards.
func (w *World) Areas(yield func(*area.Area) bool) { w.host.Areas(yield) }
