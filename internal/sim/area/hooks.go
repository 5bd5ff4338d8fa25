package area

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// maxFailures bounds the failures reported between two calls of TakeEffects.
	maxFailures = 16
	// These bound what one hook makes through other entities' spawn and remove hooks, which all run in its tick.
	maxChain      = 4096
	maxChainDepth = 8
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
	// fromOutside is set while a turn runs that a player may have caused.
	fromOutside bool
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
		a.newborn = nil
		a.doomed = nil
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
	a.chain = 0
	a.depth = 0
}

func (a *Area) takeTurn(r *resident, hook, name string, run entity.Hook) error {
	// Do is how a test reaches into an entity, and is no hook of the game.
	if r.dormant() && hook != "upgrade" && hook != "do" {
		if hook == "leave" || hook == "remove" {
			// No later build gets another chance to run these.
			a.fail(r.ID, r.Type, hook, fmt.Errorf("it was not run: %w", errDormant))
		}
		return errDormant
	}
	a.current = r
	a.seeded = false
	a.fromOutside = comesFromOutside(hook, name)
	a.Watch.begin(a.ID, r, hook, name)
	change, err := a.turn.Run(r.Entity, name, run)
	a.Watch.end()
	if change != 0 {
		a.changed(r, change)
		a.noteUse(r, hook, change)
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
	} else {
		a.effects.UnlistedFailures++
	}
}

// awaken runs the spawn hook of a new entity, or the upgrade hook of one from an older game.
func (a *Area) awaken(r *resident) {
	kind := r.kind
	switch {
	case r.Hidden() || kind.Name == "":
	case r.Unborn:
		r.Unborn = false
		r.TypeVersion = kind.Version
		a.noteUnsaved(r, entity.ChangedDurable)
		if kind.Spawn != nil {
			_ = a.takeTurn(r, "spawn", "", kind.Spawn)
		}
	case r.dormant():
		a.upgrade(r)
	}
}

// bringToLife starts an entity that came from a journal, a migration or a claim.
func (a *Area) bringToLife(r *resident) {
	if r.gone {
		return
	}
	a.awaken(r)
	a.flush()
	a.regainFooting(r)
	if !r.gone {
		at := r.Motion.Position
		a.checkBorder(r)
		if at != r.Motion.Position {
			a.changed(r, entity.ChangedMotion)
		}
		a.enlist(r)
	}
}

func (a *Area) reload(r *resident) {
	a.bringToLife(r)
	a.regainPlayersFooting(r)
	if r.kind.Reload != nil && !r.gone && !r.Hidden() {
		_ = a.runHook(r, "reload", "", r.kind.Reload)
	}
}

func (a *Area) newID() (uint64, error) {
	if a.depth > 0 {
		a.chain++
		if a.chain > maxChain || a.depth > maxChainDepth {
			return 0, fmt.Errorf("spawn and remove hooks may make %d entities, %d generations deep; use a timer for more", maxChain, maxChainDepth)
		}
	}
	if len(a.residents)+len(a.newborn) >= MaxEntities {
		return 0, refusal.New(refusal.AreaFull, "an area holds at most %d entities", MaxEntities)
	}
	id := a.NewID()
	if a.recorder != nil {
		a.recorder.DrewID(id)
	}
	if id != 0 {
		return id, nil
	}
	return 0, refusal.New(refusal.Unavailable, "the host has run out of entity ids and cannot reach NATS for more")
}

func (a *Area) spawn(e *entity.Entity) {
	switch {
	case e.Claim != nil:
		e.Claim.SinceUnixMs = a.time()
		e.Claim.Outcome.Baton = a.baton
		a.baton = nil
	case e.Parcel != nil:
		e.Parcel.SinceUnixMs = a.time()
		if e.Parcel.From != nil {
			e.Parcel.From.Area = a.name()
		}
	}
	if e.Parcel == nil {
		e.Use = a.useOfNewborn()
		a.unbury(e)
	}
	a.newborn = append(a.newborn, e)
}
