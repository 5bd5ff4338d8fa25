package entity

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// maxEffects bounds what one hook may spawn and send.
const maxEffects = 4096

// World is the area as hooks reach it. Hooks call its mutating methods only through Turn.Later.
type World interface {
	Rules() *Rules
	Scene() *worldfile.Scene
	Room() string
	// InRoom is false in a shard, where the methods about surroundings end the hook.
	InRoom() bool
	// RoomOwner returns the player who owns a clone, or "".
	RoomOwner() string
	// RoomKey returns a kept room's key, or "".
	RoomKey() string
	// Travel starts a player on a journey, and RoomAction does what a clone's owner can.
	Travel(player *Entity, journey *pb.Journey)
	RoomAction(action *schemas.Request_RoomAction)
	// DeleteRoom closes a clone for good, even a kept one.
	DeleteRoom()
	// Disconnect ends a player's login.
	Disconnect(player *Entity, why *schemas.Disconnect)
	// Settings says what is switched on in the area.
	Settings() *worldfile.Area
	Geometry() *motion.Geometry
	// Search finds a path at once, and charges the area's budget for it. MaySearch is false while that is spent.
	Search(from, to motion.Vec) (path []motion.Vec, complete bool)
	MaySearch() bool
	Tick() uint64
	// Time is the world's time at this tick, in Unix milliseconds.
	Time() int64
	// Rand is seeded from the running entity and the tick.
	Rand() *rand.Rand
	// Find returns a resident or a ghost, or nil.
	Find(id uint64) *Entity
	// Nearby returns the residents and ghosts within a radius, nearest first.
	Nearby(center motion.Vec, radius float64) []*Entity
	// Everywhere returns the entities of a type that the whole room sees, in order of id.
	Everywhere(kind string) []*Entity
	// Raycast returns the first thing between two points, with entities where they were at a tick.
	Raycast(from, to motion.Vec, tick float64, ignore func(*Entity) bool) (Hit, bool)
	// AttachedBytes is the size of all that is joined to the running entity by attachments.
	AttachedBytes() int
	// NewID returns an id for an entity about to be spawned, or why there can be no more.
	NewID() (uint64, error)
	// Spawn adds an entity, which may be a parcel or a claim.
	Spawn(e *Entity)
	Remove(id uint64)
	// PassOn makes the running request or call wait for the outcome of a call that is about to be spawned.
	PassOn(call *pb.Parcel)
	// CountJobs counts the holder's jobs that have no outcome yet.
	CountJobs() int
	// Send posts a letter. With neither addressee nor area, it goes to every area of the room.
	Send(from *Entity, letter *pb.Letter)
	Emit(from *Entity, to Listeners, event *schemas.GameEvent)
	// Print passes a script's line on to the log, whether or not its hook succeeds.
	Print(line Printed)
}

// Printed is a line of a script's output, and the place in the script that wrote it.
type Printed struct{ At, Text string }

// Listeners says who hears an event.
type Listeners uint8

// The listeners of an event.
const (
	// ToSelf is the player whose character it comes from.
	ToSelf Listeners = iota
	// ToNearby is everyone who sees the entity.
	ToNearby
	ToRoom
	ToWorld
)

// Change says how a turn changed its entity.
type Change uint8

// What a turn may have changed.
const (
	ChangedMotion Change = 1 << iota
	ChangedVolatile
	ChangedDurable
	// ChangedTimers and ChangedMount accompany ChangedDurable.
	ChangedTimers
	ChangedMount
)

// Turn is one run of one hook. All that the hook does takes effect, or none of it.
// An area reuses one Turn for all its hooks.
type Turn struct {
	world   World
	self    *Entity
	name    string
	saved   Entity
	traits  []Trait
	records []Record
	changed Change
	effects []func()
	failure error
	// steps is what scripts have spent in the turn.
	steps uint64
	// upgrade and plainMessage say what kind of hook is running, where values are treated differently.
	upgrade, plainMessage bool
	// sender, if set, answers for what the hook adds to its entity.
	sender *pb.Sender
	// returned is set while a hook handles a durable message that has come back, and says why it has.
	returned *pb.Reason
	// cannotPass is why the hook may not leave its answer to a call, or nil.
	cannotPass error
}

// NewTurn returns the turn for an area's hooks.
func NewTurn(world World) *Turn { return &Turn{world: world} }

// World returns the area.
func (t *Turn) World() World { return t.world }

// Self returns the entity whose hook is running, for reading.
func (t *Turn) Self() *Entity { return t.self }

// Name returns the name of the timer, request or message that the hook is handling.
func (t *Turn) Name() string { return t.name }

// MarkUpgrade says that the running hook is an upgrade, which may overwrite values that no longer fit.
func (t *Turn) MarkUpgrade() { t.upgrade = true }

// IsUpgrade reports whether MarkUpgrade was called in this turn.
func (t *Turn) IsUpgrade() bool { return t.upgrade }

// MarkPlainMessage says that the running hook handles a message that is not stored, and cannot be kept for later.
func (t *Turn) MarkPlainMessage() { t.plainMessage = true }

// IsPlainMessage reports whether MarkPlainMessage was called in this turn.
func (t *Turn) IsPlainMessage() bool { return t.plainMessage }

