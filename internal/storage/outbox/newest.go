package outbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Newest returns up to count of an outbox's latest items, newest first and without repeats.
func Newest(ctx context.Context, s store.Outbox, name string, count int) ([]*pb.Item, error) {
	extent, err := s.Extent(ctx)
	if err != nil {
		return nil, err
	}
	search := backwardSearch{outbox: s, name: name, count: count, seen: map[string]bool{}}
	err = search.collect(ctx, max(extent.First, 1)-1, extent.Last)
	return search.found, err
}

// backwardSearch reads an outbox from its end, although a store reads only forwards.
type backwardSearch struct {
	outbox store.Outbox
	name   string
	count  int
	found  []*pb.Item
	seen   map[string]bool
}

// collect adds the items above one sequence and up to another. If one read does not get that far, it takes
// the later half first. So the number of reads follows the count, and hardly the outbox's length.
func (b *backwardSearch) collect(ctx context.Context, after, through uint64) error {
	if after >= through || len(b.found) == b.count {
		return nil
	}
	stretch, err := b.outbox.Read(ctx, subjectOf(b.name), after, messageBytes)
	switch {
	case err != nil:
		return err
	case stretch.Through >= through:
		return b.take(stretch.Messages, through)
	case after+1 == through:
		return refusal.New(refusal.Unavailable, "the end of the outbox %s cannot be read just now", b.name)
	}
	middle := after + (through-after)/2
	if err := b.collect(ctx, middle, through); err != nil {
		return err
	}
	return b.collect(ctx, after, middle)
}

func (b *backwardSearch) take(messages []store.Message, through uint64) error {
	for _, m := range slices.Backward(messages) {
		if m.Sequence > through {
			continue
		}
		items, err := decode(m.Data)
		if err != nil {
			return fmt.Errorf("outbox %s: message %d: %w", b.name, m.Sequence, err)
		}
		for _, item := range slices.Backward(items) {
			if len(b.found) < b.count && !b.seen[item.Id] {
				b.seen[item.Id] = true
				b.found = append(b.found, item)
			}
		}
	}
	return nil
}
