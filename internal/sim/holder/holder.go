// Package holder is the durable core of anything that owns entities: their hooks, timers, mail and
// requests, the tickets by which they migrate, and the journal entries that save all of it.
//
// It knows nothing of space. An area adds that through Extensions, and a shard adds keyed
// entities to a Spaceless one. A holder owns no socket, clock or goroutine, and its results never depend on map order.
package holder

import (
	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/base/pace"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

// MaxEntities bounds the entities of one holder, those on their way in included.
const MaxEntities = 100_000

// Config is what stays the same for a holder's whole epoch.
type Config struct {
	ID    string
	Epoch uint64
	// NewID returns an id that no entity ever had, or 0 if it has none just now.
	NewID func() uint64
	// Watch, if set, is told which game code is running.
	Watch *HookWatch
	// Pace, if set, is told of the points at which long work can be paused.
	Pace *pace.Pace
}

// Setting is what may change while a holder runs.
type Setting struct {
	// Name is for people. Room and Scene say where the holder's entities are.
	Name, Room, Scene string
	Rules             *entity.Rules
	// The holder's clock counts TickRate ticks a second, from tick 0 at OpenedUnixMs.
	TickRate     int
	OpenedUnixMs int64
}

// Holder is the state of one holder under one epoch. Its own methods keep the table of residents.
type Holder struct {
	Config
	Setting

	Clock      Clock
	Hooks      Hooks
	Quarantine Quarantine
	Budget     Budget
	BackOffs   BackOffs
	Timers     Timers
	Requests   Requests
	Notifier   Notifier
	Outboxes   Outboxes
	Jobs       Jobs
	Mail       PostOffice
	Parcels    Parcels
	Calls      Calls
	Lookups    Lookups
	Woken      Woken
	Departures Departures
	Tickets    Tickets
	Exits      Exits
	Journal    Journal

	// Shards is nil until the holder has been told how keyed entities are spread. What is sent to them waits until then.
	Shards *pb.Shards
	// StandIn is the entity that hooks run on when they are the holder's own, as for a message that is
	// addressed to it. It is no resident.
	StandIn *Resident
	// Balance counts the entities other than players that were made here or came from the vault, less those
	// that were removed here or went to the vault. The audit compares the world's sum with its entities.
	Balance int64
	// Resting counts those of them that a shard has on the shelf.
	Resting int64

	byID map[uint64]*Resident
	// ordered lists the residents in an order that can be repeated, so that a checkpoint need not sort.
	ordered []*Resident
	extend  Extensions
	effects Effects
}

// Effects is what a holder's host must do for it.
type Effects struct {
	// Answers are ready to send: the journal has acknowledged them.
	Answers []Answer
	// Moves go to a router, and each outcome comes back. An empty target stands for any area that will stay.
	Moves []*pb.Migration
	// Overdue names migrations to decide by force. Their records come back to be settled.
	Overdue []string
	Mail    []Mail
	// Search, if set, goes to the balancer, and the result comes back.
	Search *pb.Search
	// Lookup, if set, goes to session, and the result comes back.
	Lookup *pb.Lookup
	// Openings go to scene-room, and each outcome comes back.
	Openings []*pb.OpenCall
	// Items are saved, and go to their outboxes, in this order. The host tries until they are all there, and then calls Outboxes.Published.
	Items []*pb.Item
	// Jobs are saved, and are to be run. Each comes back with its outcome.
	Jobs []*pb.JobRun
	// FailedJobs names each job that has failed for good.
	FailedJobs []string
	// Outcomes are saved, and go to their shards. They may be lost.
	Outcomes []Outcomes
	// Traced lists the hooks that have run for commands which are part of a trace.
	Traced []TracedCommand
	// WorldEvents are for every player.
	WorldEvents []*schemas.GameEvent
	Failures    []Failure
	Prints      []Print
	BackOffs    []BackOff
	// BackedOff counts the failures after which a hook was made to wait.
	BackedOff int
	// CallsAnswered and CallsRefused count the calls that got their outcome here.
	CallsAnswered, CallsRefused int
	// These count the failures and prints that the lists had no room for.
	UnlistedFailures, UnlistedPrints int
}

// New returns an empty holder, with its clock at tick.
func New(config Config, setting Setting, extend Extensions, tick uint64) *Holder {
	h := &Holder{Config: config, extend: extend, byID: map[uint64]*Resident{}}
	h.Clock = Clock{holder: h, Tick: tick}
	h.Hooks = newHooks(h)
	h.Quarantine = Quarantine{holder: h}
	h.Budget.BeginPart()
	h.BackOffs = BackOffs{holder: h, byHook: map[typeAndHook]*failingHook{}}
	h.Timers = Timers{holder: h}
	h.Requests = Requests{holder: h}
	h.Notifier = Notifier{holder: h}
	h.Outboxes = Outboxes{holder: h}
	h.Jobs = Jobs{holder: h}
	h.Mail = PostOffice{holder: h}
	h.Parcels = Parcels{holder: h}
	h.Calls = Calls{holder: h}
	h.Departures = Departures{holder: h, batching: map[string]bool{}, commandsDue: map[string]uint64{}}
	h.Lookups = Lookups{holder: h}
	h.Woken = Woken{holder: h, waking: map[uint64]bool{}}
	h.Tickets = newTickets(h)
	h.Exits = Exits{holder: h}
	h.Journal = Journal{holder: h}
	// The top bit keeps the stand-in's id, by which its letters are numbered, apart from every entity's.
	id := xxhash.Sum64String(h.ID) | 1<<63
	h.StandIn = extend.Entities.NewResident(&entity.Entity{ID: id, Seed: id, Type: entity.AreaType})
	h.Configure(setting)
	return h
}

// Configure puts a setting in force. Residents keep their types until each is given to Readopt.
func (h *Holder) Configure(setting Setting) {
	h.Setting = setting
	h.StandIn.Kind = h.Rules.TypeOf(h.StandIn.Entity)
}

// Address returns the holder as others name it.
func (h *Holder) Address() *pb.Holder { return &pb.Holder{Area: h.ID, Room: h.Room} }

// TakeEffects returns the effects since the last call.
func (h *Holder) TakeEffects() Effects {
	effects := h.effects
	h.effects = Effects{}
	return effects
}

// Idle reports whether the holder has nothing to do in the coming second, unless something reaches it.
func (h *Holder) Idle() bool {
	underWay := len(h.Mail.letters) + len(h.Mail.received) + h.Parcels.Len() + len(h.Departures.waiting) + h.Tickets.Len()
	underWay += len(h.Mail.putOff) + h.Timers.putOff.Len() + len(h.Woken.here) + h.Outboxes.Len()
	return underWay == 0 && h.Journal.holdsBack() == 0 && h.Journal.unhurriedAt == 0 && !h.Timers.dueWithin(1000)
}
