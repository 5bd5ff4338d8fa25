package natsstore

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
)

// countBatches returns a function that counts the batches that have been asked of a bucket since its last call.
func countBatches(t *testing.T, b *bucket) func() int {
	requests := get(b.conn.SubscribeSync("$JS.API.DIRECT.GET." + b.name))
	return func() (batches int) {
		want(t, b.conn.Flush(), nil)
		for waiting, _, _ := requests.Pending(); waiting > 0; waiting-- {
			if bytes.Contains(get(requests.NextMsg(nats.DefaultTimeout)).Data, []byte(`"batch"`)) {
				batches++
			}
		}
		return batches
	}
}

func TestTheBulkOfACrowdedBucketIsNotReadInBatches(t *testing.T) {
	t.Parallel()
	const matching = 8 * pageMessages
	b := get(Provision(t.Context(), natstest.Connect(t, natstest.Single(t)), "w", 0)).Players.(*bucket)
	fill(t, b, crowdedMessages, func(i int) string { return fmt.Sprint("other.", i) }, nil)
	fill(t, b, matching, func(i int) string { return fmt.Sprint("character.", i) }, []byte("x"))
	batches := countBatches(t, b)
	// One starts the read, and two cover what is near the end.
	const mostBatches = 3

	listed := get(b.List(t.Context(), "character.>"))
	if asked := batches(); len(listed) != matching || asked > mostBatches {
		t.Errorf("List gave %d of %d keys, in %d batches", len(listed), matching, asked)
	}
	var paged []store.Entry
	for after, more := uint64(0), true; more; after = paged[len(paged)-1].Revision {
		var page []store.Entry
		var err error
		page, more, err = b.Page(t.Context(), "character.>", after)
		want(t, err, nil)
		paged = append(paged, page...)
	}
	if asked := batches(); len(paged) != matching || asked > mostBatches {
		t.Errorf("Page gave %d of %d keys, in %d batches", len(paged), matching, asked)
	}
}

// The keys come in runs, so a sample says little of what follows it, and some lanes are empty and others overfull.
func TestSpreadPagesMissNothingAndRepeatNothing(t *testing.T) {
	t.Parallel()
	b := get(Provision(t.Context(), natstest.Connect(t, natstest.Single(t)), "w", 0)).Players.(*bucket)
	random := rand.New(rand.NewPCG(1, 2))
	var keys []string
	for len(keys) < 6000 {
		oneIn := []int{1, 2, 100, 1000}[random.IntN(4)]
		for range 1 + random.IntN(700) {
			keys = append(keys, fmt.Sprint([]string{"session.", "other."}[min(1, random.IntN(oneIn))], len(keys)))
		}
	}
	fill(t, b, len(keys), func(i int) string { return keys[i] }, nil)
	expected := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.HasPrefix(key, "session.") })
	last := get(b.head(t.Context(), "session.*"))

	var read []string
	watcher := newReader(b, "session.*")
	watcher.report = func(entry store.Entry) { read = append(read, entry.Key) }
	batches := countBatches(t, b)
	want(t, watcher.readTo(t.Context(), last), nil)
	if asked := batches(); !slices.Equal(read, expected) || asked > 0 {
		t.Errorf("read %d keys of %d, or not in order, with %d batches", len(read), len(expected), asked)
	}
}

func TestAWatcherSkipsVersionsOfALargeValueThatKeepsChanging(t *testing.T) {
	t.Parallel()
	const writes, size = 40, 512 << 10
	b := get(Provision(t.Context(), natstest.Connect(t, natstest.Single(t)), "w", 0)).Areas.(*bucket)
	var versions, newest atomic.Uint64
	watch := func(ctx context.Context, filter string, _ func(store.Entry), synced func()) {
		b.Watch(ctx, filter, func(entry store.Entry) {
			versions.Add(1)
			newest.Store(entry.Revision)
		}, synced)
	}
	began := time.Now()
	mirror(t, watch, "")(map[string]string{})

	var revision uint64
	for range writes {
		revision = get(b.Swap(t.Context(), "room", make([]byte, size), revision))
	}
	eventually(t, "the last version is read", func() bool { return newest.Load() == revision })
	// Each second also has a poll, and the last pause may not be over.
	allowed := (1+time.Since(began).Seconds())*(largeBytesPerSecond/size+1) + sampleMessages
	if read := versions.Load(); float64(read) > allowed {
		t.Errorf("read %d versions of %d, where %.0f are allowed", read, writes, allowed)
	}
}