// SetReturned says why the durable message that the hook is about to handle has come back.
func (t *Turn) SetReturned(reason *pb.Reason) { t.returned = reason }

// Returned gives that reason, or nil in any other hook.
func (t *Turn) Returned() *pb.Reason { return t.returned }

var (
	errNothingToPass = errors.New("only the hook of a request or a call can pass it on; use Ask")
	errPassedTwice   = errors.New("a request or a call can be passed on only once")
)

// AllowPass lets the running hook leave its answer to a call, unless there is a reason against that.
func (t *Turn) AllowPass(unless error) { t.cannotPass = unless }

// Pass takes that chance, or returns why the hook has none.
func (t *Turn) Pass() error {
	err := t.cannotPass
	t.cannotPass = cmp.Or(err, errPassedTwice)
	return err
}

// AddSteps notes what a script has spent, whether or not it has succeeded.
func (t *Turn) AddSteps(steps uint64) { t.steps += steps }

// Steps returns what scripts have spent in the latest turn.
func (t *Turn) Steps() uint64 { return t.steps }

// Edit returns the entity for changing, having saved it for an undo.
func (t *Turn) Edit(change Change) *Entity {
	if t.changed == 0 {
		t.saved = *t.self
		t.traits = append(t.traits[:0], t.self.Traits...)
		t.records = append(t.records[:0], t.self.Records...)
	}
	t.changed |= change
	return t.self
}

// Later runs an effect if the hook succeeds.
func (t *Turn) Later(effect func()) {
	if len(t.effects) == maxEffects {
		t.Fail(fmt.Errorf("one hook may spawn and send at most %d times", maxEffects))
		return
	}
	t.effects = append(t.effects, effect)
}

// Fail makes the turn fail even if the hook returns no error.
func (t *Turn) Fail(err error) {
	if t.failure == nil {
		t.failure = err
	}
}

// Failure returns why the turn will fail, so far.
func (t *Turn) Failure() error { return t.failure }

// Explain fails the turn with a fuller account than any that it has.
func (t *Turn) Explain(err error) { t.failure = err }

// Run runs a hook on an entity and, if it succeeds, its effects. Effects must not start a turn.
func (t *Turn) Run(self *Entity, name string, hook Hook) (Change, error) {
	t.self = self
	t.name = name
	t.changed = 0
	t.failure = nil
	t.steps = 0
	t.upgrade = false
	t.plainMessage = false
	t.sender = nil
	t.returned = nil
	t.cannotPass = errNothingToPass
	t.call(hook)
	if t.failure == nil && t.changed != 0 {
		t.checkResult()
	}
	if t.failure == nil {
		for _, effect := range t.effects {
			effect()
		}
	} else if t.changed != 0 {
		traits, records := append(self.Traits[:0], t.traits...), append(self.Records[:0], t.records...)
		*self = t.saved
		self.Traits = traits
		self.Records = records
		t.changed = 0
	}
	clear(t.effects)
	t.effects = t.effects[:0]
	t.self = nil
	return t.changed, t.failure
}

func panicked(cause any) error {
	// This is how a reader of traits and rows ends a hook. It is no bug, so a stack would not help.
	if misfit, ok := cause.(*MisfitError); ok {
		return misfit
	}
	return fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
}

var errWildMotion = refusal.New(refusal.Invalid, "motion must be finite and within ±1,000 km")

// TryStep runs the type's own step. That is a function of its arguments, and so needs no turn to undo.
func (k *Type) TryStep(from *motion.State, in *motion.Input, tickRate int, g *motion.Geometry) (next motion.State, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicked(cause)
		}
	}()
	next = k.Step(*from, *in, tickRate, g)
	if !next.Valid() {
		return next, errWildMotion
	}
	return next.Snap(), nil
}

func (t *Turn) call(hook func(*Turn) error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Fail(panicked(cause))
		}
	}()
	if err := hook(t); err != nil {
		t.Fail(err)
	}
}

// ErrTooLarge refuses what would take an entity past MaxEntityBytes.
var ErrTooLarge = refusal.New(refusal.TooLarge, "an entity with its attachments holds at most %d KiB", MaxEntityBytes>>10)

func (t *Turn) checkResult() {
	attached := t.self.Mount != nil && t.self.Mount.Parent != t.saved.Mount.GetParent()
	if attached || t.self.Version != t.saved.Version {
		t.checkSize(attached)
	}
	if t.changed&ChangedMotion != 0 {
		if !t.self.Motion.Valid() {
			t.Fail(errWildMotion)
			return
		}
		t.self.Motion = t.self.Motion.Snap()
	}
}

func (t *Turn) checkSize(attached bool) {
	before, after := sizeOf(t.traits, t.records), t.self.Size()
	if before == after && !attached {
		return
	}
	others := t.world.AttachedBytes()
	if (attached || after > before) && after+others > t.self.MaxBytes() {
		t.Fail(t.self.errTooLarge())
		return
	}
	t.updateShares(before+others, after+others)
}

// EditHeader is Edit for a change of owner or audience.
func (t *Turn) EditHeader() *Entity {
	e := t.Edit(ChangedDurable)
	e.HeaderVersion = e.nextVersion()
	return e
}
