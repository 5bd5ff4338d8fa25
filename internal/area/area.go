// Package area simulates one area as a pure state machine. Ticks, inputs and calls go in; the feed,
// updates for gateways, journal entries and other effects come out. It owns no socket, clock or
// goroutine, and its results never depend on map order.
package area

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/feed"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/motion"
)

// MaxEntities bounds the entities of one area, those on their way in included.
const MaxEntities = 100_000

// Config is what an area needs besides its journal.
type Config struct {
	ID    string
	Epoch uint64
	// Map must hold the area.
	Map   *pb.RoomMap
	Scene *world.Scene
	Rules *entity.Rules
	// Geometry may be shared between the areas of a scene.
	Geometry *motion.Geometry
	// GraceSeconds is how long a silent player's entity waits for a resume.
	GraceSeconds float64
	// NewID returns an id that no entity ever had, or 0 if it has none just now.
	NewID func() uint64
}

// Area is the state of one area under one epoch.
type Area struct {
	Config
	box        motion.Box
	maxPlayers int
	tick       uint64
	random     *rand.Rand
	seed       *rand.PCG
	turn       *entity.Turn

	residents map[uint64]*resident
	// players is sorted by id.
	players []*resident
	// newborn and doomed wait for the running hook to end.
	newborn []*entity.Entity
	doomed  []uint64
	balance int64

	holder
	ledger
	border
	outbox
	effects Effects
}

// resident is an entity that the area owns.
type resident struct {
	*entity.Entity
	kind    *entity.Type
	listing *feed.Listing
	// frozen is set while the entity is in escrow. Nothing may change it then.
	frozen bool
	gone   bool
	link   *playerLink
	// encoded caches Encode, so that a checkpoint of idle entities is a copy.
	encoded []byte
	unsaved entity.Change
	crossing
}

// Effects is what the area's host must do for it.
type Effects struct {
	// Answers are ready to send: the journal has acknowledged them.
	Answers []Answer
	// Moves go to a router; the outcome comes back through MoveDone.
	Moves []*pb.Migration
	// Overdue names migrations to decide by force; the record comes back through Settle.
	Overdue []string
	// Silent lists players whose grace has run out.
	Silent   []*pb.Presence
	Failures []Failure
}

// Failure is a hook that failed or panicked.
type Failure struct {
	Entity uint64
	Type   string
	Hook   string
	Err    error
}

func newArea(config Config) *Area {
	a := &Area{Config: config, residents: map[uint64]*resident{}, seed: rand.NewPCG(0, 0)}
	a.random = rand.New(a.seed)
	a.turn = entity.NewTurn(hookWorld{a})
	a.feed = feed.NewPublisher(config.ID, config.Epoch, config.Scene.TickRate)
	a.SetMap(config.Map)
	return a
}

// SetMap tells the area how its room is cut now.
func (a *Area) SetMap(room *pb.RoomMap) {
	a.Map = room
	if own := geo.AreaByID(room, a.ID); own != nil {
		a.box, a.maxPlayers = geo.Box(own.Box), int(own.MaxPlayers)
	}
}

// TakeEffects returns the effects since the last call.
func (a *Area) TakeEffects() Effects {
	effects := a.effects
	a.effects = Effects{}
	return effects
}

// Now returns the latest tick.
func (a *Area) Now() uint64 { return a.tick }

// Population counts the area's players, and all its entities.
func (a *Area) Population() (players, entities int) { return len(a.players), len(a.residents) }

// Tick runs one step and sets the clock to tick. Ticks that were skipped are not made up for.
func (a *Area) Tick(tick uint64) {
	if tick <= a.tick {
		return
	}
	previous := a.tick
	if a.tick = tick; tick-previous > a.ticks(deafSeconds) {
		a.forgiveSilence()
	}
	a.seed.Seed(xxhash.Sum64String(a.ID), tick)
	// Hooks cannot add or remove players, so the list holds still.
	for _, p := range a.players {
		if !p.frozen {
			a.applyInputs(p)
			a.applyRequests(p)
		}
	}
	a.requestCrossings()
	if period := a.ticks(0.25); tick/period != previous/period {
		a.findOverdue()
		a.findSilent()
	}
	if period := uint64(a.Scene.TickRate / a.Scene.SendRate); tick/period != previous/period {
		a.sendDue = true
	}
}

// ticks converts seconds to at least one tick.
func (a *Area) ticks(seconds float64) uint64 {
	return max(1, uint64(seconds*float64(a.Scene.TickRate)))
}

func (a *Area) add(e *entity.Entity) *resident {
	r := &resident{Entity: e, kind: a.Rules.Adopt(e)}
	r.listing = a.feed.Add(e)
	a.residents[e.ID] = r
	if e.Player != nil {
		r.link = &playerLink{heard: a.tick, applied: a.tick}
		// Another host's clock may have been ahead.
		e.Player.SpentTick = min(e.Player.SpentTick, a.tick)
		a.players = insertByID(a.players, r)
	}
	return r
}

func (a *Area) drop(r *resident, departed bool) {
	r.gone = true
	delete(a.residents, r.ID)
	a.feed.Remove(r.listing, departed)
	a.removed, a.urgent = append(a.removed, r.ID), true
	if r.Player != nil {
		a.players = deleteByID(a.players, r)
	}
}

// changed passes a change on to the feed, the journal and the border check.
func (a *Area) changed(r *resident, change entity.Change) {
	if change&entity.ChangedMotion != 0 {
		a.checkBorder(r)
	}
	a.feed.Touch(r.listing)
	a.noteUnsaved(r, change)
}

func indexByID(list []*resident, id uint64) (int, bool) {
	return slices.BinarySearchFunc(list, id, func(r *resident, id uint64) int { return cmp.Compare(r.ID, id) })
}

func insertByID(list []*resident, r *resident) []*resident {
	i, _ := indexByID(list, r.ID)
	return slices.Insert(list, i, r)
}

func deleteByID(list []*resident, r *resident) []*resident {
	if i, ok := indexByID(list, r.ID); ok {
		return slices.Delete(list, i, i+1)
	}
	return list
}
