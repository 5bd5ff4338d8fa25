// Package dev runs a whole world in this process, for the dev command and for tests.
// Its services share nothing but NATS, as they would on separate machines.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/services/session"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// How many hosts a world runs.
const (
	DefaultHosts = 2
	MaxHosts     = 64
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 25 * time.Millisecond
	pingTimeout  = 500 * time.Millisecond
)

// Options describe a world. Game, and WorldFile or BuiltIn, are required.
type Options struct {
	Game      *game.Game
	WorldFile string
	// BuiltIn is the text of the world file to use when WorldFile is empty.
	BuiltIn []byte
	// BuiltInFolder holds the levels and scripts that BuiltIn names, if it names any.
	BuiltInFolder fs.FS
	// Force puts the file in force at the start as `world apply --force` would.
	Force bool
	// DataDir keeps the world between runs. Without it the world is temporary.
	DataDir string
	// NoSync acknowledges writes to DataDir before they are on disk.
	NoSync bool
	// NatsURL names a NATS to use instead of an embedded one.
	NatsURL string
	// Hosts is DefaultHosts if 0.
	Hosts int
	// Port is the first of the world's ports. With 0, each is any free one.
	Port int
	// Listen is the IP address of the players' ports, by default loopback.
	Listen string
	// Log may be nil.
	Log *slog.Logger
	// FromEnvironment starts each service's configuration from AREAMESH_* variables.
	FromEnvironment bool
	// Dashboard serves the dashboard beside the play page, with DashboardPassword if that is set.
	Dashboard         bool
	DashboardPassword string
	// WithoutRouter leaves migrations to a router that the caller runs.
	WithoutRouter bool
	// Hung, if set, hears on any goroutine of each host that has ended because a hook hung. That host is then started again.
	Hung func(*host.HungError)
	// Tweak, if set, has the last word on the services' own settings.
	Tweak func(*Configs)
	// NatsURLFor, if set, gives each copy of a service its way to NATS, such as a proxy.
	NatsURLFor func(service, direct string) string
}

// World is a running world.
type World struct {
	Name    string
	NatsURL string
	// LoginURL is the base of the login routes, as http://host:port.
	LoginURL string
	// BackendURL is the base of the backend's routes. BackendKeyFile holds their key, unless one was set.
	BackendURL, BackendKeyFile string
	// Gateway is the gateway's first address, as host:port.
	Gateway string
	// PagesURL is where the play page is served.
	PagesURL string
	// DashboardURL is empty without Options.Dashboard.
	DashboardURL string
	// GeneratedPassword is the dashboard's, if it is away from loopback and was given none.
	GeneratedPassword string

	// startedWith is the digest of the world file as it was at the start.
	startedWith uint64
	// keyDir is the temporary folder of BackendKeyFile, if it has one.
	keyDir     string
	stopPages  []func()
	log        *slog.Logger
	nats       *natsd.Server
	services   []*Service
	configs    Configs
	natsURLFor func(service, direct string) string
	failed     chan error
	hung       func(*host.HungError)
	closing    sync.Once
	closeErr   error
}

// Start returns once every area is online. The world then runs until Close, whatever becomes of ctx.
func Start(ctx context.Context, o Options) (*World, error) {
	// Whatever can be refused is, before the data folder is touched.
	p, err := proc.Interruptible(ctx, func() (*plan, error) { return newPlan(o) })
	if err != nil {
		return nil, err
	}
	w := &World{
		Name: p.name, NatsURL: o.NatsURL, configs: p.configs, natsURLFor: o.NatsURLFor, hung: o.Hung,
		log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), failed: make(chan error, 1),
	}
	w.warn(p.warnings)
	if w.NatsURL == "" {
		w.nats, err = natsd.Start(natsd.Options{Port: p.natsPort, DataDir: o.DataDir, NoSync: o.NoSync, Log: w.log})
		if err != nil {
			return nil, err
		}
		w.NatsURL = w.nats.URL()
		go w.passOnNATSFailure()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %v", startTimeout))
	defer cancel()
	if err := w.start(ctx, p, o.DataDir); err != nil {
		_ = w.Close()
		return nil, err
	}
	return w, nil
}

func (w *World) warn(warnings []string) {
	for _, warning := range warnings {
		w.log.Warn(warning)
	}
}

func (w *World) passOnNATSFailure() {
	for err := range w.nats.Failed() {
		select {
		case w.failed <- err:
		default:
		}
	}
}

