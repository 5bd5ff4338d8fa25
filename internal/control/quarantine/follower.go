package quarantine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

const (
	confirmTimeout = 2 * time.Second
	// confirmPause spaces a follower's writes, so that many areas which arrive one by one share a few.
	confirmPause = 50 * time.Millisecond
)

// Follower is a process's copy of the list. Like any cache it may be behind, until Confirm says otherwise.
// Any task may use it.
type Follower struct {
	node   *node.Node
	notify func()

	lock     sync.Mutex
	list     *pb.StoredQuarantines
	revision uint64

	// asked counts the confirmations that were asked for, and confirmed those of them that a write has served.
	asked, confirmed atomic.Uint64
	progress         task.Signal
}

// Follow returns a follower once it has loaded the list. notify, if not nil, hears that the list may have changed, on any task.
func Follow(ctx context.Context, n *node.Node, notify func()) (*Follower, error) {
	f := &Follower{node: n, notify: notify}
	var loaded atomic.Bool
	n.Go(func(ctx context.Context) {
		n.Store.Rooms.Watch(ctx, key, f.learn, func() {
			loaded.Store(true)
			f.progress.Raise()
		})
	})
	n.Go(f.keepConfirming)
	return f, f.progress.Until(ctx, loaded.Load)
}

func (f *Follower) learn(entry store.Entry) {
	f.lock.Lock()
	isNews := entry.Revision > f.revision
	if isNews {
		f.revision = entry.Revision
		f.list = decode(entry.Value)
	}
	f.lock.Unlock()
	if isNews && f.notify != nil {
		f.notify()
	}
}

// List returns the quarantines of every build, oldest first. They are shared, and must not be changed.
func (f *Follower) List() []*schemas.Quarantine {
	f.lock.Lock()
	defer f.lock.Unlock()
	return f.list.GetQuarantines()
}

// Explains reports whether a host has ended because a hook hung. A host stores that before it ends.
func (f *Follower) Explains(host string) bool {
	return slices.ContainsFunc(f.List(), func(q *schemas.Quarantine) bool { return hasEnded(q, host) })
}

// MayHangAgain reports whether a host has ended because of a hook that still runs on other entities.
func (f *Follower) MayHangAgain(host string) bool {
	return slices.ContainsFunc(f.List(), func(q *schemas.Quarantine) bool { return !q.WholeType && hasEnded(q, host) })
}

// Confirm waits until the copy holds all that was stored before the call.
func (f *Follower) Confirm(ctx context.Context) error { return f.StartConfirming()(ctx) }

// StartConfirming is Confirm in two parts, for a caller that has other work to do meanwhile.
func (f *Follower) StartConfirming() (wait func(context.Context) error) {
	number := f.asked.Add(1)
	f.progress.Raise()
	return func(ctx context.Context) error {
		return f.progress.Until(ctx, func() bool { return f.confirmed.Load() >= number })
	}
}

// keepConfirming writes the list back as it is, once for all who have asked since the last time.
func (f *Follower) keepConfirming(ctx context.Context) {
	for f.progress.Until(ctx, func() bool { return f.asked.Load() > f.confirmed.Load() }) == nil {
		asked := f.asked.Load()
		if f.node.Await(ctx, "the list of quarantined hooks", func() error { return f.rewrite(ctx) }) != nil {
			return
		}
		f.confirmed.Store(asked)
		f.progress.Raise()
		if task.Sleep(ctx, confirmPause) != nil {
			return
		}
	}
}

func (f *Follower) rewrite(ctx context.Context) error {
	ctx, cancel := task.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	entry, err := edit(ctx, f.node.Store.Rooms, func(*pb.StoredQuarantines) {})
	if err == nil {
		f.learn(entry)
	}
	return err
}
