// Package ai makes entities of any type wander, patrol, chase and attack. All that an entity
// remembers is in server-only traits, so it carries on across borders and restarts.
package ai

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Behaviour says what the entities of a type do. Distances are in metres, speeds in metres a second.
type Behaviour struct {
	// Speed is the pace of wandering, patrolling and going home. The default is 2.
	Speed float64
	// Wander is how far from home, the place where it spawned, the entity strolls.
	Wander float64
	// Patrol is a loop of offsets from home, walked in place of wandering.
	Patrol []motion.Vec
	Chase  *Chase
	Attack *Attack
	// IsTarget says whom to chase and attack. The default is every player. One who is still loading
	// the scene, or is out of play, is never a target.
	IsTarget func(c *game.Context, other game.Entity) bool
}

// Chase makes an entity run after the nearest target.
type Chase struct {
	// Range is how near a target must come to be noticed.
	Range float64
	// Speed defaults to the behaviour's.
	Speed float64
	// GiveUp is how far from home, or from its patrol, the entity follows a target.
	// The default is the wander radius plus three times Range.
	GiveUp float64
}

// Attack makes an entity strike a target that is in range and not behind an obstacle, a floor or a shut solid.
type Attack struct {
	Range float64
	// Every is the least time between two strikes. The default is a second.
	Every time.Duration
	// Strike runs as a hook of the attacker. It usually sends the target a message.
	Strike func(c *game.Context, target game.Entity)
}

const (
	thinkEvery   = 250 * time.Millisecond
	defaultSpeed = 2
	maxSpeed     = 100
	maxRange     = 1000
)

// Mind is a type's behaviour, and a handle on what its entities remember.
type Mind struct {
	behaviour Behaviour
	home      *game.Trait[motion.Vec]
	// leg is the index of the patrol's point that the entity is heading for.
	leg    *game.Trait[int]
	target *game.Trait[game.ID]
	// order is the target that the game has set. It goes before the entity's own.
	order *game.Trait[game.ID]
	// unseen counts the thinks in a row at which the target was not found.
	unseen *game.Trait[int]
	// goal is where the target stood when the way to it was asked for, and askedAt when, in Unix milliseconds.
	goal      *game.Trait[motion.Vec]
	askedAt   *game.Trait[int64]
	returning *game.Trait[bool]
	// readyAt is the time of the next strike, in Unix milliseconds.
	readyAt *game.Trait[int64]
}

// Add gives a type its one behaviour. Like any mistake in a declaration, a bad one panics.
func Add(g *game.Game, t *game.Type, b Behaviour) *Mind {
	b = b.withDefaults()
	if problem := b.problem(t); problem != "" {
		panic(fmt.Sprintf("ai: type %q: %s", t.Name(), problem))
	}
	m := &Mind{
		behaviour: b,
		home:      newMemory(g, t, "home", motion.Vec{}),
		leg:       newMemory(g, t, "leg", 0, game.Volatile),
		target:    newMemory(g, t, "target", game.ID(0), game.Volatile),
		order:     newMemory(g, t, "order", game.ID(0)),
		unseen:    newMemory(g, t, "unseen", 0, game.Volatile),
		askedAt:   newMemory(g, t, "asked", int64(0), game.Volatile),
		goal:      newMemory(g, t, "goal", motion.Vec{}, game.Volatile),
		returning: newMemory(g, t, "returning", false, game.Volatile),
		readyAt:   newMemory(g, t, "ready", int64(0), game.Volatile),
	}
	entity.RulesOf(g).Types[t.Name()].Mind = m
	t.OnSpawn(m.ensureHome).OnThink(thinkEvery, m.think)
	return m
}

// Of returns the mind of the hook's entity, or nil if its type has no behaviour. It finds one that the world file gave, too.
func Of(c *game.Context) *Mind {
	turn := (*entity.Turn)(c)
	m, _ := turn.World().Rules().TypeOf(turn.Self()).Mind.(*Mind)
	return m
}

// recall reads a memory. Most entities lack most of them, and then Get would decode the first value each time.
func recall[T any](memory *game.Trait[T], of game.Readable) (value T) {
	if memory.Has(of) {
		value = memory.Get(of)
	}
	return value
}

// forget zeroes a memory, and adds none that the entity lacks.
func forget[T comparable](memory *game.Trait[T], c *game.Context) {
	var zero T
	if recall(memory, c) != zero {
		memory.Set(c, zero)
	}
}

// SetHome moves the place that the entity wanders or patrols around, and returns to.
func (m *Mind) SetHome(c *game.Context, home motion.Vec) { m.home.Set(c, home) }

// newMemory declares a trait of the mind. An entity stores only those that its behaviour comes to set.
func newMemory[T any](g *game.Game, t *game.Type, what string, first T, options ...game.Option) *game.Trait[T] {
	name := traitName(t, what)
	trait := game.NewTrait(g, name, first, append(options, game.ServerOnly)...)
	entity.RulesOf(g).Traits[name].OnDemand = true
	return trait
}

// traitName names one of a type's AI traits. Each type has its own, so that Add needs no state shared between types.
func traitName(t *game.Type, what string) string {
	const longest = 32
	name := t.Name()
	if len(name) > longest {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(name))
		name = fmt.Sprintf("%s%08x", name[:longest-8], hash.Sum32())
	}
	return "ai." + name + "." + what
}

func (b Behaviour) withDefaults() Behaviour {
	b.Patrol = slices.Clone(b.Patrol)
	if b.Speed == 0 {
		b.Speed = defaultSpeed
	}
	if b.IsTarget == nil {
		b.IsTarget = func(_ *game.Context, other game.Entity) bool { return other.IsPlayer() }
	}
	if b.Chase != nil {
		b.Chase = new(*b.Chase)
		if b.Chase.Speed == 0 {
			b.Chase.Speed = b.Speed
		}
		if b.Chase.GiveUp == 0 {
			b.Chase.GiveUp = b.Wander + float64(3*b.Chase.Range)
		}
	}
	if b.Attack != nil {
		b.Attack = new(*b.Attack)
		if b.Attack.Every == 0 {
			b.Attack.Every = time.Second
		}
	}
	return b
}

func (b Behaviour) problem(t *game.Type) string {
	within := func(x, most float64) bool { return x > 0 && x <= most }
	switch {
	case t.Name() == "player" || t.Name() == "scene":
		return "neither players nor a scene can have a behaviour"
	case t.IsSolid() && (b.Wander != 0 || len(b.Patrol) > 0 || b.Chase != nil):
		return "it is solid and stands still, so it cannot wander, patrol or chase"
	case !within(b.Speed, maxSpeed) || b.Chase != nil && !within(b.Chase.Speed, maxSpeed):
		return "a speed is above 0 and up to 100"
	case b.Wander != 0 && !within(b.Wander, motion.MaxCoordinate):
		return "the wander radius is from 0 to 1,000 km"
	case slices.ContainsFunc(b.Patrol, func(p motion.Vec) bool { return !p.Valid() }):
		return "a point of the patrol is not finite"
	case b.Chase != nil && !(within(b.Chase.Range, maxRange) && b.Chase.GiveUp > 0):
		return "a chase needs a range above 0 and up to 1,000, and gives up at a distance above 0"
	case b.Attack != nil && (!within(b.Attack.Range, maxRange) || b.Attack.Every < 0 || b.Attack.Strike == nil):
		return "an attack needs a range above 0 and up to 1,000, an interval above 0, and a strike"
	}
	return ""
}