func (w *World) start(ctx context.Context, p *plan, dataDir string) error {
	nc, err := natsbus.Connect(w.NatsURL, "areamesh dev", w.log)
	if err != nil {
		return err
	}
	defer nc.Close()
	names, err := natsstore.Worlds(ctx, nc)
	if err != nil {
		return fmt.Errorf("NATS at %s: %w", natsbus.Redact(w.NatsURL), err)
	}
	if w.nats != nil && len(names) > 0 && !slices.Contains(names, w.Name) {
		return fmt.Errorf("data folder %q holds the world %s, not %s; use that world's file or another folder", dataDir, names[0], w.Name)
	}
	if err := w.provideBackendKey(p, dataDir); err != nil {
		return err
	}
	if err := w.startServices(ctx, p); err != nil {
		return err
	}
	if err := w.servePages(p); err != nil {
		return err
	}
	return w.awaitAreas(ctx, nc)
}

// startServices goes in the reverse of the order in which Close must stop them. The hosts come
// before the balancer, so that its first placement spreads the areas over all of them.
func (w *World) startServices(ctx context.Context, p *plan) error {
	c := p.configs
	c.SceneRoom.Development = &sceneroom.Development{
		Force: p.force,
		Try: func(file *worldfile.World) (*schemas.GameTypes, error) {
			return w.try(c.Host.Game, file)
		},
	}
	w.startedWith = p.digest
	launch(w, "scene-room", &c.SceneRoom, &c.SceneRoom.Config, sceneroom.Run)
	if err := w.awaitServices(ctx); err != nil {
		return err
	}
	for range p.hosts {
		launch(w, "area-sim", &c.Host, &c.Host.Config, w.runHost)
	}
	if err := w.awaitServices(ctx); err != nil {
		return err
	}
	launch(w, "balancer", &c.Balancer, &c.Balancer.Config, balancer.Run)
	if !p.withoutRouter {
		launch(w, "migration-router", &c.Router, &c.Router.Config, migrationrouter.Run)
	}
	var backendAddress string
	c.Session.BackendReady = func(address string) { backendAddress = address }
	login := launch(w, "session", &c.Session, &c.Session.Config, session.Run)
	if p.localLogin != "" {
		c.Session.LoginListen = p.localLogin
		c.Session.BackendListen = ""
		launch(w, "session", &c.Session, &c.Session.Config, session.Run)
	}
	firstGateway := launch(w, "gateway", &c.Gateway, &c.Gateway.Config, gateway.Run)
	if err := w.awaitServices(ctx); err != nil {
		return err
	}
	scheme := "http://"
	if c.Session.TLSCert != "" {
		scheme = "https://"
	}
	w.LoginURL = scheme + login.Address
	w.BackendURL = scheme + backendAddress
	w.Gateway = firstGateway.Address
	return nil
}

func (w *World) awaitAreas(ctx context.Context, nc *nats.Conn) error {
	for {
		reason := w.checkAreas(ctx, nc)
		if reason == nil {
			return nil
		}
		select {
		case err := <-w.failed:
			return err
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), reason)
		case <-time.After(pollInterval):
		}
	}
}

func (w *World) checkAreas(ctx context.Context, nc *nats.Conn) error {
	client := console.Client{Conn: nc, World: w.Name}
	areas, err := client.Areas(ctx)
	if err != nil {
		return err
	}
	shards, err := client.Shards(ctx)
	if err != nil {
		return err
	}
	alive := map[string]bool{}
	for _, a := range append(shards, areas...) {
		if !a.Online {
			return fmt.Errorf("area %s of room %s is offline", a.Name, a.Room)
		}
		// The heartbeat of a host that was killed a moment ago still says that its areas are online.
		if !alive[a.Host] {
			if err := bus.Call(ctx, natsbus.Over(nc), bus.Subjects(w.Name).Ping(a.Host), pingTimeout, nil, nil); err != nil {
				return fmt.Errorf("the host of area %s: %w", a.Name, err)
			}
			alive[a.Host] = true
		}
	}
	return nil
}

// Failed receives the reason if a service stops by itself, or NATS can store nothing more.
func (w *World) Failed() <-chan error { return w.failed }

// Close stops the gateway first and NATS last, so that the hosts can save their areas.
// It returns the failures of any services, and may be called again.
func (w *World) Close() error {
	w.closing.Do(func() {
		for _, stop := range slices.Backward(w.stopPages) {
			stop()
		}
		for _, s := range slices.Backward(w.services) {
			w.closeErr = errors.Join(w.closeErr, s.Stop())
		}
		if w.nats != nil {
			w.nats.Close()
		}
		if w.keyDir != "" {
			_ = os.RemoveAll(w.keyDir)
		}
	})
	return w.closeErr
}
