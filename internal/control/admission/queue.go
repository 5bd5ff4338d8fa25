// Package admission decides when a login may enter: how much room the world has (room.go), and whose turn it is.
//
// A place in the queue is a key in the players bucket, written once when it is taken and once when it goes. Its revision
// is its order, so every copy of session sees the same line, and none has anything to lose. That a client is still
// asking is not stored: the copies tell each other over the bus.
package admission

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// KeyPrefix starts the key of every place in the players bucket. The account follows.
const KeyPrefix = "queue."

// storageWait bounds the waits for storage that a login can do without.
const storageWait = time.Second

// longestFront bounds the places that Turn looks at one by one.
const longestFront = 256

// Standing is where an account stands in the queue, or would if it joined now.
type Standing struct {
	// Place is 1 at the front.
	Place int
	// Held is set if the account has the place.
	Held bool
}

// Queue is one copy's way to the world's queue of logins. Any task may use it.
type Queue struct {
	node *node.Node

	lock sync.Mutex
	line *line
	// seen is the highest revision of a place that the line has had, and loaded is set once it has had those stored before.
	seen   uint64
	loaded bool
	// news is what the other copies have yet to be told.
	news *pb.QueueNews
	// sweptAt is the uptime of the last sweep, and soundSince the one from which this copy has heard all that it should.
	sweptAt, soundSince time.Duration
	// changed is raised when seen or loaded changes.
	changed task.Signal
}

// Follow returns the queue once it is loaded, and follows it until the node stops.
func Follow(ctx context.Context, n *node.Node) (*Queue, error) {
	q := &Queue{node: n, line: newLine()}
	cancel, err := n.Bus.Subscribe(n.Subjects.Queue(), "", q.receiveNews)
	if err != nil {
		return nil, err
	}
	n.Go(func(ctx context.Context) {
		defer cancel()
		n.Store.Players.Watch(ctx, KeyPrefix+"*", q.apply, q.noteLoaded)
	})
	defer n.Waiting("the first reading of the queue of logins")()
	return q, q.until(ctx, func() bool { return q.loaded })
}

func (q *Queue) until(ctx context.Context, holds func() bool) error {
	return q.changed.Until(ctx, func() bool {
		q.lock.Lock()
		defer q.lock.Unlock()
		return holds()
	})
}

func (q *Queue) noteLoaded() {
	q.lock.Lock()
	q.loaded = true
	q.lock.Unlock()
	q.changed.Raise()
}

func (q *Queue) apply(entry store.Entry) {
	account := strings.TrimPrefix(entry.Key, KeyPrefix)
	var stored pb.QueuePlace
	// A place that cannot be read still has its order, and lapses like any other.
	_ = proto.Unmarshal(entry.Value, &stored)
	q.lock.Lock()
	now := q.node.Clock.Uptime()
	q.seen = max(q.seen, entry.Revision)
	if entry.Deleted {
		q.line.remove(account, now)
	} else {
		q.line.add(account, entry.Revision, now+time.Duration(stored.RetryMs)*time.Millisecond)
	}
	q.lock.Unlock()
	q.changed.Raise()
}

// Find returns an account's standing, from memory.
func (q *Queue) Find(account string) Standing {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.line.count(q.node.Clock.Uptime())
	if p := q.line.byAccount[account]; p != nil {
		return Standing{Place: p.ahead + 1, Held: true}
	}
	return Standing{Place: q.line.present + 1}
}

// Turn returns how much room an account needs: one for itself, and one for each who is ahead and has not entered.
// A place goes a moment after its session has begun, and until then would count against the room twice.
func (q *Queue) Turn(account string, hasEntered func(account string) bool) int {
	place := q.Find(account).Place
	if place > longestFront {
		return place
	}
	q.lock.Lock()
	ahead, found := q.line.front(account, q.node.Clock.Uptime(), longestFront)
	q.lock.Unlock()
	if !found {
		return place
	}
	return len(slices.DeleteFunc(ahead, hasEntered)) + 1
}

// Len counts those who are waiting, and the places that are stored. Those include the places of clients that have stopped asking.
func (q *Queue) Len() (waiting, stored int) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.line.count(q.node.Clock.Uptime())
	return q.line.present, len(q.line.byAccount)
}

// Estimate returns how long a place has to wait, or 0 if that cannot be told.
func (q *Queue) Estimate(place int) time.Duration {
	q.lock.Lock()
	defer q.lock.Unlock()
	return q.line.progress.estimate(place, q.node.Clock.Uptime())
}

// Join gives an account a place, unless it has one. It waits a while for Find to know of it, and so of all that came before.
func (q *Queue) Join(ctx context.Context, account string, retry time.Duration) error {
	entry, err := store.Update(ctx, q.node.Store.Players, KeyPrefix+account, func(current store.Entry) ([]byte, error) {
		if current.Value != nil {
			return nil, nil
		}
		return proto.Marshal(&pb.QueuePlace{SinceUnixMs: q.node.Clock.Now().UnixMilli(), RetryMs: uint32(retry.Milliseconds())})
	})
	if err != nil {
		return q.node.NameFullStorage(err)
	}
	ctx, cancel := task.WithTimeout(ctx, storageWait)
	defer cancel()
	// A watcher never shows a place that has gone again at once, as when another login of the account has got in.
	_ = q.until(ctx, func() bool { return q.seen >= entry.Revision })
	return nil
}

// Leave gives up an account's place, if this copy knows of one. If that fails, the place lapses.
func (q *Queue) Leave(ctx context.Context, account string) {
	q.lock.Lock()
	p := q.line.byAccount[account]
	q.lock.Unlock()
	if p == nil {
		return
	}
	// A client that has hung up must not leave its place behind.
	ctx, cancel := task.WithTimeout(context.WithoutCancel(ctx), storageWait)
	defer cancel()
	_ = q.remove(ctx, account, p.number)
}

// remove takes it for a success if another copy has been quicker.
func (q *Queue) remove(ctx context.Context, account string, number uint64) error {
	err := q.node.Store.Players.Remove(ctx, KeyPrefix+account, number)
	if errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
