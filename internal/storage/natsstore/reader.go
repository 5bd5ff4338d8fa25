package natsstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// Every process watches the maps, and that of a large room is half a megabyte. So however fast values of
// largeValueBytes are rewritten, a watcher reads only largeBytesPerSecond of them.
const (
	largeValueBytes     = 64 << 10
	largeBytesPerSecond = 4 << 20
)

// reader keeps a bucket's live entries in memory, and brings them up to date by reading only what
// has been written since. Watches, backups and the List of a busy bucket all use one.
type reader struct {
	bucket *bucket
	filter string
	// ignore, if not nil, picks keys to leave out.
	ignore func(key string) bool
	// report, if not nil, hears of each change to live.
	report func(store.Entry)

	// live has only revisions if the reader reports, since whoever hears of the values keeps what they need.
	live map[string]store.Entry
	// instance tells a recreated bucket, whose revisions start again.
	instance string
	// cursor is the highest revision read.
	cursor uint64
	// scannedTo is where the bucket ended at scannedAt, just before the last scan.
	// It is above cursor if the latest writes were of other keys.
	scannedTo uint64
	scannedAt time.Time
	// writes counts the entries read, tombstones included, but not those ignored.
	writes int
	// caughtUpAt is when the reader was last known to have missed nothing. If it is zero, the next catchUp reloads.
	caughtUpAt  time.Time
	largeValues *rate.Limiter
}

func newReader(b *bucket, filter string) *reader {
	return &reader{bucket: b, filter: filter, live: map[string]store.Entry{}, largeValues: rate.NewLimiter(largeBytesPerSecond, largeBytesPerSecond)}
}

// catchUp reads to the bucket's end. It reloads the whole bucket if that was recreated, or if the reader
// has not caught up for longestAbsence: a tombstone may have come and expired meanwhile.
func (r *reader) catchUp(ctx context.Context, longestAbsence time.Duration) (reloaded bool, err error) {
	absent := func() bool { return time.Since(r.caughtUpAt) > longestAbsence }
	for {
		began := time.Now()
		info, err := r.bucket.info(ctx)
		if err != nil {
			return false, err
		}
		instance := info.Config.Metadata[instanceKey]
		end := info.State.LastSequence
		reloaded = instance != r.instance || absent()
		if !reloaded && !r.needsScan(end, longestAbsence) {
			r.caughtUpAt = began
			return false, nil
		}
		if reloaded {
			err = r.reload(ctx, instance)
		} else {
			err = r.bucket.scan(ctx, r.filter, r.cursor, func(found record) { r.take(r.bucket.entry(found)) })
		}
		if err != nil {
			return false, err
		}
		r.scannedTo = end
		r.scannedAt = began
		// The read itself may have taken long enough to miss a tombstone.
		if reloaded || !absent() {
			r.caughtUpAt = began
			return reloaded, nil
		}
	}
}

// needsScan reports whether a bucket that ends at a revision may hold something unread. With a filter, the cursor stays
// below the end after a write of another key, and a scan at each poll would be wasted. But a deposed leader can end
// a scan early, so one is trusted only for a time.
func (r *reader) needsScan(end uint64, trustFor time.Duration) bool {
	if end <= r.cursor {
		return false
	}
	return r.filter == ">" || end != r.scannedTo || time.Since(r.scannedAt) >= trustFor
}

func (r *reader) reload(ctx context.Context, instance string) error {
	latest, err := r.bucket.load(ctx, r.filter)
	if err != nil {
		return err
	}
	// A reader that reports must not go back to revisions that it has reported already.
	afresh := instance != r.instance || r.report == nil
	for _, key := range slices.Sorted(maps.Keys(r.live)) {
		if _, kept := latest[key]; !kept || afresh {
			// The lowest revision that its tombstone can have had.
			r.apply(store.Entry{Key: key, Revision: r.live[key].Revision + 1, Deleted: true})
		}
	}
	if afresh {
		r.instance = instance
		r.cursor = 0
	}
	byRevision := func(a, b store.Entry) int { return cmp.Compare(a.Revision, b.Revision) }
	for _, entry := range slices.SortedFunc(maps.Values(latest), byRevision) {
		r.take(entry)
	}
	return nil
}

// readTo reads up to a revision that is known to exist, which saves asking where the bucket ends.
func (r *reader) readTo(ctx context.Context, revision uint64) error {
	for r.cursor < revision {
		page, err := r.pageTo(ctx, revision)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, found := range page {
			r.take(r.bucket.entry(found))
		}
		if err := r.pauseAfter(ctx, page); err != nil {
			return err
		}
	}
	return nil
}

// pauseAfter keeps to largeBytesPerSecond. A key that is rewritten many times meanwhile is then read only once.
func (r *reader) pauseAfter(ctx context.Context, page []record) error {
	bytes := 0
	for _, found := range page {
		if len(found.data) >= largeValueBytes {
			bytes += len(found.data)
		}
	}
	if bytes == 0 {
		return nil
	}
	return r.largeValues.WaitN(ctx, min(bytes, largeBytesPerSecond))
}

func (r *reader) pageTo(ctx context.Context, revision uint64) ([]record, error) {
	areFew := r.bucket.areFew(r.filter, revision-r.cursor)
	// For a filter, a batch would have the server count the keys that match at each write of one.
	if areFew || r.filter != ">" {
		if page := r.bucket.spreadPage(ctx, r.filter, r.cursor, revision); len(page) > 0 {
			return page, nil
		}
	}
	page, _, err := r.bucket.page(ctx, r.filter, r.cursor, areFew)
	return page, err
}

// take moves the cursor to an entry and applies it, unless it has been read before.
func (r *reader) take(entry store.Entry) {
	if entry.Revision <= r.cursor {
		return
	}
	r.cursor = entry.Revision
	if r.ignore != nil && r.ignore(entry.Key) {
		return
	}
	r.writes++
	if _, known := r.live[entry.Key]; known || !entry.Deleted {
		r.apply(entry)
	}
}

func (r *reader) apply(entry store.Entry) {
	switch {
	case entry.Deleted:
		delete(r.live, entry.Key)
	case r.report != nil:
		r.live[entry.Key] = store.Entry{Revision: entry.Revision}
	default:
		r.live[entry.Key] = entry
	}
	if r.report != nil {
		r.report(entry)
	}
}

func sortedByKey(entries map[string]store.Entry) []store.Entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
}
