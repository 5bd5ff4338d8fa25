package task

import (
	"context"
	"time"
)

const (
	firstPause   = 2 * time.Millisecond
	longestPause = 250 * time.Millisecond
)

// Backoff spaces attempts out. The zero value is ready to use.
type Backoff struct{ pause time.Duration }

// Wait pauses, for about twice as long as last time, or fails when ctx ends.
func (b *Backoff) Wait(ctx context.Context) error {
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	jitter := time.Duration(IntN(ctx, int(b.pause/2)))
	return Sleep(ctx, b.pause/2+jitter)
}

// AtLongest reports whether the pauses have stopped growing, which takes about a third of a second.
func (b *Backoff) AtLongest() bool { return b.pause == longestPause }
