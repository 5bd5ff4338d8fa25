package holder

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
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

// Hooks runs game code, one turn at a time.
type Hooks struct {
	holder *Holder
	turn   *entity.Turn
	// current is the resident whose turn is running, or ran last.
	current *Resident
	// source is seeded for each turn that draws from random, and seeded says that it has been for this one.
	source *rand.PCG
	random *rand.Rand
	seeded bool
	// spawned and removed wait for the running hook to end.
	spawned []*entity.Entity
	removed []uint64
	// chain counts the entities that spawn and remove hooks have made since the hook that set them off,
	// and depth how many generations of them that is.
	chain, depth int
	// holdingEvents holds events back until the journal has what caused them.
	holdingEvents bool
	// fromOutside is set while a turn runs that a player may have caused.
	fromOutside bool
}

// Failure is a hook that failed or panicked.
type Failure struct {
	Entity uint64
	Type   string
	Hook   string
	Err    error
}

func newHooks(h *Holder) Hooks {
	source := rand.NewPCG(0, 0)
	return Hooks{holder: h, turn: entity.NewTurn(h.extend.World), source: source, random: rand.New(source)}
}

// Run runs one hook, then the spawns and removals that it asked for.
func (hk *Hooks) Run(r *Resident, hook, name string, run entity.Hook) error {
	var err error
	if r.Keyed != nil && hook != "timer" && hook != "reload" {
		err = hk.takeKeyedTurn(r, hook, name, run)
	} else {
		err = hk.takeTurn(r, hook, name, run)
	}
	if len(hk.spawned)+len(hk.removed) > 0 {
		hk.Flush()
	}
	return err
}

// RunHoldingEvents is Run for a hook whose events must not run ahead of the answer that it leads to.
func (hk *Hooks) RunHoldingEvents(r *Resident, hook, name string, run entity.Hook) error {
	hk.holdingEvents = true
	err := hk.Run(r, hook, name, run)
	hk.holdingEvents = false
	return err
}

// Do runs a test's hook on a resident, between two ticks. A failure of the hook is in the effects.
func (hk *Hooks) Do(id uint64, hook entity.Hook) error {
	r := hk.holder.Find(id)
	switch {
	case r == nil || r.Hidden():
		return ErrNoEntity(id)
	case r.Frozen:
		return refusal.New(refusal.Busy, "entity %d is migrating", id)
	}
	_ = hk.Run(r, "do", "", hook)
	hk.holder.Departures.Request()
	return nil
}

// DoAsStandIn is Do for a hook of no entity, whose randomness comes from the seed.
func (hk *Hooks) DoAsStandIn(seed uint64, hook entity.Hook) {
	standIn := hk.holder.StandIn
	standIn.Seed = seed
	standIn.draws = 0
	_ = hk.Run(standIn, "do", "", hook)
	standIn.Seed = standIn.ID
	hk.holder.Departures.Request()
}

// Current returns the resident whose hook is running.
func (hk *Hooks) Current() *Resident { return hk.current }

// RemoveLater lists an entity for the next Flush, which runs its remove hook and removes it.
func (hk *Hooks) RemoveLater(id uint64) { hk.removed = append(hk.removed, id) }

// Flush carries out the spawns and removals that are waiting, and those that their hooks ask for.
func (hk *Hooks) Flush() {
	h := hk.holder
	// A keyed entity stays a resident, so nothing else would keep its remove hook from running twice.
	var emptied []*Resident
	for len(hk.spawned)+len(hk.removed) > 0 {
		spawned, removed := hk.spawned, hk.removed
		hk.spawned = nil
		hk.removed = nil
		hk.depth++
		for _, e := range spawned {
			h.Pace.Item()
			r := h.Add(e)
			h.Balance++
			h.Changed(r, entity.ChangedDurable|entity.ChangedMotion)
			hk.awaken(r)
		}
		for _, id := range removed {
			if r := h.Find(id); r != nil && !slices.Contains(emptied, r) {
				if r.Kind.Remove != nil {
					_ = hk.takeTurn(r, "remove", "", r.Kind.Remove)
				}
				if r.Keyed != nil {
					h.empty(r)
					emptied = append(emptied, r)
				} else {
					h.Remove(r)
				}
			}
		}
	}
	hk.chain = 0
	hk.depth = 0
}

