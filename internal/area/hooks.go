package area

import (
	"errors"
	"math/rand/v2"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/feed"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// maxFailures bounds the failures reported between two calls of TakeEffects.
const maxFailures = 16

// runHook runs one hook, then the spawns and removals that it asked for.
func (a *Area) runHook(r *resident, name string, hook func(*entity.Turn) error) error {
	err := a.takeTurn(r, name, hook)
	// Spawn hooks may add to the list; MaxEntities ends a chain of them.
	for i := 0; i < len(a.newborn); i++ {
		born := a.add(a.newborn[i])
		a.balance++
		a.changed(born, entity.ChangedDurable|entity.ChangedMotion)
		a.runSpawnHook(born)
	}
	for _, id := range a.doomed {
		if r := a.residents[id]; r != nil {
			a.drop(r, false)
			a.balance--
		}
	}
	a.newborn, a.doomed = nil, a.doomed[:0]
	return err
}

func (a *Area) takeTurn(r *resident, name string, hook func(*entity.Turn) error) error {
	change, err := a.turn.Run(r.Entity, hook)
	if change != 0 {
		a.changed(r, change)
	}
	if err != nil && len(a.effects.Failures) < maxFailures {
		// A refusal is an answer, not a fault.
		if _, refused := errors.AsType[*refusal.Error](err); !refused {
			a.effects.Failures = append(a.effects.Failures, Failure{Entity: r.ID, Type: r.Type, Hook: name, Err: err})
		}
	}
	return err
}

func (a *Area) runSpawnHook(r *resident) {
	r.Unborn = false
	a.noteUnsaved(r, entity.ChangedDurable)
	if r.kind.Spawn != nil {
		_ = a.takeTurn(r, "spawn", r.kind.Spawn)
	}
}

// bringToLife starts an entity that came from a journal or a migration.
func (a *Area) bringToLife(r *resident) {
	if r.Unborn {
		a.runSpawnHook(r)
		_ = a.runHook(r, "spawn", func(*entity.Turn) error { return nil })
	}
	a.checkBorder(r)
}

// hookWorld is the area as hooks see it.
type hookWorld struct{ a *Area }

func (w hookWorld) Rules() *entity.Rules   { return w.a.Rules }
func (w hookWorld) Tick() uint64           { return w.a.tick }
func (w hookWorld) TickRate() int          { return w.a.Scene.TickRate }
func (w hookWorld) Rand() *rand.Rand       { return w.a.random }
func (w hookWorld) Spawn(e *entity.Entity) { w.a.newborn = append(w.a.newborn, e) }
func (w hookWorld) Remove(id uint64)       { w.a.doomed = append(w.a.doomed, id) }

func (w hookWorld) NewID() (uint64, error) {
	if len(w.a.residents)+len(w.a.newborn) >= MaxEntities {
		return 0, refusal.New(refusal.AreaFull, "an area holds at most %d entities", MaxEntities)
	}
	if id := w.a.NewID(); id != 0 {
		return id, nil
	}
	return 0, refusal.New(refusal.Unavailable, "the host has run out of entity ids and cannot reach NATS for more")
}

func (w hookWorld) Emit(from uint64, to entity.Listeners, event *schemas.GameEvent) {
	r := w.a.residents[from]
	switch to {
	case entity.ToSelf:
		if r.Player != nil {
			n := noticeFor(r)
			n.Event = event
			w.a.notices = append(w.a.notices, n)
		}
	case entity.ToNearby:
		event.Entity, event.Position, event.Audience = from, geo.Vector(r.Motion.Position), r.Audience
		w.a.feed.Emit(feed.HomeCell(r.Entity), event)
	case entity.ToRoom:
		w.a.feed.Emit(feed.Everywhere, event)
	}
}
