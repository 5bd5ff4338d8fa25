package natsstore

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// markKey only ever holds a tombstone, which no List or Watch reports. No room or migration has such a name.
const markKey = "backup=mark"

// BucketCopy keeps a bucket's live entries in memory, reading only what is new each time.
type BucketCopy struct{ reader *reader }

// CopyBucket starts an empty copy of a bucket from Open, without the keys that ignore, if not nil, picks.
func CopyBucket(b store.Bucket, ignore func(key string) bool) *BucketCopy {
	r := newReader(b.(*bucket), ">")
	r.ignore = func(key string) bool { return key == markKey || ignore != nil && ignore(key) }
	return &BucketCopy{r}
}

// CatchUp reads every write that was acknowledged before the call, and reports whether there was any.
// It writes a mark and reads until it has seen that, so no lagging replica or deposed leader can hide one.
func (c *BucketCopy) CatchUp(ctx context.Context) (changed bool, err error) {
	r, b := c.reader, c.reader.bucket
	var mark uint64
	err = retry(ctx, readPatience, func(ctx context.Context) (err error) {
		header := nats.Header{operationHeader: {removal}, jetstream.MsgTTLHeader: {b.tombstoneLife.String()}}
		mark, err = b.write(ctx, markKey, header, nil)
		return err
	})
	if err != nil {
		return false, err
	}
	writesBefore, instance := r.writes, r.instance
	err = b.readPast(ctx, mark, func() (uint64, error) {
		reloaded, err := r.catchUp(ctx, b.tombstoneLife/2)
		changed = changed || reloaded || r.writes != writesBefore
		return r.cursor, err
	})
	// The copies of a world's other streams would not fit this one.
	if instance != "" && r.instance != instance {
		return false, fmt.Errorf("%w: the stream %s is not the one that this copy began with", ErrReplaced, b.name)
	}
	return changed, err
}

// Len counts the live entries.
func (c *BucketCopy) Len() int { return len(c.reader.live) }

// Revision is the highest that has been read, of any key.
func (c *BucketCopy) Revision() uint64 { return c.reader.cursor }

// Entries returns the live entries, sorted by key.
func (c *BucketCopy) Entries() []store.Entry { return sortedByKey(c.reader.live) }

// ReadPast repeats a read to the end of a log from Open, until it has reached mark, a sequence that NATS has acknowledged.
func ReadPast(ctx context.Context, log store.Log, mark uint64, read func() (reached uint64, err error)) error {
	return log.(*streamLog).readPast(ctx, mark, read)
}

// readPast repeats a read to the stream's end until it has reached mark, a sequence that NATS has acknowledged.
func (s *stream) readPast(ctx context.Context, mark uint64, read func() (reached uint64, err error)) error {
	var backoff task.Backoff
	began := time.Now()
	for {
		reached, err := read()
		switch {
		case err != nil || reached >= mark:
			return err
		case time.Since(began) > readPatience:
			return fmt.Errorf("%s acknowledged message %d, but reads end at %d", s.name, mark, reached)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}
