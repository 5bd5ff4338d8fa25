package netcode

const replayWindowSize = 256

// replayWindow remembers which of the latest sequence numbers have arrived.
// It only subtracts, so it also works at the top of the range.
type replayWindow struct {
	newest   uint64
	received [replayWindowSize / 64]uint64
}

// seen reports whether sequence has arrived before or is too old to tell.
func (w *replayWindow) seen(sequence uint64) bool {
	if sequence > w.newest {
		return false
	}
	word, bit := w.slot(sequence)
	return w.newest-sequence >= replayWindowSize || *word&bit != 0
}

// mark records an authenticated sequence number that was not seen.
func (w *replayWindow) mark(sequence uint64) {
	if sequence > w.newest {
		for back := range min(sequence-w.newest, replayWindowSize) {
			word, bit := w.slot(sequence - back)
			*word &^= bit
		}
		w.newest = sequence
	}
	word, bit := w.slot(sequence)
	*word |= bit
}

func (w *replayWindow) slot(sequence uint64) (word *uint64, bit uint64) {
	return &w.received[sequence%replayWindowSize/64], 1 << (sequence % 64)
}
