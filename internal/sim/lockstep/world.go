// Package lockstep runs a world's rooms, the router and the vault in memory, one tick at a time.
// It stands in for NATS, the hosts, session and a gateway. It starts no goroutine and reads no
// clock, so the same calls always give the same world.
package lockstep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// openedUnixMs is tick 0 of the first room: the start of 2030.
	openedUnixMs = 1_893_456_000_000
	graceSeconds = 30
	// maxFailures bounds the failures kept until someone takes them.
	maxFailures = 100
	flatWorld   = `{"version": 1, "name": "test", "start": "main", "scenes": {"main": {"spawn_points": [[0, 0, 0]]}}}`
)

// Config describes the world to run.
type Config struct {
	Game *entity.Rules
	// World is a world file. Without one there is one flat scene.
	World []byte
	// Scene is where players start, by default the file's start. It runs as a normal scene.
	Scene string
	// Cut is 0 for the file's areas, or 1, 2 or 4 for that many, cut at x = 0 and then z = 0.
	Cut int
}

// Faults makes the world unreliable. Any of its fields may be nil.
type Faults struct {
	// Call runs before each call to a holder, and loses the call by returning an error. It may step
	// or crash the world, which is how a migration comes to take time.
	Call func(*pb.HolderCall) error
	// LoseMail is asked about each piece of mail for each area.
	LoseMail func(to string, mail *pb.Mail) bool
	// StallJournal keeps an area from writing for as long as it returns true.
	StallJournal func(area string) bool
	// HoldAppend keeps an area's entry in flight, with no answer, for as long as it returns true.
	HoldAppend func(area string) bool
}

// World is a running world. Map and Setting are the first room's, whose areas' ids are their names.
type World struct {
	Faults Faults
	Map    *pb.RoomMap
	area.Setting

	game     *entity.Rules
	cut      int
	file     *worldfile.World
	settings map[string]area.Setting
	rooms    rooms.Core
	maps     map[string]*pb.RoomMap
	retired  map[string]bool
	hosts    []*host
	players  []*Player
	router   migration.Router
	vault    vault.Vault
	tick     uint64
	failures []error
	// errands wait for the router or session; depth counts those that are under way.
	errands []func()
	depth   int

	lastID, lastMigration, lastSession, lastSeed, lastName uint64
}

// New opens the normal scenes' rooms.
func New(config Config) (*World, error) {
	first, err := compile(config.Game, config.World, config.Scene)
	if err != nil {
		return nil, err
	}
	w := &World{game: config.Game, cut: config.Cut, retired: map[string]bool{}, settings: map[string]area.Setting{}}
	w.adopt(first)
	w.Map, err = layOut(w.Scene, config.Cut)
	if err != nil {
		return nil, err
	}
	w.tick, w.maps = uint64(w.Scene.TickRate), map[string]*pb.RoomMap{w.Map.Room: w.Map}
	w.rooms = rooms.Core{Ports: ports{w}, Areas: &memstore.Bucket{}, Journal: &memstore.Log{}}
	w.vault = vault.Vault{Players: &memstore.Bucket{}, Migrations: &memstore.Bucket{}}
	w.router = migration.Router{Records: w.vault.Migrations, Holders: holders{w}, Now: w.now, NewID: func() string {
		w.lastMigration++
		return fmt.Sprintf("m%012d", w.lastMigration)
	}}
	for _, place := range w.Map.Areas {
		var seeded []*entity.Entity
		if geo.Box(place.Box).Contains(geo.Point(w.Scene.SpawnPoints[0])) {
			seeded = append(seeded, entity.NewScene(w.newID(), w.Scene.Name))
		}
		w.hosts = append(w.hosts, &host{room: w.Map, place: place, journal: [][]byte{saved.Genesis(seeded)}})
	}
	if err := w.Crash(); err != nil {
		return nil, err
	}
	return w, w.openNormalRooms()
}

func (w *World) newID() uint64 {
	w.lastID++
	return w.lastID
}

func (w *World) now() time.Time {
	return time.UnixMilli(openedUnixMs + int64(w.tick)*1000/int64(w.Scene.TickRate))
}

// Tick returns the first room's latest tick.
func (w *World) Tick() uint64 { return w.tick }

// Step runs one tick of every area, and carries out all that they ask for.
func (w *World) Step() {
	w.tick++
	for _, h := range w.hosts {
		// Each room has its own tick rate.
		for due := w.tickOf(h.room); h.Now() < due; h.Step(area.Tick(h.Now() + 1)) {
			for _, p := range w.players {
				p.transmit(h)
			}
		}
	}
	for _, h := range w.hosts {
		w.write(h)
		w.publishFeed(h)
	}
	if w.tick%uint64(w.Scene.TickRate) == 0 {
		w.errands = append(w.errands, w.sweep)
	}
	w.settle()
	for _, p := range w.players {
		p.finishLoading()
	}
}

func (w *World) fail(err error) {
	if err != nil && len(w.failures) < maxFailures {
		w.failures = append(w.failures, err)
	}
}

// TakeFailures returns the hooks that have failed since the last call.
func (w *World) TakeFailures() []error {
	failures := w.failures
	w.failures = nil
	return failures
}

// owner returns the host that has an entity's latest generation, or nil.
func (w *World) owner(id uint64) (found *host) {
	for _, h := range w.hosts {
		if e := h.Resident(id); e != nil && (found == nil || e.Generation > found.Resident(id).Generation) {
			found = h
		}
	}
	return found
}

// Find returns a snapshot of an entity and the name of its area, or nil.
func (w *World) Find(id uint64) (*entity.Entity, string) {
	if h := w.owner(id); h != nil && !h.Resident(id).Hidden() {
		return snapshot(h.Resident(id)), h.place.Name
	}
	return nil, ""
}

// OfType returns snapshots of the first room's entities of a type, in order of id.
func (w *World) OfType(name string) []*entity.Entity { return w.OfTypeIn(w.Map.Room, name) }

// OfTypeIn is OfType in any room.
func (w *World) OfTypeIn(room, name string) (found []*entity.Entity) {
	for _, h := range w.hosts {
		for e := range h.Residents {
			if h.room.Room == room && e.Type == name && !e.Hidden() && w.owner(e.ID) == h {
				found = append(found, snapshot(e))
			}
		}
	}
	slices.SortFunc(found, func(x, y *entity.Entity) int { return cmp.Compare(x.ID, y.ID) })
	return found
}

func snapshot(e *entity.Entity) *entity.Entity {
	s := *e
	s.Traits, s.Records = slices.Clone(e.Traits), slices.Clone(e.Records)
	return &s
}

// Do runs a hook on an entity, between two ticks.
func (w *World) Do(id uint64, hook entity.Hook) error {
	h := w.owner(id)
	if h == nil {
		return fmt.Errorf("there is no entity %d in any room", id)
	}
	defer w.settle()
	return h.Step(area.Do(id, hook))
}

// DoAt runs a hook of no entity in the first room's area that holds a point.
func (w *World) DoAt(at motion.Vec, hook entity.Hook) error { return w.DoIn(w.Map.Room, at, hook) }

// DoIn is DoAt in any room.
func (w *World) DoIn(room string, at motion.Vec, hook entity.Hook) error {
	if w.maps[room] == nil {
		return fmt.Errorf("there is no room %q", room)
	}
	h := w.host(geo.AreaAt(w.maps[room], at).GetId())
	if h == nil {
		return fmt.Errorf("%v is outside every area", at)
	}
	w.lastSeed++
	h.Step(area.DoAtArea(w.lastSeed, hook))
	w.settle()
	return nil
}
