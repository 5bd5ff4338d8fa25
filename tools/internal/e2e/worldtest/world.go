// Package worldtest is the harness of the tests that run whole worlds, over real NATS and UDP on loopback.
// Start runs one in the test's process, and StartProcesses runs one as separate processes.
// Whatever takes no error fails the test instead, and so belongs on the test's goroutine.
package worldtest

import (
	"io"
	"io/fs"
	"log/slog"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// Options describe a test's world.
type Options struct {
	// File is the text of the world file.
	File string
	// Folder holds the levels that it names.
	Folder fs.FS
	Game   *game.Game
	// Grace replaces the 30 s that a silent player is waited for.
	Grace time.Duration
	// Gated replaces the router service with one that Hold can stop.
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
	driver.Driver

	gates   *gate.Set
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
		Game: o.Game, BuiltIn: []byte(o.File), BuiltInFolder: o.Folder, Log: log, WithoutRouter: o.Gated, Hosts: o.Hosts, NatsURLFor: proxies.urlFor,
		NatsURL: o.NatsURL,
		Tweak: func(c *dev.Configs) {
			if o.Grace != 0 {
				c.Host.Grace = o.Grace
				c.Session.Grace = o.Grace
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
	w := &World{World: running, proxies: proxies}
	w.Operator = driver.NewOperator(t.Context(), t)
	w.Console = console.Client{Conn: nc, World: running.Name}
	stored, err := natsstore.Open(t.Context(), nc, w.Name)
	Check(t, err)
	w.Store = &stored.Store
	w.Equip = func(options client.Options) client.Options {
		options.URL = w.LoginURL
		return options
	}
	if o.Gated {
		w.startGatedRouter()
	}
	return w
}

// Launch starts another copy of a service.
func (w *World) Launch(name string, tweak func(*dev.Configs)) *dev.Service {
	w.T.Helper()
	s, err := w.Add(w.T.Context(), name, tweak)
	if err != nil {
		w.T.Fatalf("starting another %s: %v", name, err)
	}
	return s
}
