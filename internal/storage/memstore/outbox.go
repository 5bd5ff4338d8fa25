package memstore

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Outbox is a store.Outbox. The zero value is empty and ready to use.
type Outbox struct {
	// Instance is what its Extent reports.
	Instance string
	// After calls f once a delay has passed. If it is nil, or Keep is 0, nothing expires by itself.
	After func(delay time.Duration, f func())
	Keep  time.Duration

	mutex sync.Mutex
	// kept starts with the message that follows the expired ones.
	kept    []outboxMessage
	expired uint64
	written task.Signal
}

type outboxMessage struct {
	name string
	data []byte
}

var _ store.Outbox = (*Outbox)(nil)

// Append implements store.Outbox.
func (o *Outbox) Append(ctx context.Context, name string, data []byte) error {
	if err := unanswered(ctx); err != nil {
		return err
	}
	defer o.written.Raise()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.kept = append(o.kept, outboxMessage{name, slices.Clone(data)})
	if o.After != nil && o.Keep > 0 {
		sequence := o.extent().Last
		o.After(o.Keep, func() { o.Expire(sequence) })
	}
	return nil
}

// Expire drops the messages up to a sequence.
func (o *Outbox) Expire(through uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for len(o.kept) > 0 && o.expired < through {
		o.kept = o.kept[1:]
		o.expired++
	}
}

// Extent implements store.Outbox.
func (o *Outbox) Extent(ctx context.Context) (store.Extent, error) {
	if err := unanswered(ctx); err != nil {
		return store.Extent{}, err
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.extent(), nil
}

func (o *Outbox) extent() store.Extent {
	return store.Extent{Instance: o.Instance, First: o.expired + 1, Last: o.expired + uint64(len(o.kept))}
}

// Read implements store.Outbox.
func (o *Outbox) Read(ctx context.Context, name string, after uint64, maxBytes int) (store.Stretch, error) {
	if err := unanswered(ctx); err != nil {
		return store.Stretch{}, err
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	stretch := store.Stretch{Extent: o.extent(), Through: max(after, o.expired)}
	for bytes := 0; stretch.Through < stretch.Last && bytes < maxBytes; {
		stretch.Through++
		if m := o.kept[stretch.Through-stretch.First]; m.name == name {
			stretch.Messages = append(stretch.Messages, store.Message{Sequence: stretch.Through, Data: slices.Clone(m.data)})
			bytes += len(m.data)
		}
	}
	return stretch, nil
}

// TimeOf implements store.Outbox. It keeps no times.
func (*Outbox) TimeOf(context.Context, uint64) (int64, error) { return 0, store.ErrNotFound }

// Listen implements store.Outbox.
func (o *Outbox) Listen(ctx context.Context, heard func(name string)) error {
	_, cursor := o.namesAfter(math.MaxUint64)
	var names []string
	hasNews := func() bool {
		names, cursor = o.namesAfter(cursor)
		return len(names) > 0
	}
	for o.written.Until(ctx, hasNews) == nil {
		for _, name := range names {
			heard(name)
		}
	}
	return nil
}

// namesAfter returns the outbox of each message above a sequence, and the last sequence.
func (o *Outbox) namesAfter(after uint64) (names []string, last uint64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	last = o.extent().Last
	for _, m := range o.kept[min(max(after, o.expired), last)-o.expired:] {
		names = append(names, m.name)
	}
	return names, last
}
