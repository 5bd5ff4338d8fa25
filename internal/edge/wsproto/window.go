package wsproto

import "time"

const (
	// queueTolerance is how long batches may wait on the way, beyond the link's own round trip.
	queueTolerance = 250 * time.Millisecond
	firstWindow    = 8
	// A window covers a second of batches at the usual rate, and two round trips at the highest.
	baseWindow, batchesPerTripSecond = 24, 120
)

// Window decides how many batches may be on their way to a client. TCP hides how far behind a
// reader is, and its buffers can hold minutes of play. A pong shows that all before its ping was read.
type Window struct {
	size     uint64
	quickest time.Duration
}

// Size is at least 1.
func (w *Window) Size() uint64 {
	if w.size == 0 {
		return firstWindow
	}
	return w.size
}

// Pong notes the round trip of a ping that had that many unread batches ahead of it.
func (w *Window) Pong(ahead uint64, trip time.Duration) {
	if w.quickest == 0 || trip < w.quickest {
		w.quickest = trip
	}
	if bearable := w.quickest + queueTolerance; trip > bearable {
		w.size = max(1, ahead*uint64(bearable)/uint64(trip))
	} else {
		w.size = min(w.Size()+1+w.Size()/4, baseWindow+uint64(w.quickest.Seconds()*batchesPerTripSecond))
	}
}
