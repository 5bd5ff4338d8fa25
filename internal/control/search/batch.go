package search

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// maxBatch bounds the entities of one search, and so what it costs each host.
const maxBatch = 1024

// Batcher runs one search at a time, for everyone who has asked since the last began.
// So the cost of searching does not grow with the number of areas that ask.
type Batcher struct {
	find func(context.Context, []uint64) *pb.SearchResult
	lock sync.Mutex
	// next gathers questions. It is nil while there are none, and asked is raised when there are.
	next  *batch
	asked task.Signal
}

type batch struct {
	ids map[uint64]bool
	// known is filled before isDone is set and done is raised.
	known  map[uint64]*pb.Whereabouts
	isDone atomic.Bool
	done   task.Signal
}

// NewBatcher returns a batcher that answers nothing until Run.
func NewBatcher(find func(context.Context, []uint64) *pb.SearchResult) *Batcher {
	return &Batcher{find: find}
}

// Search waits for the next search, and returns its part of the result.
func (b *Batcher) Search(ctx context.Context, question *pb.Search) (*pb.SearchResult, error) {
	joined, err := b.join(question.Entities)
	if err != nil {
		return nil, err
	}
	if err := joined.done.Until(ctx, joined.isDone.Load); err != nil {
		return nil, err
	}
	result := &pb.SearchResult{}
	for _, id := range question.Entities {
		if whereabouts := joined.known[id]; whereabouts != nil {
			result.Entities = append(result.Entities, whereabouts)
		}
	}
	return result, nil
}

func (b *Batcher) join(ids []uint64) (*batch, error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.next == nil {
		b.next = &batch{ids: map[uint64]bool{}, known: map[uint64]*pb.Whereabouts{}}
		b.asked.Raise()
	}
	if len(b.next.ids)+len(ids) > maxBatch {
		return nil, refusal.New(refusal.Busy, "a search is for at most %d entities, and the next is full", maxBatch)
	}
	for _, id := range ids {
		b.next.ids[id] = true
	}
	return b.next, nil
}

// Run searches until ctx ends, and calls rest after each search.
func (b *Batcher) Run(ctx context.Context, rest func(context.Context)) {
	var current *batch
	take := func() bool {
		b.lock.Lock()
		defer b.lock.Unlock()
		current = b.next
		b.next = nil
		return current != nil
	}
	for ctx.Err() == nil && b.asked.Until(ctx, take) == nil {
		for _, whereabouts := range b.find(ctx, slices.Sorted(maps.Keys(current.ids))).Entities {
			current.known[whereabouts.Entity] = whereabouts
		}
		current.isDone.Store(true)
		current.done.Raise()
		rest(ctx)
	}
}
