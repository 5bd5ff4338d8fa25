package outbox

import (
	"context"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

type countedReads struct {
	store.Outbox
	reads int
}

func (c *countedReads) Read(ctx context.Context, name string, after uint64, maxBytes int) (store.Stretch, error) {
	c.reads++
	return c.Outbox.Read(ctx, name, after, maxBytes)
}

func TestTheNewestItemsAreFoundWithoutReadingTheRest(t *testing.T) {
	const total = 3000
	s := &countedReads{Outbox: &memstore.Outbox{}}
	wantNewest := func(count int, want []string) {
		t.Helper()
		items, err := Newest(t.Context(), s, "sales", count)
		slices.Reverse(items)
		if got := idsOf(items); err != nil || !slices.Equal(got, want) {
			t.Fatalf("the newest %d are %d items from %q, and %v", count, len(got), got[:min(len(got), 1)], err)
		}
	}
	wantNewest(5, nil)
	all := numbered("sales", 0, total, 2000)
	for items := range slices.Chunk(all, 3) {
		add(t, s, items)
		add(t, s, items[1:])
		add(t, s, numbered("other", 0, 1, 1))
	}
	s.reads = 0
	wantNewest(5, idsOf(all[total-5:]))
	if s.reads > 12 {
		t.Errorf("that took %d reads", s.reads)
	}
	wantNewest(2*total, idsOf(all))
}
