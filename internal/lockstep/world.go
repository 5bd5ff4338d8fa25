// Package lockstep runs one room's areas, the router and the vault in memory, one tick at a time.
// It stands in for NATS, the hosts, session and a gateway. It starts no goroutine and reads no
// clock, so the same calls always give the same world.
package lockstep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/area"
	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/memstore"
	"github.com/areamesh/areamesh/internal/migration"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/stage"
	"github.com/areamesh/areamesh/internal/vault"
	"github.com/areamesh/areamesh/internal/world"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// openedUnixMs is tick 0 of every room: the start of 2030.
	openedUnixMs = 1_893_456_000_000
	graceSeconds = 30
	// maxFailures bounds the failures kept until someone takes them.
	maxFailures = 100
	flatWorld   = `{"version": 1, "name": "test", "start": "main", "scenes": {"main": {"spawn_points": [[0, 0, 0]]}}}`
)

// Config describes the room to run.
type Config struct {
	Game *entity.Rules
	// World is a world file. Without one there is one flat scene.
	World []byte
	// Scene defaults to the file's start.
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
}

// World is a running room. Its areas' ids are their names.
type World struct {
	Faults Faults
	Map    *pb.RoomMap
	area.Setting

	game     *entity.Rules
	hosts    []*host
	players  []*Player
	router   migration.Router
	vault    vault.Vault
	tick     uint64
	failures []error
	// errands wait for the router or session; depth counts those that are under way.
	errands []func()
	depth   int

	lastID, lastMigration, lastSession, lastSeed uint64
}

// New opens the room.
func New(config Config) (*World, error) {
	w := &World{game: config.Game}
	var err error
	if w.Setting, err = w.load(config.World, config.Scene); err != nil {
		return nil, err
	}
	if w.Map, err = layOut(w.Scene, config.Cut); err != nil {
		return nil, err
	}
	w.tick = uint64(w.Scene.TickRate)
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
		w.hosts = append(w.hosts, &host{place: place, journal: [][]byte{area.Genesis(seeded)}})
	}
	return w, w.Crash()
}

func (w *World) load(file []byte, sceneName string) (area.Setting, error) {
	if len(file) == 0 {
		file = []byte(flatWorld)
	}
	parsed, err := world.Parse("world.yaml", file)
	if err != nil {
		return area.Setting{}, err
	}
	scene := parsed.Scenes[cmp.Or(sceneName, parsed.Start)]
	if scene == nil {
		return area.Setting{}, fmt.Errorf("the world file has no scene %q", sceneName)
	}
	rules, err := stage.Rules(w.game, parsed)
	return area.Setting{Scene: scene, Rules: rules, Geometry: geo.Geometry(geo.SceneGeometry(scene))}, err
}

// Apply puts another world file in force. The areas keep their boxes.
func (w *World) Apply(file []byte) error {
	setting, err := w.load(file, w.Scene.Name)
	if err != nil {
		return err
	}
	if setting.Scene.TickRate != w.Scene.TickRate || setting.Geometry.Bounds != w.Geometry.Bounds {
		return fmt.Errorf("the tick rate and bounds of scene %s cannot change while it runs", w.Scene.Name)
	}
	w.Setting = setting
	for _, h := range w.hosts {
		h.Change(setting)
	}
	w.settle()
	return nil
}

// Deploy restarts every area on another build of the game.
func (w *World) Deploy(game *entity.Rules, file []byte) (err error) {
	w.game = game
	if w.Setting, err = w.load(file, w.Scene.Name); err != nil {
		return err
	}
	return w.Crash()
}

func (w *World) newID() uint64 {
	w.lastID++
	return w.lastID
}

func (w *World) now() time.Time {
	return time.UnixMilli(openedUnixMs + int64(w.tick)*1000/int64(w.Scene.TickRate))
}

// Tick returns the room's latest tick.
func (w *World) Tick() uint64 { return w.tick }

// Step runs one tick of every area, and carries out all that they ask for.
func (w *World) Step() {
	w.tick++
	for _, p := range w.players {
		p.transmit()
	}
	for _, h := range w.hosts {
		h.Tick(w.tick)
	}
	for _, h := range w.hosts {
		w.write(h)
		w.publishFeed(h)
	}
	if w.tick%uint64(w.Scene.TickRate) == 0 {
		w.errands = append(w.errands, w.sweep)
	}
	w.settle()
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
		return snapshot(h.Resident(id)), h.ID
	}
	return nil, ""
}

// OfType returns snapshots of the entities of a type, in order of id.
func (w *World) OfType(name string) (found []*entity.Entity) {
	for _, h := range w.hosts {
		for e := range h.Residents {
			if e.Type == name && !e.Hidden() && w.owner(e.ID) == h {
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
		return fmt.Errorf("there is no entity %d in the room", id)
	}
	defer w.settle()
	return h.Do(id, hook)
}

// DoAt runs a hook of no entity in the area that holds a point.
func (w *World) DoAt(at motion.Vec, hook entity.Hook) error {
	h := w.host(geo.AreaAt(w.Map, at).GetId())
	if h == nil {
		return fmt.Errorf("%v is outside every area", at)
	}
	w.lastSeed++
	h.DoAtDesk(w.lastSeed, hook)
	w.settle()
	return nil
}
