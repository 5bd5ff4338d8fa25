package natsstore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// markKey only ever holds a tombstone, which no List or Watch reports. No room or migration has such a name.
const markKey = "backup=mark"

// BucketCopy keeps a bucket's live entries in memory, reading only what is new each time.
type BucketCopy struct {
	bucket *bucket
	ignore func(key string) bool
	live   map[string]store.Entry
	cursor uint64
	readAt time.Time
}

// CopyBucket starts an empty copy of a bucket from Open, without the keys that ignore, if not nil, picks.
func CopyBucket(b store.Bucket, ignore func(key string) bool) *BucketCopy {
	return &BucketCopy{bucket: b.(*bucket), ignore: ignore}
}

// CatchUp reads every write that was acknowledged before the call, and reports whether there was any.
// It writes a mark and reads until it has seen that, so no lagging replica or deposed leader can hide one.
func (c *BucketCopy) CatchUp(ctx context.Context) (changed bool, err error) {
	b, began := c.bucket, time.Now()
	// A tombstone may have come and expired unseen.
	if c.live == nil || began.Sub(c.readAt) > b.tombstoneLife/2 {
		c.live = map[string]store.Entry{}
		c.cursor = 0
		changed = true
	}
	var mark uint64
	err = persist(ctx, readPatience, func(ctx context.Context) (err error) {
		header := nats.Header{operationHeader: {removal}, jetstream.MsgTTLHeader: {b.tombstoneLife.String()}}
		mark, err = b.write(ctx, markKey, header, nil)
		return err
	})
	if err != nil {
		return false, err
	}
	err = b.scanPast(ctx, &c.cursor, mark, func(r record) {
		entry := b.entry(r)
		if entry.Key == markKey || c.ignore != nil && c.ignore(entry.Key) {
			return
		}
		changed = true
		if entry.Deleted {
			delete(c.live, entry.Key)
		} else {
			c.live[entry.Key] = entry
		}
	})
	if err == nil {
		c.readAt = began
	}
	return changed, err
}

// Len counts the live entries.
func (c *BucketCopy) Len() int { return len(c.live) }

// Revision is the highest that has been read, of any key.
func (c *BucketCopy) Revision() uint64 { return c.cursor }

// Entries returns the live entries, sorted by key.
func (c *BucketCopy) Entries() []store.Entry {
	return slices.SortedFunc(maps.Values(c.live), func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
}

// LogCopy keeps a log's messages in memory, those that were purged since they were read included.
type LogCopy struct {
	// Areas holds each area's messages in order.
	Areas map[string][][]byte

	log    *streamLog
	cursor uint64
}

// CopyLog starts an empty copy of a log from Open.
func CopyLog(l store.Log) *LogCopy {
	return &LogCopy{Areas: map[string][][]byte{}, log: l.(*streamLog)}
}

// CatchUp reads to the log's end, which it requires to lie at or past the sequence mark.
func (c *LogCopy) CatchUp(ctx context.Context, mark uint64) error {
	return c.log.scanPast(ctx, &c.cursor, mark, func(r record) {
		area := strings.TrimPrefix(r.subject, c.log.prefix)
		c.Areas[area] = append(c.Areas[area], r.data)
	})
}

// scanPast moves a cursor to the stream's end, and does not believe in an end before mark.
func (s *stream) scanPast(ctx context.Context, cursor *uint64, mark uint64, visit func(record)) error {
	var backoff task.Backoff
	for began := time.Now(); ; {
		err := s.scan(ctx, ">", *cursor, func(r record) {
			*cursor = r.sequence
			visit(r)
		})
		switch {
		case err != nil || *cursor >= mark:
			return err
		case time.Since(began) > readPatience:
			return fmt.Errorf("%s acknowledged message %d, but reads end at %d", s.name, mark, *cursor)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}
