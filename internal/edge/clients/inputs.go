package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

// inputQueue holds a client's inputs until its area has applied them.
type inputQueue struct {
	// pending has consecutive sequences, from first.
	pending []motion.Input
	first   uint64
	// forwarded counts those of pending that the area has been sent.
	forwarded int
	// lastApplied is the highest sequence that any area has acknowledged.
	lastApplied uint64
	// progressAt is when the wait for an acknowledgement last began.
	progressAt time.Duration
	// usual is where pending lies, unless a stall has made it longer.
	usual [8]motion.Input
}

// next returns the sequence that follows the newest input.
func (q *inputQueue) next() uint64 { return q.first + uint64(len(q.pending)) }

// unseen returns a run without the inputs that have come before.
func (q *inputQueue) unseen(run wire.Run) wire.Run {
	if next := q.next(); run.First < next {
		seen := min(next-run.First, uint64(len(run.Inputs)))
		return wire.Run{First: next, Inputs: run.Inputs[seen:]}
	}
	return run
}

// add appends what unseen returned. The oldest inputs give way after a gap, or if there are too many.
func (q *inputQueue) add(now time.Duration, run wire.Run) {
	if run.First > q.next() {
		q.clear()
		q.first = run.First
	}
	if len(q.pending) == 0 {
		q.progressAt = now
	}
	if excess := len(q.pending) + len(run.Inputs) - wire.MaxRun; excess > 0 {
		q.dropOldest(excess)
	}
	q.pending = append(q.pending, run.Inputs...)
}

// takeUnforwarded returns the inputs that the area has not been sent, and counts them as sent.
func (q *inputQueue) takeUnforwarded() (run wire.Run, fromOldest bool) {
	run = wire.Run{First: q.first + uint64(q.forwarded), Inputs: q.pending[q.forwarded:]}
	fromOldest = q.forwarded == 0
	q.forwarded = len(q.pending)
	return run, fromOldest
}

// acknowledge forgets the inputs up to the one that the area applied last.
func (q *inputQueue) acknowledge(now time.Duration, applied uint64) {
	q.lastApplied = max(q.lastApplied, applied)
	if applied >= q.first {
		q.dropOldest(int(min(applied-q.first+1, uint64(len(q.pending)))))
		q.progressAt = now
	}
}

// stalled reports that the area has acknowledged nothing for too long.
func (q *inputQueue) stalled(now time.Duration) bool {
	return len(q.pending) > 0 && now-q.progressAt >= resendAfter
}

// rewind counts all that is pending as not yet sent.
func (q *inputQueue) rewind(now time.Duration) {
	q.forwarded = 0
	q.progressAt = now
}

// skipTo has an empty queue expect a later sequence, as that of a client which has played elsewhere.
func (q *inputQueue) skipTo(sequence uint64) {
	if len(q.pending) == 0 {
		q.first = max(q.first, sequence)
	}
}

func (q *inputQueue) clear() { q.dropOldest(len(q.pending)) }

func (q *inputQueue) dropOldest(count int) {
	if rest := q.pending[count:]; len(rest) <= len(q.usual) {
		q.pending = append(q.usual[:0], rest...)
	} else {
		q.pending = rest
	}
	q.first += uint64(count)
	q.forwarded = max(0, q.forwarded-count)
}
