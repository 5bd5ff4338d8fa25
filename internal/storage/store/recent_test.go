package store_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/virtual"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// watched counts reads, and may lose the answer to one write.
type watched struct {
	memstore.Bucket
	reads       int
	losesAnswer bool
}

func (b *watched) Get(ctx context.Context, key string) (store.Entry, error) {
	b.reads++
	return b.Bucket.Get(ctx, key)
}

func (b *watched) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	revision, err := b.Bucket.Swap(ctx, key, value, expected)
	if b.losesAnswer {
		b.losesAnswer = false
		return 0, store.ErrUnknown
	}
	return revision, err
}

func TestAnUpdateFromMemoryEndsAsOneFromAReadWould(t *testing.T) {
	errRefused := errors.New("refused")
	// The process remembers "a". Each change says what it makes of a value; it refuses those that it does not list, and "" leaves one as it is.
	for name, test := range map[string]struct {
		stored      string
		change      map[string]string
		after       time.Duration
		losesAnswer bool
		want        string
		errs        []error
		reads, runs int
	}{
		"right":             {stored: "a", change: map[string]string{"a": "b"}, want: "b", runs: 1},
		"too old":           {stored: "a", change: map[string]string{"a": "b"}, after: 2 * time.Second, want: "b", reads: 1, runs: 1},
		"outdated":          {stored: "x", change: map[string]string{"a": "b", "x": "y"}, want: "y", reads: 1, runs: 2},
		"wrongly refused":   {stored: "x", change: map[string]string{"x": "y"}, want: "y", reads: 1, runs: 2},
		"wrongly unchanged": {stored: "x", change: map[string]string{"a": "", "x": "y"}, want: "y", reads: 1, runs: 2},
		"rightly refused":   {stored: "a", want: "a", errs: []error{errRefused}, reads: 1, runs: 1},
		"unanswered": {
			stored: "a", change: map[string]string{"a": "b"}, losesAnswer: true,
			want: "b", errs: []error{errRefused, store.ErrUnknown}, reads: 1, runs: 2,
		},
	} {
		scheduler := virtual.New(1, time.Time{})
		ctx, b, recent := scheduler.NewProcess().Context(), &watched{}, &store.Recent{Life: time.Second}
		first, _ := recent.Update(ctx, b, "key", func(store.Entry) ([]byte, error) { return []byte("a"), nil })
		if test.stored != "a" {
			_, _ = b.Swap(ctx, "key", []byte(test.stored), first.Revision)
		}
		scheduler.Advance(test.after)
		b.reads = 0
		b.losesAnswer = test.losesAnswer
		runs := 0
		_, err := recent.Update(ctx, b, "key", func(current store.Entry) ([]byte, error) {
			runs++
			next, listed := test.change[string(current.Value)]
			if !listed {
				return nil, errRefused
			} else if next == "" {
				return nil, nil
			}
			return []byte(next), nil
		})
		now, _ := b.Bucket.Get(ctx, "key")
		if string(now.Value) != test.want || b.reads != test.reads || runs != test.runs || (err == nil) != (test.errs == nil) {
			t.Errorf("%s: stored %q after %d reads and %d runs, with error %v", name, now.Value, b.reads, runs, err)
		}
		for _, want := range test.errs {
			if !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
	}
}

func TestOnlyTheLatestFewMegabytesAreRemembered(t *testing.T) {
	recent, value := &store.Recent{Life: time.Hour}, make([]byte, 64<<10)
	const keys = 1000
	for i := range keys {
		recent.Note(t.Context(), store.Entry{Key: fmt.Sprint(i), Value: value, Revision: 1})
	}
	for i := range keys {
		kept := recent.Take(t.Context(), fmt.Sprint(i)).Value != nil
		if kept && i < keys-70 || !kept && i >= keys-30 {
			t.Fatalf("entry %d of %d is kept: %t", i, keys, kept)
		}
	}
}
