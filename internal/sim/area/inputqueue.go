package area

import (
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

// inputQueue holds the inputs of a player that have yet to be applied. It must not be copied.
type inputQueue struct {
	// next is the sequence after the newest input that it has taken.
	next uint64
	// waiting is oldest first. It lies in room, unless a stall has made it longer than that.
	waiting []numberedInput
	room    [calmQueue + maxInputsPerTick]numberedInput
}

type numberedInput struct {
	sequence uint64
	motion.Input
}

// restart empties the queue. lastApplied is the sequence of the player's latest input.
func (q *inputQueue) restart(lastApplied uint64) {
	q.next = lastApplied + 1
	q.waiting = nil
}

// add takes those inputs of a run that are new. A run that would leave a gap is ignored,
// unless maySkip says that nothing older will come.
func (q *inputQueue) add(run *wire.Run, maySkip bool) {
	if run.First > q.next && !maySkip {
		return
	}
	if len(q.waiting) <= len(q.room) {
		q.waiting = append(q.room[:0], q.waiting...)
	}
	for i := range run.Inputs {
		if sequence := run.First + uint64(i); sequence >= q.next && len(q.waiting) < wire.MaxRun {
			q.waiting = append(q.waiting, numberedInput{sequence, run.Inputs[i]})
			q.next = sequence + 1
		}
	}
}

// drop forgets the oldest inputs.
func (q *inputQueue) drop(count int) { q.waiting = q.waiting[count:] }
