// Package gametest runs a game's rules in a unit test: the real areas, rooms, migrations and vault, with
// no network and on a clock that moves only when the test steps it. The same test always gives the
// same world, and can be run on one area or on several to show that borders make no difference.
//
// A hook that fails or panics fails the test, unless the test takes it with [World.Failures].
package gametest

import (
	"io/fs"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/lockstep"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// patienceSeconds is how much of the world's time any wait may take.
const patienceSeconds = 60

// T is the part of [testing.TB] that a world needs.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Options describes the world to run. The zero value is one flat area, 1 km across.
type Options struct {
	// World is the text of a world file. Without Files its scripts must be inline, and it can have no level.
	World []byte
	// Files holds the scripts and levels that the world file names, as [os.DirFS] of its folder or an [embed.FS] does.
	// If World is empty, the world file is world.yaml in Files. Apply and Deploy read these files again.
	Files fs.FS
	// Scene is where players start, by default the file's start. It runs as a normal scene.
	Scene string
	// Cut replaces that scene's areas: 1 gives "whole"; 2, cut at x = 0, "west" and "east"; 4, cut at
	// z = 0 as well, "southwest", "northwest", "southeast" and "northeast". North is +z.
	Cut int
	// SlowDelivery makes a durable message, a call or an answer take a tick from one area or shard to the next. Otherwise a whole
	// chain of calls may run in one tick, and a test cannot put a crash, a logout or a rival in the middle of it.
	SlowDelivery bool
}

// World is a running world. It is not safe for concurrent use.
type World struct {
	t        T
	lockstep *lockstep.World
	// commands counts the idempotency keys that the world has made.
	commands int
}

// New starts a world of the game, which ends with the test.
func New(t T, g *game.Game, options Options) *World {
	t.Helper()
	if len(options.World) == 0 && options.Files != nil {
		text, err := fs.ReadFile(options.Files, "world.yaml")
		if err != nil {
			t.Fatalf("gametest: %v", err)
		}
		options.World = text
	}
	running, err := lockstep.New(lockstep.Config{
		Game: entity.RulesOf(g), World: options.World, Folder: options.Files, Scene: options.Scene, Cut: options.Cut, SlowDelivery: options.SlowDelivery,
	})
	w := &World{t: t, lockstep: running}
	w.must(err)
	t.Cleanup(func() {
		running.Close()
		for _, err := range w.Failures() {
			t.Errorf("gametest: %v", err)
		}
	})
	return w
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("gametest: %v", err)
	}
}

// Tick returns the first room's latest tick.
func (w *World) Tick() uint64 { return w.lockstep.Tick() }

// Step runs a number of ticks.
func (w *World) Step(ticks int) {
	for range ticks {
		w.lockstep.Step()
	}
}

// Run runs for a length of the world's time, rounded up to a tick.
func (w *World) Run(d time.Duration) {
	w.Step(int((d*time.Duration(w.lockstep.Scene.TickRate) + time.Second - 1) / time.Second))
}

// Until steps until a condition holds, and fails the test if that takes 60 s of the world's time.
func (w *World) Until(done func() bool) {
	w.t.Helper()
	w.until("the condition did not come true", done)
}

func (w *World) until(otherwise string, done func() bool) {
	w.t.Helper()
	for left := patienceSeconds * w.lockstep.Scene.TickRate; !done(); left-- {
		if left == 0 {
			w.t.Fatalf("gametest: %s within %d s", otherwise, patienceSeconds)
		}
		w.lockstep.Step()
	}
}

func view(e *entity.Entity) game.Entity { return game.Entity(entity.ViewOf(e)) }

// Entity returns a snapshot of an entity, if it is in any room.
func (w *World) Entity(id game.ID) (game.Entity, bool) {
	e, _ := w.lockstep.Find(uint64(id))
	return view(e), e != nil
}

// Entities returns snapshots of the first room's entities of a type, in order of id.
func (w *World) Entities(typeName string) []game.Entity {
	return w.EntitiesIn(w.lockstep.Scene.Name, typeName)
}

// EntitiesIn is Entities in any room.
func (w *World) EntitiesIn(room, typeName string) (found []game.Entity) {
	for _, e := range w.lockstep.OfTypeIn(room, typeName) {
		found = append(found, view(e))
	}
	return found
}

// AreaOf returns the name of the area that owns an entity, or "". An entity changes hands once it
// is 4 m past a border.
func (w *World) AreaOf(id game.ID) string {
	_, area := w.lockstep.Find(uint64(id))
	return area
}

// Do runs a function as a hook of an entity. It takes no time.
func (w *World) Do(id game.ID, hook func(*game.Context)) {
	w.t.Helper()
	w.must(w.lockstep.Do(uint64(id), func(turn *entity.Turn) error {
		hook((*game.Context)(turn))
		return nil
	}))
}

// Spawn makes an entity at a point of the first room. It takes no time; as with any change,
// other areas see it within a quarter of a second.
func (w *World) Spawn(typeName string, at motion.Vec, options ...game.SpawnOption) game.ID {
	w.t.Helper()
	return w.SpawnIn(w.lockstep.Scene.Name, typeName, at, options...)
}

// SpawnIn is Spawn in any room.
func (w *World) SpawnIn(room, typeName string, at motion.Vec, options ...game.SpawnOption) (id game.ID) {
	w.t.Helper()
	if w.lockstep.Rules.Types[typeName] == nil {
		w.t.Fatalf("gametest: the game has no type %q", typeName)
	}
	w.must(w.lockstep.DoIn(room, at, func(turn *entity.Turn) error {
		c := (*game.Context)(turn)
		id = c.Spawn(c.Lookup(typeName), at, options...)
		return nil
	}))
	return id
}

// Crash restores every area and shard from its journal, as if all hosts had died. Players stay connected.
// Up to a second of motion and volatile traits is lost, with any messages that are not durable.
func (w *World) Crash() {
	w.t.Helper()
	w.must(w.lockstep.Crash())
}

// Apply puts another world file in force, or returns why it cannot. Like `world apply`, it refuses
// one that would remove or displace what players own or have changed, with the code "needs_force".
func (w *World) Apply(worldFile []byte) error { return w.lockstep.Apply(worldFile, false) }

// ForceApply is Apply as `world apply --force` does it.
func (w *World) ForceApply(worldFile []byte) error { return w.lockstep.Apply(worldFile, true) }

// Deploy restarts every area on another build of the game and its world file, which may be nil
// as in [Options], to show what becomes of stored entities.
func (w *World) Deploy(g *game.Game, worldFile []byte) {
	w.t.Helper()
	w.must(w.lockstep.Deploy(entity.RulesOf(g), worldFile))
}

// Failures takes the errors and panics of hooks since the last call.
func (w *World) Failures() []error { return w.lockstep.TakeFailures() }
