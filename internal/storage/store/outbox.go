package store

import (
	"context"
	"time"
)

// DefaultOutboxKeep is how long a new world keeps the messages of its outboxes.
const DefaultOutboxKeep = 7 * 24 * time.Hour

// Outbox holds the messages of all of a world's outboxes. They share one sequence, and expire oldest first.
// An outbox's name is one token of letters, digits and "-_".
type Outbox interface {
	// Append adds a message to an outbox. It is sent exactly once.
	Append(ctx context.Context, name string, data []byte) error
	// Extent reads from the leader.
	Extent(ctx context.Context) (Extent, error)
	// Read returns an outbox's next messages above a sequence, and stops once they have maxBytes.
	// A stale read may end early, but never has a gap.
	Read(ctx context.Context, name string, after uint64, maxBytes int) (Stretch, error)
	// TimeOf returns when the message with a sequence was stored, in Unix nanoseconds, or gives ErrNotFound.
	TimeOf(ctx context.Context, sequence uint64) (int64, error)
	// Listen calls heard with the name of each outbox that gets a message from now on, until ctx ends. It may miss some,
	// and fails only if it cannot begin. heard must not wait.
	Listen(ctx context.Context, heard func(name string)) error
}

// Extent says which sequences an Outbox holds.
type Extent struct {
	// Instance differs between two streams that have had the same name, as before and after a restore.
	Instance string
	// All below First have expired. Last is the highest that has been given out. If nothing is held, First is Last+1.
	First, Last uint64
	// LastTime is TimeOf(Last). It is 0 if nothing is held, or if the store keeps no times since it cannot be rolled back.
	LastTime int64
}

// Stretch is a part of one outbox.
type Stretch struct {
	// Extent is as it was when the read ended.
	Extent
	// Messages holds, in order, all of the outbox's that lie above the sequence asked for, from First on, and up to Through.
	Messages []Message
	// Through is at least the sequence asked for.
	Through uint64
}