func (hk *Hooks) takeTurn(r *Resident, hook, name string, run entity.Hook) error {
	h := hk.holder
	if err := h.Quarantine.Check(r, hook, name); err != nil {
		return err
	}
	// Do is how a test reaches into an entity, and is no hook of the game.
	if r.Dormant() && hook != "upgrade" && hook != "do" {
		if hook == "leave" || hook == "remove" {
			// No later build gets another chance to run these.
			hk.Fail(r.ID, r.Type, hook, fmt.Errorf("it was not run: %w", ErrDormant))
		}
		return ErrDormant
	}
	if h.BackOffs.holds(r, hook) {
		return errBackedOff
	}
	h.Pace.Hook()
	hk.current = r
	hk.seeded = false
	hk.fromOutside = comesFromOutside(hook, name)
	h.Watch.Begin(h.ID, r, hook, name)
	change, err := hk.turn.Run(r.Entity, name, run)
	h.Watch.End()
	h.Budget.spent += hk.turn.Steps()
	if change != 0 {
		h.Changed(r, change)
		hk.noteUse(r, hook, change)
	}
	if isOldNews := h.BackOffs.note(r, hook, err); isOldNews {
		h.effects.UnlistedFailures++
	} else if err != nil {
		// A refusal is an answer, not a fault, where somebody hears it.
		_, refused := errors.AsType[*refusal.Error](err)
		if !refused || hook != "request" && hook != "join" && hook != "admit" && hook != "message" && hook != "call" && hook != "command" {
			hk.Fail(r.ID, r.Type, strings.TrimSpace(hook+" "+name), err)
		}
	}
	return err
}

// Fail reports a fault of the game to the host's log.
func (hk *Hooks) Fail(id uint64, kind, hook string, err error) {
	h := hk.holder
	if len(h.effects.Failures) < maxFailures {
		h.effects.Failures = append(h.effects.Failures, Failure{Entity: id, Type: kind, Hook: hook, Err: err})
	} else {
		h.effects.UnlistedFailures++
	}
}

// awaken runs the spawn hook of a new entity, or the upgrade hook of one from an older game.
func (hk *Hooks) awaken(r *Resident) {
	kind := r.Kind
	switch {
	case r.Hidden() || kind.Name == "" || r.Unborn && r.woken:
	case r.Unborn && hk.holder.Quarantine.holdsSpawn(r):
	case r.Unborn:
		r.Unborn = false
		r.TypeVersion = kind.Version
		hk.holder.Journal.MarkUnsaved(r, entity.ChangedDurable)
		if kind.Spawn != nil {
			_ = hk.takeTurn(r, "spawn", "", kind.Spawn)
		}
	case r.Dormant():
		hk.upgrade(r)
	}
}

// BringToLife starts an entity that came from a journal, a migration or a claim.
func (hk *Hooks) BringToLife(r *Resident) {
	if r.Gone {
		return
	}
	hk.awaken(r)
	hk.Flush()
	if !r.Gone {
		hk.holder.extend.Entities.Started(r)
	}
}

// Reload tells a resident that it has been restored, or that the rules have changed.
func (hk *Hooks) Reload(r *Resident) {
	if r.Kind.Reload == nil || r.Gone || r.Hidden() || r.woken {
		return
	}
	// The hooks for an unknown type are meant for what the world file has placed.
	if r.Keyed == nil || r.Kind.Keyed && !r.IsUnused() {
		_ = hk.Run(r, "reload", "", r.Kind.Reload)
	}
}

// NewID returns an id for an entity that is about to be spawned, or why there can be no more.
func (hk *Hooks) NewID() (uint64, error) {
	h := hk.holder
	if hk.depth > 0 {
		hk.chain++
		if hk.chain > maxChain || hk.depth > maxChainDepth {
			return 0, fmt.Errorf("spawn and remove hooks may make %d entities, %d generations deep; use a timer for more", maxChain, maxChainDepth)
		}
	}
	if len(h.ordered)+len(hk.spawned) >= MaxEntities {
		return 0, refusal.New(refusal.AreaFull, "an area holds at most %d entities", MaxEntities)
	}
	if id := h.NewID(); id != 0 {
		return id, nil
	}
	return 0, refusal.New(refusal.Unavailable, "the host has run out of entity ids and cannot reach NATS for more")
}

// Introduce adds an entity that no hook has made, at once. Its id is from NewID.
func (hk *Hooks) Introduce(e *entity.Entity) {
	hk.spawned = append(hk.spawned, e)
	hk.Flush()
}

// spawn lists an entity for the next Flush.
func (hk *Hooks) spawn(e *entity.Entity) {
	h := hk.holder
	if e.Parcel == nil {
		e.Use = hk.useOfSpawned()
		h.extend.Entities.Spawning(e)
	} else {
		e.Parcel.SinceUnixMs = h.Clock.UnixMs()
		e.Parcel.CallerWoken = e.Parcel.Kind == pb.Parcel_CALL && e.Parcel.Command == nil && hk.current.woken
		if e.Parcel.From != nil {
			e.Parcel.From.Area = h.Name
		}
	}
	hk.spawned = append(hk.spawned, e)
}

// seededRandom gives each turn its own series, from the entity's seed and the tick.
func (hk *Hooks) seededRandom() *rand.Rand {
	if hk.seeded {
		return hk.random
	}
	r, tick := hk.current, hk.holder.Clock.Tick
	if r.drewAt != tick {
		r.drewAt = tick
		r.draws = 0
	}
	hk.source.Seed(r.Seed, tick<<16+r.draws)
	r.draws++
	hk.seeded = true
	return hk.random
}
