package natsstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	tombstoneLife = time.Minute
	heartbeatLife = 15 * time.Second

	operationHeader = "KV-Operation"
	removal         = "PURGE"
)

// bucket implements Bucket and Beats, in the layout of a NATS key-value bucket
// so that the nats command can read it.
type bucket struct {
	stream
	notices       string // prefix of the subjects on which the leader announces writes
	tombstoneLife time.Duration
	// watchedWhole is set if many processes watch all of the bucket's keys.
	watchedWhole bool
	// listed, if not nil, remembers the entries from one List to the next. That suits a bucket
	// that is listed often and holds mostly tombstones. listedLock guards it.
	listed     *reader
	listedLock task.Lock
}

func (b *bucket) Get(ctx context.Context, key string) (store.Entry, error) {
	return b.read(key, func(subject string) (record, error) { return b.last(ctx, subject) })
}

// Peek implements store.Peeker.
func (b *bucket) Peek(ctx context.Context, key string) (store.Entry, error) {
	return b.read(key, func(subject string) (record, error) { return b.peek(ctx, subject) })
}

func (b *bucket) read(key string, lastOf func(subject string) (record, error)) (store.Entry, error) {
	if err := checkKey(key); err != nil {
		return store.Entry{}, err
	}
	last, err := lastOf(b.prefix + key)
	if err != nil {
		return store.Entry{Key: key}, err
	}
	entry := b.entry(last)
	if entry.Deleted {
		return entry, fmt.Errorf("%s: key %q: %w", b.name, key, store.ErrNotFound)
	}
	return entry, nil
}

func (b *bucket) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	return b.write(ctx, key, expecting(expected), value)
}

func (b *bucket) Remove(ctx context.Context, key string, revision uint64) error {
	if revision == 0 {
		return fmt.Errorf("%s: removing key %q needs its revision, not 0", b.name, key)
	}
	header := expecting(revision)
	header.Set(operationHeader, removal)
	header.Set(jetstream.MsgTTLHeader, b.tombstoneLife.String())
	_, err := b.write(ctx, key, header, nil)
	return err
}

func (b *bucket) Put(ctx context.Context, key string, value []byte) error {
	_, err := b.write(ctx, key, nil, value)
	return err
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	_, err := b.write(ctx, key, nats.Header{operationHeader: {removal}}, nil)
	return err
}

// write stores a value, and has it roll up the earlier one, which the server records on disk. If the limit of
// messages per subject dropped the earlier value instead, a crash would bring it back, and it would be
// live again once the key's tombstone had expired.
func (b *bucket) write(ctx context.Context, key string, header nats.Header, value []byte) (uint64, error) {
	if err := checkKey(key); err != nil {
		return 0, err
	}
	if header != nil && header.Get(jetstream.ExpectedLastSubjSeqHeader) != "0" {
		header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	}
	if b.watchedWhole {
		header = withValue(header, value)
	}
	return b.publish(ctx, key, header, value)
}

func (b *bucket) List(ctx context.Context, filter string) ([]store.Entry, error) {
	filter = cmp.Or(filter, ">")
	if err := checkFilter(filter); err != nil {
		return nil, err
	}
	if b.listed != nil && filter == ">" {
		return b.listAgain(ctx)
	}
	latest, err := b.load(ctx, filter)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(latest, func(_ string, e store.Entry) bool { return e.Deleted })
	return sortedByKey(latest), nil
}

func (b *bucket) listAgain(ctx context.Context) ([]store.Entry, error) {
	if err := b.listedLock.Acquire(ctx); err != nil {
		return nil, err
	}
	defer b.listedLock.Release()
	if _, err := b.listed.catchUp(ctx, b.tombstoneLife/2); err != nil {
		return nil, err
	}
	return sortedByKey(b.listed.live), nil
}

func (b *bucket) Since(ctx context.Context, revision uint64) (entries []store.Entry, err error) {
	err = b.scan(ctx, ">", revision, func(r record) { entries = append(entries, b.entry(r)) })
	return entries, err
}

func (b *bucket) Page(ctx context.Context, filter string, after uint64) (entries []store.Entry, more bool, err error) {
	filter = cmp.Or(filter, ">")
	if err := checkFilter(filter); err != nil {
		return nil, false, err
	}
	records, more, err := b.recordsAfter(ctx, filter, after)
	for _, r := range records {
		entries = append(entries, b.entry(r))
	}
	return entries, more, err
}

func (b *bucket) recordsAfter(ctx context.Context, filter string, after uint64) (records []record, more bool, err error) {
	// The first page is often the only one, and the server counts what is pending for it quickly.
	if after > 0 {
		records, err = b.farPage(ctx, filter, after)
		if err != nil || len(records) > 0 {
			return records, err == nil, err
		}
	}
	head, err := b.head(ctx, filter)
	if err != nil || head <= after {
		return nil, false, err
	}
	records, drained, err := b.page(ctx, filter, after, false)
	if err != nil || len(records) == 0 {
		return nil, false, err
	}
	// A replica that has no more may be behind the leader.
	return records, !drained || records[len(records)-1].sequence < head, nil
}

// load returns each matching key's latest entry, tombstones included.
func (b *bucket) load(ctx context.Context, filter string) (map[string]store.Entry, error) {
	latest := map[string]store.Entry{}
	err := b.scan(ctx, filter, 0, func(r record) {
		entry := b.entry(r)
		latest[entry.Key] = entry
	})
	return latest, err
}

func (b *bucket) entry(r record) store.Entry {
	entry := store.Entry{Key: strings.TrimPrefix(r.subject, b.prefix), Revision: r.sequence}
	switch {
	case r.header.Get(operationHeader) != "" || r.header.Get(jetstream.MarkerReasonHeader) != "":
		entry.Deleted = true
	case r.data == nil:
		entry.Value = []byte{} // nil would mean absent
	default:
		entry.Value = r.data
	}
	return entry
}
