package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// maxBatch is few enough to be sent well within a request's timeout at the default request rate.
const maxBatch = 128

// BatcherOptions configure a Batcher.
type BatcherOptions struct {
	// Interval is the time between batches. Unless positive, it is 100 ms.
	Interval time.Duration
	// OnError hears of each update that was refused or not answered. It runs on the batcher's
	// goroutine, so it may call Set, but not Flush or Close. Without it, the next Flush or Close
	// returns the errors of the first batch that failed.
	OnError func(entity uint64, name string, err error)
}

// Batcher turns frequent trait writes, such as a dragged slider's, into few requests: of each
// entity's trait it sends only the latest value. A batch waits for the answers to the one before,
// so stale values never queue up on a slow link. Its methods are safe for concurrent use.
type Batcher struct {
	options BatcherOptions
	send    func(*schemas.Request) *Pending
	flushes chan chan error
	closing chan struct{}
	done    chan struct{}
	// lastErr is the last batch's result. It is set before done is closed.
	lastErr error

	lock    sync.Mutex
	waiting []traitWrite
	closed  bool
}

type traitWrite struct {
	entity uint64
	name   string
	value  []byte
}

// NewBatcher starts a batcher, which runs until it is closed or the client stops.
func (c *Client) NewBatcher(options BatcherOptions) *Batcher {
	return newBatcher(options, c.Send, c.done)
}

func newBatcher(options BatcherOptions, send func(*schemas.Request) *Pending, clientDone <-chan struct{}) *Batcher {
	if options.Interval <= 0 {
		options.Interval = 100 * time.Millisecond
	}
	b := &Batcher{options: options, send: send, flushes: make(chan chan error), closing: make(chan struct{}), done: make(chan struct{})}
	go b.run(clientDone)
	return b
}

// Set puts a value in the next batch, in place of any that waits for the same trait.
// At most 128 traits wait; one more is refused as busy.
func (b *Batcher) Set(entity uint64, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("trait %q: %w", name, err)
	}
	if len(name)+len(data) > wire.MaxClientMessage {
		return refusal.New(refusal.TooLarge, "a message is at most %d bytes", wire.MaxClientMessage)
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	i := slices.IndexFunc(b.waiting, func(w traitWrite) bool { return w.entity == entity && w.name == name })
	switch {
	case b.closed:
		return ErrClosed
	case i >= 0:
		b.waiting[i].value = data
	case len(b.waiting) == maxBatch:
		return refusal.New(refusal.Busy, "%d traits are waiting already", maxBatch)
	default:
		b.waiting = append(b.waiting, traitWrite{entity, name, data})
	}
	return nil
}

// Flush sends what is waiting, and returns once everything set so far has been answered.
// It returns the errors of the batch that it sent. Ending ctx ends the wait, not the updates.
func (b *Batcher) Flush(ctx context.Context) error {
	result := make(chan error, 1)
	select {
	case b.flushes <- result:
	case <-b.done:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close is a last Flush, after which Set and Flush give ErrClosed. Call it before the client's.
func (b *Batcher) Close(ctx context.Context) error {
	b.refuseMore()
	select {
	case <-b.done:
		return b.lastErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Batcher) refuseMore() {
	b.lock.Lock()
	defer b.lock.Unlock()
	if !b.closed {
		b.closed = true
		close(b.closing)
	}
}

func (b *Batcher) run(clientDone <-chan struct{}) {
	defer close(b.done)
	ticker := time.NewTicker(b.options.Interval)
	defer ticker.Stop()
	// unheard is the error of a timed batch that nobody has been told of.
	var unheard error
	for {
		select {
		case <-ticker.C:
			err := b.sendBatch()
			if unheard == nil && b.options.OnError == nil {
				unheard = err
			}
		case result := <-b.flushes:
			result <- errors.Join(unheard, b.sendBatch())
			unheard = nil
		case <-clientDone:
			b.refuseMore()
		case <-b.closing:
			b.lastErr = errors.Join(unheard, b.sendBatch())
			return
		}
	}
}

func (b *Batcher) sendBatch() error {
	b.lock.Lock()
	batch := b.waiting
	b.waiting = nil
	b.lock.Unlock()
	sent := make([]*Pending, len(batch))
	for i, w := range batch {
		sent[i] = b.send(traitUpdate(w.entity, w.name, w.value))
	}
	var failures []error
	for i, w := range batch {
		// The request's own timeout bounds this wait.
		if _, err := sent[i].Wait(context.Background()); err != nil {
			failures = append(failures, fmt.Errorf("trait %q of entity %d: %w", w.name, w.entity, err))
			if b.options.OnError != nil {
				b.options.OnError(w.entity, w.name, err)
			}
		}
	}
	return errors.Join(failures...)
}
