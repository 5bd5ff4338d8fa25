package memstore_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestTombstoneKeepsItsRevision(t *testing.T) {
	ctx, b := t.Context(), &memstore.Bucket{}
	first, err := b.Swap(ctx, "k", nil, 0)
	expect(t, err, nil)
	expect(t, b.Remove(ctx, "k", first+1), store.ErrConflict)
	expect(t, b.Remove(ctx, "k", first), nil)
	_, err = b.Swap(ctx, "k", nil, 0)
	expect(t, err, store.ErrConflict)
	tombstone, err := b.Get(ctx, "k")
	expect(t, err, store.ErrNotFound)
	_, err = b.Swap(ctx, "k", nil, tombstone.Revision)
	expect(t, err, nil)
	if entry, _ := b.Get(ctx, "k"); entry.Value == nil {
		t.Fatal("an empty value reads as absent")
	}
}

func TestListAndWatchFollowTheFilter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		b := &memstore.Bucket{}
		for _, key := range []string{"a.x", "a", "a.x.y", "b.x"} {
			_, err := b.Swap(ctx, key, nil, 0)
			expect(t, err, nil)
		}
		for filter, want := range map[string]int{"": 4, "a": 1, "a.>": 2, "*.x": 2, "c.*": 0} {
			if entries, _ := b.List(ctx, filter); len(entries) != want {
				t.Errorf("filter %q lists %v, want %d", filter, entries, want)
			}
		}
		var seen []string
		go b.Watch(ctx, "a.*", func(e store.Entry) { seen = append(seen, fmt.Sprint(e.Key, " ", e.Deleted)) }, func() { seen = append(seen, "synced") })
		synctest.Wait()
		expect(t, b.Remove(ctx, "a.x", 1), nil)
		synctest.Wait()
		if !slices.Equal(seen, []string{"a.x false", "synced", "a.x true"}) {
			t.Fatalf("the watcher saw %q", seen)
		}
	})
}

func TestLogFencesAndPurgesEachArea(t *testing.T) {
	ctx, l := t.Context(), &memstore.Log{}
	first, _ := l.Append(ctx, "a", []byte("1"), 0)
	other, _ := l.Append(ctx, "b", []byte("2"), 0)
	_, err := l.Append(ctx, "a", nil, other)
	expect(t, err, store.ErrConflict)
	second, err := l.Append(ctx, "a", []byte("3"), first)
	expect(t, err, nil)
	expect(t, l.Purge(ctx, "a", second), nil)
	if all, _ := l.ReadAll(ctx); len(all["a"]) != 1 || string(all["a"][0].Data) != "3" || len(all["b"]) != 1 {
		t.Fatalf("after the purge: %v", all)
	}
	expect(t, l.Purge(ctx, "a", 0), nil)
	_, err = l.Last(ctx, "a")
	expect(t, err, store.ErrNotFound)
}
