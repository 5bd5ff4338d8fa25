package cut

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// history holds one journal's messages in order. It drops what lies before a whole checkpoint, so a long read of a busy world does not fill memory.
type history struct {
	messages []store.Message
	// start is the sequence at which the last whole checkpoint begins.
	start uint64
}

// add takes messages in any order.
func (h *history) add(m store.Message) {
	if m.Sequence < h.start {
		return
	}
	place, _ := slices.BinarySearchFunc(h.messages, m.Sequence, func(other store.Message, sequence uint64) int {
		return cmp.Compare(other.Sequence, sequence)
	})
	h.messages = slices.Insert(h.messages, place, m)
	if first, whole := h.checkpointEndingAt(place); whole {
		h.messages = slices.Delete(h.messages, 0, first)
		h.start = h.messages[0].Sequence
	}
}

// checkpointEndingAt finds the first chunk of a checkpoint, given its last.
func (h *history) checkpointEndingAt(place int) (first int, whole bool) {
	last, err := journal.Inspect(h.messages[place].Data)
	first = place - int(last.Number)
	if err != nil || last.Kind != "checkpoint" || last.Number+1 != last.Chunks || first < 0 {
		return 0, false
	}
	opening, err := journal.Inspect(h.messages[first].Data)
	return first, err == nil && opening.Number == 0 && opening.Epoch == last.Epoch && opening.Index == last.Index
}
