// Package shard holds the keyed entities that are awake. A shard is a holder without space, which wakes an
// entity from the shelf when something comes for it, and lets it rest there when nothing has for a while.
// Like any holder it owns no socket, clock or goroutine. docs/architecture.md says why no entity is ever in two places.
package shard

import (
	"container/list"
	"math"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
)

// Shard is the state of one shard under one epoch.
type Shard struct {
	holder.Spaceless
	// awake holds the keyed residents, by their formatted addresses.
	awake    map[string]*tenant
	waking   waking
	resting  resting
	alarms   alarms
	watchers watchers
	commands commands
	tally    tally
	effects  Effects
}

// Effects is what a shard's host must do on the shelf.
type Effects struct {
	// Touches are for shelf.Touch. Each outcome goes to Touched.
	Touches []*pb.Address
	// Puts are for shelf.Put. Each outcome goes to Shelved.
	Puts []*pb.Shelved
	// Woken and Rested count the entities that have come from the shelf, and gone there.
	Woken, Rested int
}

// tenant is a resident of a shard. Its other fields are used only for a keyed entity.
type tenant struct {
	holder.Resident
	// usedAt is when something last came for it, in Unix milliseconds, and inLine its place among those that will rest.
	usedAt int64
	inLine *list.Element
	// stored is what its place on the shelf holds. It is nil while that is not known.
	stored *storedCopy
	// writing is the write that is under way. busy is also set while the shelf is read.
	writing *storedCopy
	busy    bool
	// awaited is the write that an account's erasure waits for.
	awaited *storedCopy
}

func tenantOf(r *holder.Resident) *tenant { return r.Extra.(*tenant) }

// New returns an empty shard, with its clock at tick. Holder.Load fills it, and Start then runs its first hooks.
func New(config holder.Config, setting holder.Setting, shards *pb.Shards, tick uint64) *Shard {
	s := &Shard{awake: map[string]*tenant{}}
	s.waking = waking{shard: s, underWay: map[string][]invocation{}, failed: map[string]bool{}}
	s.resting = resting{shard: s}
	s.alarms = alarms{shard: s, open: map[int64]*tenant{}}
	s.commands = commands{shard: s, waiting: map[string][]string{}}
	s.tally = tally{shard: s}
	own := &extension{shard: s}
	s.Holder = holder.New(config, setting, holder.Extensions{World: own, Entities: own, Messages: own, Migrations: own, Keyed: own}, tick)
	own.Holder = s.Holder
	s.Shards = shards
	s.watchers = newWatchers(s)
	return s
}

// Tick runs one step and sets the clock to tick.
func (s *Shard) Tick(tick uint64) {
	if tick <= s.Clock.Tick {
		return
	}
	s.Spaceless.Tick(tick)
	s.alarms.ring()
	s.watchers.run()
	s.resting.run()
	if s.Clock.Every(s.Clock.Ticks(1)) {
		clear(s.waking.failed)
	}
}

// Touched takes the outcome of one of Effects.Touches. After an error only the address is read.
func (s *Shard) Touched(found *pb.Shelved, err error) {
	if t := s.awake[entity.FormatAddress(found.Address)]; t != nil {
		s.resting.touched(t, found, err)
	} else {
		s.waking.touched(found, err)
	}
}

// Shelved takes the outcome of one of Effects.Puts: its address, and its new sequence.
func (s *Shard) Shelved(put *pb.Shelved, err error) {
	s.resting.written(s.awake[entity.FormatAddress(put.Address)], put.Sequence, err)
}

// TakeShelfEffects returns the effects since the last call.
func (s *Shard) TakeShelfEffects() Effects {
	effects := s.effects
	s.effects = Effects{}
	return effects
}

// Idle reports whether the shard has nothing to do in the coming second, unless something reaches it.
func (s *Shard) Idle() bool {
	underWay := len(s.waking.underWay) + s.resting.underWay
	return underWay == 0 && s.watchers.idle() && s.Holder.Idle() && s.NextChore() >= s.Clock.UnixMs()+1000
}

// NextChore returns when an entity is next to rest or to be woken for a timer, in Unix milliseconds.
func (s *Shard) NextChore() int64 { return min(s.resting.next(), s.alarms.next()) }

// never is the time of a chore that there is none of.
const never = math.MaxInt64
