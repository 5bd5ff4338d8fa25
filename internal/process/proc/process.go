package proc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/areamesh/areamesh/internal/base/gcpace"
	"github.com/areamesh/areamesh/internal/base/logrepeat"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Version is the release, as service discovery reports it.
const Version = "0.2.0-dev"

// Process is a node that is a real process, on NATS.
type Process struct {
	*node.Node
	// Conn carries the node's bus and storage.
	Conn *nats.Conn
	// Streams is the node's store, with what only JetStream can do.
	Streams   *natsstore.Store
	Telemetry *telemetry.Telemetry

	config Config
	clock  clock
	// closers are called by Close, last first.
	closers   []func()
	endpoints micro.Service
	vitals    vitals
	storage   storageWatch
	sources   storageSources
	drops     natsbus.Drops
}

// Opener binds to a world's store, or creates it.
type Opener func(ctx context.Context, nc *nats.Conn, world string) (*natsstore.Store, error)

// Start waits for NATS and for the world's store. The process then lives until Close, not until
// ctx ends, so that a service can finish its work first.
func Start(ctx context.Context, service string, config Config, open Opener) (_ *Process, err error) {
	gcpace.Start()
	if err := config.Validate(); err != nil {
		return nil, err
	}
	log, closeLog, err := config.OpenLog()
	if err != nil {
		return nil, err
	}
	log, flushLog := logrepeat.Wrap(log)
	p := &Process{Node: node.New(ctx, service), config: config, closers: []func(){closeLog, flushLog}}
	p.Platform = &platform{process: p}
	// Until the world's time is known, the clock only measures waits.
	p.clock.started = time.Now()
	p.Clock = &p.clock
	p.Log = log.With("process", p.ID)
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if err := p.startTelemetry(ctx); err != nil {
		return nil, err
	}
	p.Go(p.logSilentWaits)
	p.Conn, err = p.dial(ctx, "control")
	if err != nil {
		return nil, err
	}
	p.Bus = natsbus.Over(p.Conn)
	if err := p.followDisks(); err != nil {
		return nil, err
	}
	if err := p.Await(ctx, "the world", func() error { return markFatal(p.openStore(ctx, open)) }); err != nil {
		return nil, err
	}
	if err := p.Await(ctx, "the world's clock", func() error { return p.setClock(ctx) }); err != nil {
		return nil, err
	}
	p.endpoints, err = micro.AddService(p.Conn, micro.Config{
		Name: service, Version: Version, Metadata: map[string]string{"world": string(p.Subjects), "process": p.ID},
	})
	if err != nil {
		return nil, err
	}
	p.countMessages(p.Conn)
	p.countDrops()
	p.watchStorage(ctx)
	p.Every(clockCheckInterval, p.catchUpWithPeer)
	return p, p.shareClock()
}

// Connect waits for another connection, which Close closes. Bulk traffic gets its own, so that
// it cannot hold up requests and storage.
func (p *Process) Connect(ctx context.Context, purpose string, options ...nats.Option) (*nats.Conn, error) {
	nc, err := p.dial(ctx, purpose, options...)
	if err == nil {
		p.countMessages(nc)
	}
	return nc, err
}

func (p *Process) dial(ctx context.Context, purpose string, options ...nats.Option) (nc *nats.Conn, err error) {
	err = p.Await(ctx, "NATS", func() error {
		nc, err = p.config.Dial(p.config.NatsURL, p.ID+" "+purpose, p.Log, options...)
		if errors.Is(err, natsbus.ErrAccess) {
			return node.Fatal(err)
		}
		return err
	})
	if err == nil {
		p.closers = append(p.closers, nc.Close)
		p.watchConnection(nc)
		p.drops.Watch(nc)
	}
	return nc, err
}

func (p *Process) openStore(ctx context.Context, open Opener) (err error) {
	name := p.config.WorldName
	if name == "" {
		name, err = natsstore.OnlyWorld(ctx, p.Conn)
		if err != nil {
			return err
		}
	}
	p.Subjects = bus.Subjects(name)
	p.Streams, err = open(ctx, p.Conn, name)
	if err != nil {
		return err
	}
	if err := requireFormat(p.Streams); err != nil {
		return err
	}
	if err := p.Streams.CheckSettings(); err != nil {
		return fmt.Errorf("%w; scene-room puts that right when it starts", err)
	}
	p.Store = &p.Streams.Store
	guard, err := p.Streams.Guard(ctx)
	p.sources.guard.Store(guard)
	return err
}

// markFatal picks out the failures to open a store that waiting cannot cure.
func markFatal(err error) error {
	_, several := errors.AsType[natsstore.SeveralWorldsError](err)
	if several || errors.Is(err, store.ErrNewerFormat) || errors.Is(err, natsstore.ErrOldServer) {
		return node.Fatal(err)
	}
	return err
}

// Ready starts the heartbeat, and reports readiness. A service calls it once its endpoints are in place.
func (p *Process) Ready(ctx context.Context, address string) error {
	if err := p.StartHeartbeat(ctx, address); err != nil {
		return err
	}
	p.vitals.ready.Store(true)
	p.Log.Info("ready", "world", string(p.Subjects), "address", address)
	if p.config.Ready != nil {
		p.config.Ready(p.ID, address)
	}
	return nil
}

// Close stops the endpoints and background work, withdraws the heartbeat and disconnects.
func (p *Process) Close() {
	p.vitals.closing.Store(true)
	if p.endpoints != nil {
		_ = p.endpoints.Stop()
		_ = p.Conn.FlushTimeout(250 * time.Millisecond)
	}
	p.Stop()
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
}

// requireFormat makes a service wait until the world has been upgraded.
func requireFormat(s *natsstore.Store) error {
	if lowest, _ := s.Formats(); lowest < store.Format {
		return fmt.Errorf("the world has format %d, and this release needs format %d: stop every process of release 0.1, "+
			"then start this release's scene-room, which upgrades the world", lowest, store.Format)
	}
	return nil
}
