package proc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Version is the release, as service discovery reports it.
const Version = "0.2.0-dev"

// finishTimeout is how long Close lets requests under way go on.
const finishTimeout = time.Second

// Process is one run of one service.
type Process struct {
	// ID is new for every run.
	ID       string
	Service  string
	Log      *slog.Logger
	Subjects bus.Subjects
	// Conn carries requests and storage.
	Conn      *nats.Conn
	Store     *natsstore.Store
	Clock     *Clock
	Telemetry *telemetry.Telemetry

	config    Config
	ctx       context.Context
	stop      context.CancelFunc
	work      sync.WaitGroup
	closers   []func()
	endpoints micro.Service
	// handling counts the requests that endpoints are working on.
	handling atomic.Int64
	vitals   vitals
	storage  storageWatch
	heart
}

// Opener binds to a world's store, or creates it.
type Opener func(ctx context.Context, nc *nats.Conn, world string) (*natsstore.Store, error)

// NewID returns a random token that is safe in subjects and keys.
func NewID(length int) string { return strings.ToLower(rand.Text()[:length]) }

// Start waits for NATS and for the world's store. The process then lives until Close, not until
// ctx ends, so that a service can finish its work first.
func Start(ctx context.Context, service string, config Config, open Opener) (_ *Process, err error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	log, closeLog, err := config.OpenLog()
	if err != nil {
		return nil, err
	}
	p := &Process{ID: service + "-" + NewID(8), Service: service, config: config, closers: []func(){closeLog}}
	p.Log = log.With("process", p.ID)
	p.ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if err = p.startTelemetry(ctx); err != nil {
		return nil, err
	}
	if p.Conn, err = p.Connect(ctx, "control"); err != nil {
		return nil, err
	}
	if err = p.Await(ctx, "the world", func() error { return p.openStore(ctx, open) }); err != nil {
		return nil, err
	}
	if err = p.Await(ctx, "the world's clock", func() error { return p.setClock(ctx) }); err != nil {
		return nil, err
	}
	p.endpoints, err = micro.AddService(p.Conn, micro.Config{
		Name: service, Version: Version, Metadata: map[string]string{"world": string(p.Subjects), "process": p.ID},
	})
	if err != nil {
		return nil, err
	}
	p.watchStorage(ctx)
	return p, p.shareClock()
}

// Connect waits for another connection, which Close closes. Bulk traffic gets its own, so that
// it cannot hold up requests and storage.
func (p *Process) Connect(ctx context.Context, purpose string) (nc *nats.Conn, err error) {
	err = p.Await(ctx, "NATS", func() error {
		nc, err = p.config.Dial(p.config.NatsURL, p.ID+" "+purpose, p.Log)
		if errors.Is(err, bus.ErrAccess) {
			return Fatal(err)
		}
		return err
	})
	if err == nil {
		p.closers = append(p.closers, nc.Close)
		p.watchConnection(nc)
		p.countMessages(nc)
	}
	return nc, err
}

func (p *Process) openStore(ctx context.Context, open Opener) (err error) {
	name := p.config.WorldName
	if name == "" {
		names, err := natsstore.Worlds(ctx, p.Conn)
		switch {
		case err != nil:
			return err
		case len(names) == 0:
			return errors.New("NATS holds no world yet; scene-room creates it")
		case len(names) > 1:
			return Fatal(fmt.Errorf("NATS holds the worlds %s; choose one with AREAMESH_WORLD_NAME", strings.Join(names, ", ")))
		}
		name = names[0]
	}
	p.Subjects = bus.Subjects(name)
	p.Store, err = open(ctx, p.Conn, name)
	if errors.Is(err, store.ErrNewerFormat) {
		return Fatal(err)
	}
	if err != nil {
		return err
	}
	if err := requireFormat(p.Store); err != nil {
		return err
	}
	p.storage.guard, err = p.Store.Guard(ctx)
	return err
}

type fatalError struct{ error }

// Fatal marks an error that waiting cannot cure.
func Fatal(err error) error { return fatalError{err} }

// Await repeats try until it succeeds, fails with a Fatal error, or ctx ends.
// It logs why it waits, and a different reason at most once a minute: a network error names the
// local port, so it differs on every try.
func (p *Process) Await(ctx context.Context, what string, try func() error) error {
	logged, quietUntil := "", time.Time{}
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		if fatal, ok := errors.AsType[fatalError](err); ok {
			return fatal.error
		}
		// A wait of a moment is usual when services start together.
		if reason := err.Error(); reason != logged && pause >= 250*time.Millisecond && ctx.Err() == nil && time.Now().After(quietUntil) {
			logged, quietUntil = reason, time.Now().Add(time.Minute)
			p.Log.Warn("waiting for "+what, "reason", reason)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Go runs work in the background. Close cancels its context and waits for it.
func (p *Process) Go(work func(ctx context.Context)) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.ctx.Err() == nil {
		p.work.Go(func() { work(p.ctx) })
	}
}

// Every runs work at an interval, in the background.
func (p *Process) Every(interval time.Duration, work func(ctx context.Context)) {
	p.Go(func(ctx context.Context) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				work(ctx)
			}
		}
	})
}

// Close stops the endpoints and background work, withdraws the heartbeat and disconnects.
func (p *Process) Close() {
	p.vitals.closing.Store(true)
	if p.endpoints != nil {
		_ = p.endpoints.Stop()
		_ = p.Conn.FlushTimeout(finishTimeout / 4)
	}
	// A migration or a login that is cut short is safe, but its player would notice.
	for began := time.Now(); p.handling.Load() > 0 && time.Since(began) < finishTimeout; {
		time.Sleep(time.Millisecond)
	}
	p.lock.Lock()
	p.stop()
	p.lock.Unlock()
	p.work.Wait()
	p.withdraw()
	for i := len(p.closers) - 1; i >= 0; i-- {
		p.closers[i]()
	}
}
