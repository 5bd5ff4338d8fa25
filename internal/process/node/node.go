// Package node is one run of one service, as its logic sees it: a clock, a bus and storage that are
// given to it, with background work, endpoints and a heartbeat. Package proc makes a node on NATS.
// Simulations make theirs in memory, and run the same logic on them.
package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// finishTimeout is how long Stop lets requests under way go on.
const finishTimeout = time.Second

// Clock is the world's time. It never goes back.
type Clock interface {
	Now() time.Time
	// Uptime returns how long ago the clock was set.
	Uptime() time.Duration
}

// Node is one run of one service. Whoever makes it fills in the exported fields before the service starts.
type Node struct {
	// ID is new for every run.
	ID       string
	Service  string
	Log      *slog.Logger
	Subjects bus.Subjects
	// Bus carries requests.
	Bus      bus.Bus
	Store    *store.Store
	Clock    Clock
	Platform Platform

	// life is the context of background work. lock keeps new work from starting while it ends.
	life context.Context
	end  context.CancelFunc
	lock sync.Mutex
	work task.Group
	// handling counts the requests that endpoints are working on.
	handling atomic.Int64
	heart    heart
	storage  storageView
	waits    waitList
}

// New returns a node that lives until Stop, not until ctx ends, so that a service can finish its work first.
func New(ctx context.Context, service string) *Node {
	n := &Node{ID: service + "-" + task.NewID(ctx, 8), Service: service}
	n.life, n.end = task.WithCancel(context.WithoutCancel(ctx))
	return n
}

// Life returns a context that ends with the node.
func (n *Node) Life() context.Context { return n.life }

// NewID returns a random token that is safe in subjects and keys.
func (n *Node) NewID(length int) string { return task.NewID(n.life, length) }

// Go runs work in the background. Stop cancels its context and waits for it.
func (n *Node) Go(work func(ctx context.Context)) {
	n.lock.Lock()
	defer n.lock.Unlock()
	if n.life.Err() != nil {
		return
	}
	n.work.Go(n.life, func() error {
		work(n.life)
		return nil
	})
}

// Every runs work at an interval, in the background. Work that takes longer is followed by the next at once.
func (n *Node) Every(interval time.Duration, work func(ctx context.Context)) {
	n.Go(func(ctx context.Context) {
		due := n.Clock.Uptime() + interval
		for task.Sleep(ctx, due-n.Clock.Uptime()) == nil {
			work(ctx)
			due = max(due+interval, n.Clock.Uptime())
		}
	})
}

// Stop lets the requests under way finish, ends the background work and withdraws the heartbeat.
func (n *Node) Stop() {
	// A migration or a login that is cut short is safe, but its player would notice.
	finishing, cancel := task.WithTimeout(n.life, finishTimeout)
	defer cancel()
	for n.handling.Load() > 0 && task.Sleep(finishing, time.Millisecond) == nil {
	}
	n.lock.Lock()
	n.end()
	n.lock.Unlock()
	_ = n.work.Wait(n.life)
	n.withdrawHeartbeat()
}

type fatalError struct{ error }

// Fatal marks an error that waiting cannot cure.
func Fatal(err error) error { return fatalError{err} }

// Await repeats try until it succeeds, fails with a Fatal error, or ctx ends.
// It logs why it waits, and a different reason at most once a minute: a network error names the
// local port, so it differs on every try.
func (n *Node) Await(ctx context.Context, what string, try func() error) error {
	var backoff task.Backoff
	var logged string
	var quietUntil time.Duration
	wait := n.waits.add(what)
	defer n.waits.remove(wait)
	for {
		err := try()
		if err == nil {
			return nil
		}
		if fatal, ok := errors.AsType[fatalError](err); ok {
			return fatal.error
		}
		n.waits.explain(wait, err)
		// A wait of a moment is usual when services start together.
		if reason := err.Error(); reason != logged && backoff.AtLongest() && ctx.Err() == nil && n.Clock.Uptime() >= quietUntil {
			logged = reason
			quietUntil = n.Clock.Uptime() + time.Minute
			n.Log.Warn("waiting for "+what, "reason", reason)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}
