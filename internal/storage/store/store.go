// Package store says what logic may ask of a world's durable state. Package natsstore
// keeps that state in JetStream, and package memstore in memory.
//
// A write has three outcomes: applied, rejected and unknown. Only an
// acknowledged compare-and-set proves anything; reads and watches may be stale.
package store

import (
	"context"
	"errors"
	"time"
)

// Format is the version of what this release stores. docs/compatibility.md says when it rises.
const Format = 2

// ElectionPatience is how long writes must stay missing before they count as lost. It outlasts an election,
// during which a node of a cluster may answer with an old state.
const ElectionPatience = 10 * time.Second

// Errors that callers tell apart with errors.Is. A write that fails with any
// error but ErrUnknown was not applied and never will be.
var (
	// ErrNotFound means that the key or journal holds nothing.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that the stored revision is not the expected one.
	ErrConflict = errors.New("revision conflict")
	// ErrBusy means that the write was turned away before its revision was
	// compared, usually because another is in flight. Try again.
	ErrBusy = errors.New("store is busy")
	// ErrFull means that NATS has no room for the write.
	ErrFull = errors.New("NATS storage is full")
	// ErrUnknown means that no answer came. A write may still land.
	ErrUnknown = errors.New("no answer from NATS")
	// ErrNotProvisioned means that one of the world's streams is missing.
	ErrNotProvisioned = errors.New("world is not provisioned")
	// ErrNewerFormat means that a later release wrote the world's data.
	ErrNewerFormat = errors.New("stored format is too new")
)

// Transient reports whether an operation failed for a reason that may pass by itself.
func Transient(err error) bool {
	return errors.Is(err, ErrUnknown) || errors.Is(err, ErrBusy)
}

// Entry is the state of one key.
type Entry struct {
	Key      string
	Value    []byte
	Revision uint64
	Deleted  bool
}

// Bucket is a key-value store that is written only by compare-and-set. Keys are
// dot-separated tokens of letters, digits and "-_=/". A filter is a key that
// may hold NATS wildcards; "" matches every key.
type Bucket interface {
	// Get reads from the leader. With ErrNotFound, the entry's Revision is that
	// of the key's tombstone, or 0: what Swap expects in order to create it.
	Get(ctx context.Context, key string) (Entry, error)
	// Swap writes value if the key is at the expected revision, and returns the
	// new one. 0 expects no message at all, not even a tombstone. The write is
	// sent exactly once.
	Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error)
	// Remove replaces the given revision, which must not be 0, with a tombstone
	// that expires after about a minute.
	Remove(ctx context.Context, key string, revision uint64) error
	// List returns every live entry that matches, sorted by key, or an error.
	List(ctx context.Context, filter string) ([]Entry, error)
	// Since returns the entries above a revision, oldest first, with the tombstones that have not expired.
	Since(ctx context.Context, revision uint64) ([]Entry, error)
	// Page is Since for a filter and a few megabytes. If more is set, there are entries, and the next page
	// starts after the last of them. A key that is written between two pages may be on both.
	Page(ctx context.Context, filter string, after uint64) (entries []Entry, more bool, err error)
	// Watch calls apply with the live entries and then with changes, in rising
	// revisions per key, until ctx ends. It restarts itself after a failure and
	// then reports keys that vanished meanwhile as Deleted. It calls synced, if
	// not nil, after each load. Both run on the caller's goroutine.
	Watch(ctx context.Context, filter string, apply func(Entry), synced func())
}

// Peeker is a Bucket that has a read which costs less than Get, and is more often stale.
type Peeker interface {
	Peek(ctx context.Context, key string) (Entry, error)
}

// Beats holds heartbeats, which expire 15 s after they were put. List and Watch
// behave as those of Bucket; Watch reports an expired entry as Deleted.
type Beats interface {
	Put(ctx context.Context, key string, value []byte) error
	Delete(ctx context.Context, key string) error
	List(ctx context.Context, filter string) ([]Entry, error)
	Watch(ctx context.Context, filter string, apply func(Entry), synced func())
}

// Message is one message of a Log. Sequences are shared by all areas, so those
// of one area rise with gaps.
type Message struct {
	Sequence uint64
	Data     []byte
}

// Log holds one sequence of messages per area. A read that races a purge may
// leave purged messages out without an error.
type Log interface {
	// Append adds data if the area's last message has the expected sequence
	// (0: there is none), and returns its sequence. It is sent exactly once.
	Append(ctx context.Context, area string, data []byte, expected uint64) (uint64, error)
	// Last reads the area's last message from the leader, or gives ErrNotFound.
	Last(ctx context.Context, area string) (Message, error)
	// Read returns the area's messages in order; none is not an error.
	Read(ctx context.Context, area string) ([]Message, error)
	// ReadAfter returns the area's messages with a sequence above after.
	ReadAfter(ctx context.Context, area string, after uint64) ([]Message, error)
	// ReadAll returns every area's messages up to one sequence: all that the log
	// held at that point, and perhaps some that were purged during the read.
	ReadAll(ctx context.Context) (map[string][]Message, error)
	// Page returns the next few messages above a sequence: those of every area, and of the Shelf.
	Page(ctx context.Context, after uint64) (Page, error)
	// Areas lists the areas that have messages, sorted. It may miss some while others come and go.
	Areas(ctx context.Context) ([]string, error)
	// Count returns how many areas have messages.
	Count(ctx context.Context) (int, error)
	// Purge drops the area's messages below a sequence; 0 drops them all.
	Purge(ctx context.Context, area string, before uint64) error
}

// Page is a stretch of what a Log and its Shelf hold.
type Page struct {
	// Messages is in order of sequence. It is empty only if Last is set.
	Messages []Stored
	// Head is the highest sequence that had been given out before the page was read.
	Head uint64
	// Last says that nothing followed these, at a moment when all of them had been read.
	Last bool
}

// Stored is a message of a Log, which has an Area, or of a Shelf, which has a Name.
type Stored struct {
	Area string
	Place
}

// BlankLife is about how long a blank stays on the Shelf.
const BlankLife = time.Minute

// Place is what the Shelf holds under one name.
type Place struct {
	Name string
	Message
}

// Shelf holds the keyed entities that rest. It shares its sequences with the Log, so one cut covers both.
// A name is dot-separated tokens of letters, digits and "-_".
type Shelf interface {
	// Get reads from the leader, or gives ErrNotFound. A blank is a message without data.
	Get(ctx context.Context, name string) (Message, error)
	// Peek is Get from any replica. It costs less, and is more often stale.
	Peek(ctx context.Context, name string) (Message, error)
	// Swap replaces the message that has the expected sequence (0: there is none), and returns the new one.
	// With no data it writes a blank, which expires after BlankLife. It is sent exactly once.
	Swap(ctx context.Context, name string, data []byte, expected uint64) (uint64, error)
	// Page returns some of the places above a sequence, oldest first, blanks included, and none only if there is none.
	// group is the first token of their names, or "" for any. A place that is written meanwhile comes again on a later page.
	Page(ctx context.Context, group string, after uint64) ([]Place, error)
}

// Store is the durable state of one world.
type Store struct {
	Areas, Migrations, Rooms, Players Bucket
	Heartbeats                        Beats
	Journal                           Log
	Shelf                             Shelf
	Outbox                            Outbox
	// Levels holds the files of levels, as package levelstore lays them out.
	Levels Bucket
}
