package task

import (
	"cmp"
	"context"
	"sync"
)

// Group runs jobs side by side, and keeps the first error. The zero value is ready to use.
type Group struct {
	// Limit, if not 0, is how many jobs may run at once.
	Limit int

	lock     sync.Mutex
	running  int
	err      error
	finished Signal
}

// Go starts a job, having waited until fewer than Limit are running.
func (g *Group) Go(ctx context.Context, job func() error) {
	_ = g.finished.Until(context.WithoutCancel(ctx), g.takePlace)
	Go(ctx, func() {
		var err error
		defer func() { g.finish(err) }()
		err = job()
	})
}

func (g *Group) takePlace() bool {
	g.lock.Lock()
	defer g.lock.Unlock()
	if g.Limit != 0 && g.running >= g.Limit {
		return false
	}
	g.running++
	return true
}

func (g *Group) finish(err error) {
	g.lock.Lock()
	g.running--
	g.err = cmp.Or(g.err, err)
	g.lock.Unlock()
	g.finished.Raise()
}

// Wait waits for every job, even after ctx has ended, and returns the first error.
func (g *Group) Wait(ctx context.Context) (err error) {
	_ = g.finished.Until(context.WithoutCancel(ctx), func() bool {
		g.lock.Lock()
		defer g.lock.Unlock()
		err = g.err
		return g.running == 0
	})
	return err
}
