package area

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/feed"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// maxFailures bounds the failures reported between two calls of TakeEffects.
	maxFailures = 16
	// These bound what one hook makes through other entities' spawn and remove hooks, which all run in its tick.
	maxChain      = 4096
	maxChainDepth = 8
	// maxWorldEvents bounds an area's events for the whole world between two calls of TakeEffects.
	maxWorldEvents = 64
)

// hooks is the state of the game code that is running.
type hooks struct {
	turn    *entity.Turn
	current *resident
	source  *rand.PCG
	random  *rand.Rand
	seeded  bool
	// newborn and doomed wait for the running hook to end.
	newborn      []*entity.Entity
	doomed       []uint64
	chain, depth int
	// baton is the running request's answer. A claim that the request makes takes it along.
	baton *pb.Baton
	// promising holds events back until the journal has what caused them.
	promising bool
}

func newHooks(a *Area) hooks {
	source := rand.NewPCG(0, 0)
	return hooks{turn: entity.NewTurn(hookWorld{a}), source: source, random: rand.New(source)}
}

// runHook runs one hook, then the spawns and removals that it asked for.
func (a *Area) runHook(r *resident, hook, name string, run entity.Hook) error {
	err := a.takeTurn(r, hook, name, run)
	if len(a.newborn)+len(a.doomed) > 0 {
		a.flush()
	}
	return err
}

func (a *Area) flush() {
	for len(a.newborn)+len(a.doomed) > 0 {
		newborn, doomed := a.newborn, a.doomed
		a.newborn, a.doomed = nil, nil
		a.depth++
		for _, e := range newborn {
			r := a.add(e)
			a.balance++
			a.changed(r, entity.ChangedDurable|entity.ChangedMotion)
			a.awaken(r)
		}
		for _, id := range doomed {
			if r := a.residents[id]; r != nil {
				if r.kind.Remove != nil {
					_ = a.takeTurn(r, "remove", "", r.kind.Remove)
				}
				a.remove(r)
			}
		}
	}
	a.chain, a.depth = 0, 0
}

func (a *Area) takeTurn(r *resident, hook, name string, run entity.Hook) error {
	a.current, a.seeded = r, false
	change, err := a.turn.Run(r.Entity, name, run)
	if change != 0 {
		a.changed(r, change)
	}
	if err != nil {
		// A refusal is an answer, not a fault, where somebody hears it.
		_, refused := errors.AsType[*refusal.Error](err)
		if !refused || hook != "request" && hook != "join" && hook != "admit" && hook != "message" {
			a.fail(r.ID, r.Type, strings.TrimSpace(hook+" "+name), err)
		}
	}
	return err
}

func (a *Area) fail(id uint64, kind, hook string, err error) {
	if len(a.effects.Failures) < maxFailures {
		a.effects.Failures = append(a.effects.Failures, Failure{Entity: id, Type: kind, Hook: hook, Err: err})
	}
}

// awaken runs the spawn hook of a new entity, or the upgrade hook of one from an older game.
func (a *Area) awaken(r *resident) {
	kind, from := r.kind, r.TypeVersion
	switch {
	case r.Hidden() || kind.Name == "":
	case r.Unborn:
		r.Unborn, r.TypeVersion = false, kind.Version
		if a.noteUnsaved(r, entity.ChangedDurable); kind.Spawn != nil {
			_ = a.takeTurn(r, "spawn", "", kind.Spawn)
		}
	case from < kind.Version:
		_ = a.takeTurn(r, "upgrade", "", func(t *entity.Turn) error {
			t.Edit(entity.ChangedDurable).TypeVersion = kind.Version
			return kind.Upgrade(t, from)
		})
	}
}

// bringToLife starts an entity that came from a journal, a migration or a claim.
func (a *Area) bringToLife(r *resident) {
	if r.gone {
		return
	}
	a.awaken(r)
	if a.flush(); !r.gone {
		at := r.Motion.Position
		if a.checkBorder(r); at != r.Motion.Position {
			a.changed(r, entity.ChangedMotion)
		}
		a.enlist(r)
	}
}

func (a *Area) reload(r *resident) {
	if a.bringToLife(r); r.kind.Reload != nil && !r.gone && !r.Hidden() {
		_ = a.runHook(r, "reload", "", r.kind.Reload)
	}
}

