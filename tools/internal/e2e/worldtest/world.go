// Package worldtest runs a whole world for a test, over real NATS and UDP on loopback.
// Whatever takes no error fails the test instead, and so belongs on the test's goroutine.
package worldtest

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const (
	// patience is long enough for a loaded machine. Only a failing test waits it out.
	patience     = time.Minute
	pollInterval = 10 * time.Millisecond
)

// Options describe a test's world.
type Options struct {
	// File is the text of the world file.
	File string
	Game *game.Game
	// Grace replaces the 30 s that a silent player is waited for.
	Grace time.Duration
	// Gated replaces the router service with one that Hold can stop. It keeps no counters.
	Gated bool
	// NatsURL names a NATS to use instead of an embedded one.
	NatsURL string
	// Hosts is 2 if 0.
	Hosts int
	// Proxied names a service whose copies each reach NATS through a Proxy.
	Proxied string
	Tweak   func(*dev.Configs)
	// Log takes the services' lines from the level info up. Without it, warnings and errors go to the test's output.
	Log io.Writer
}

// World is a running world, which ends with its test.
type World struct {
	*dev.World
	Console console.Client

	t       testing.TB
	store   *natsstore.Store
	router  *gatedRouter
	proxies *proxies
}

// Start returns once every area is online.
func Start(t testing.TB, o Options) *World {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if o.Log != nil {
		log = slog.New(slog.NewTextHandler(o.Log, nil))
	}
	proxies := &proxies{t: t, service: o.Proxied}
	t.Cleanup(proxies.close)
	running, err := dev.Start(t.Context(), dev.Options{
		Game: o.Game, BuiltIn: []byte(o.File), Log: log, WithoutRouter: o.Gated, Hosts: o.Hosts, NatsURLFor: proxies.urlFor,
		NatsURL: o.NatsURL,
		Tweak: func(c *dev.Configs) {
			if o.Grace != 0 {
				c.Host.Grace, c.Session.Grace = o.Grace, o.Grace
			}
			if o.Tweak != nil {
				o.Tweak(c)
			}
		},
	})
	if err != nil {
		t.Fatalf("starting the world: %v", err)
	}
	t.Cleanup(func() {
		for _, p := range proxies.all {
			p.Delay(0)
		}
		if err := running.Close(); err != nil {
			t.Errorf("stopping the world: %v", err)
		}
	})
	nc, err := natsbus.Connect(running.NatsURL, "test", log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	w := &World{World: running, Console: console.Client{Conn: nc, World: running.Name}, t: t, proxies: proxies}
	w.store, err = natsstore.Open(t.Context(), nc, w.Name)
	if err != nil {
		t.Fatal(err)
	}
	if o.Gated {
		w.router = startRouter(w)
	}
	return w
}

// Launch starts another copy of a service.
func (w *World) Launch(name string, tweak func(*dev.Configs)) *dev.Service {
	w.t.Helper()
	s, err := w.Add(w.t.Context(), name, tweak)
	if err != nil {
		w.t.Fatalf("starting another %s: %v", name, err)
	}
	return s
}

// Await repeats check until it returns nil. If it never does, its last error fails the test.
func (w *World) Await(check func() error) {
	w.t.Helper()
	for began := time.Now(); ; time.Sleep(pollInterval) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > patience {
			w.t.Fatalf("after %v: %v", patience, err)
		}
	}
}

// Unless returns the described error unless ok, for a check given to Await.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Receive waits for a channel to give a value or be closed.
func Receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("waited %v for %s", patience, what)
	}
	return value
}

// Area returns what the console says of the area with that name.
func (w *World) Area(name string) *schemas.AreaInfo {
	w.t.Helper()
	areas, err := w.Console.Areas(w.t.Context())
	i := slices.IndexFunc(areas, func(a *schemas.AreaInfo) bool { return a.Name == name })
	if i < 0 {
		w.t.Fatalf("the console lists no area %q (error: %v)", name, err)
	}
	return areas[i]
}

// Players returns the players who are in an area, by id.
func (w *World) Players() map[string]*schemas.PlayerInfo {
	w.t.Helper()
	list, err := w.Console.Players(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	players := map[string]*schemas.PlayerInfo{}
	for _, p := range list {
		players[p.Id] = p
	}
	return players
}

// Counter returns one of the world's counters, as of the latest heartbeats.
func (w *World) Counter(name string) uint64 {
	w.t.Helper()
	status, err := w.Console.Status(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	return status.Counters[name]
}

// Audit waits until no migration is pending, and requires that many entities, each exactly once,
// beside the scene entity of the world's one room.
func (w *World) Audit(entities int) {
	w.t.Helper()
	entities++
	w.Await(func() error {
		result, err := audit.Run(w.t.Context(), &w.store.Store)
		if err != nil {
			return err
		}
		if err := result.Err(); err != nil {
			w.t.Fatalf("%v: %+v", err, result)
		}
		return Unless(result.Entities == entities && result.Pending == 0 && result.Unchecked == 0,
			"the audit gives %+v, want %d entities at rest", result, entities)
	})
}
