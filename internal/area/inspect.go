package area

import (
	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/refusal"
)

// Resident returns an entity that the area owns, for reading, or nil.
func (a *Area) Resident(id uint64) *entity.Entity {
	if r := a.residents[id]; r != nil {
		return r.Entity
	}
	return nil
}

// Residents yields the area's entities for reading, in no order.
func (a *Area) Residents(yield func(*entity.Entity) bool) {
	for _, r := range a.residents {
		if !yield(r.Entity) {
			return
		}
	}
}

// Do runs a hook on a resident between two ticks. A failure is in the effects, like any hook's.
func (a *Area) Do(id uint64, hook entity.Hook) error {
	r := a.residents[id]
	switch {
	case r == nil || r.Hidden():
		return errNoEntity(id)
	case r.frozen:
		return refusal.New(refusal.Busy, "entity %d is migrating", id)
	}
	_ = a.runHook(r, "do", "", hook)
	a.requestCrossings()
	return nil
}

// DoAtDesk is Do for a hook of no entity, whose randomness comes from the seed.
func (a *Area) DoAtDesk(seed uint64, hook entity.Hook) {
	a.desk.Seed, a.desk.draws = seed, 0
	_ = a.runHook(a.desk, "do", "", hook)
	a.desk.Seed = a.desk.ID
	a.requestCrossings()
}