func (a *Area) newID() (uint64, error) {
	if a.depth > 0 {
		if a.chain++; a.chain > maxChain || a.depth > maxChainDepth {
			return 0, fmt.Errorf("spawn and remove hooks may make %d entities, %d generations deep; use a timer for more", maxChain, maxChainDepth)
		}
	}
	if len(a.residents)+len(a.newborn) >= MaxEntities {
		return 0, refusal.New(refusal.AreaFull, "an area holds at most %d entities", MaxEntities)
	}
	if id := a.NewID(); id != 0 {
		return id, nil
	}
	return 0, refusal.New(refusal.Unavailable, "the host has run out of entity ids and cannot reach NATS for more")
}

func (a *Area) spawn(e *entity.Entity) {
	switch {
	case e.Claim != nil:
		e.Claim.SinceUnixMs = a.time()
		e.Claim.Outcome.Baton, a.baton = a.baton, nil
	case e.Parcel != nil:
		if e.Parcel.SinceUnixMs = a.time(); e.Parcel.From != nil {
			e.Parcel.From.Area = a.name()
		}
	}
	a.newborn = append(a.newborn, e)
}

func (a *Area) emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	var deliver func()
	switch to {
	case entity.ToSelf:
		if from.Player == nil {
			return
		}
		n := noticeFor(a.residents[from.ID])
		n.Event, deliver = event, func() { a.notices = append(a.notices, n) }
	case entity.ToNearby:
		cell := feed.HomeCell(from)
		event.Entity, event.Position, event.Audience = from.ID, geo.Vector(from.Motion.Position), from.Audience
		deliver = func() { a.feed.Emit(cell, event) }
	case entity.ToRoom:
		deliver = func() { a.feed.Emit(feed.Everywhere, event) }
	case entity.ToWorld:
		deliver = func() {
			if len(a.effects.WorldEvents) < maxWorldEvents {
				a.effects.WorldEvents = append(a.effects.WorldEvents, event)
			}
		}
	}
	if !a.promising {
		deliver()
	} else if len(a.waiting.events) < maxWaitingNotices {
		a.waiting.events, a.urgent = append(a.waiting.events, deliver), true
	}
}

// hookWorld is the area as hooks see it.
type hookWorld struct{ a *Area }

func (w hookWorld) Rules() *entity.Rules                    { return w.a.Rules }
func (w hookWorld) Scene() *world.Scene                     { return w.a.Scene }
func (w hookWorld) Room() string                            { return w.a.Map.Room }
func (w hookWorld) Settings() *world.Area                   { return w.a.settings }
func (w hookWorld) Geometry() *motion.Geometry              { return w.a.geometry() }
func (w hookWorld) Tick() uint64                            { return w.a.tick }
func (w hookWorld) Time() int64                             { return w.a.time() }
func (w hookWorld) NewID() (uint64, error)                  { return w.a.newID() }
func (w hookWorld) Spawn(e *entity.Entity)                  { w.a.spawn(e) }
func (w hookWorld) Remove(id uint64)                        { w.a.doomed = append(w.a.doomed, id) }
func (w hookWorld) Send(from *entity.Entity, l *pb.Letter)  { w.a.send(from, l) }
func (w hookWorld) Everywhere(kind string) []*entity.Entity { return w.a.everywhereOf(kind) }

func (w hookWorld) AttachedBytes() int { return w.a.attachedBytes(w.a.current) }

func (w hookWorld) Rand() *rand.Rand {
	if a, r := w.a, w.a.current; !a.seeded {
		if r.drewAt != a.tick {
			r.drewAt, r.draws = a.tick, 0
		}
		a.source.Seed(r.Seed, a.tick<<16+r.draws)
		r.draws, a.seeded = r.draws+1, true
	}
	return w.a.random
}

func (w hookWorld) Find(id uint64) *entity.Entity {
	if b := w.a.find(id); b != nil && !b.Hidden() {
		return b.Entity
	}
	return nil
}

func (w hookWorld) Nearby(center motion.Vec, radius float64) []*entity.Entity {
	return w.a.nearby(center, radius)
}

func (w hookWorld) Raycast(from, to motion.Vec, tick float64, ignore func(*entity.Entity) bool) (entity.Hit, bool) {
	return w.a.raycast(from, to, tick, ignore)
}

func (w hookWorld) Emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	w.a.emit(from, to, event)
}

func (w hookWorld) RoomOwner() string { return w.a.room.GetOwner() }

func (w hookWorld) RoomAction(action *schemas.Request_RoomAction) { w.a.roomAction(action) }

func (w hookWorld) Travel(player *entity.Entity, journey *pb.Journey) {
	w.a.travel(w.a.residents[player.ID], journey)
}
