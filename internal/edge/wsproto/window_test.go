package wsproto

import (
	"testing"
	"time"
)

// TestWindowKeepsSnapshotsFresh offers 20 batches a second to links of several speeds.
func TestWindowKeepsSnapshotsFresh(t *testing.T) {
	const ms, period, length = time.Millisecond, 50 * time.Millisecond, time.Minute
	for _, link := range []struct{ perBatch, trip time.Duration }{{ms, ms}, {ms, 400 * ms}, {115 * ms, 20 * ms}, {900 * ms, 20 * ms}} {
		var w Window
		var sent, read, pinged uint64
		var freeAt, pingedAt, pongAt, oldest time.Duration
		for now := time.Duration(0); now < length; now += ms {
			if pongAt != 0 && now >= pongAt {
				w.Pong(pinged-read, now-pingedAt)
				read, pongAt = pinged, 0
			}
			if now%period == 0 && sent-read < w.Size() {
				sent, freeAt = sent+1, max(now, freeAt)+link.perBatch
				if now > length/3 {
					oldest = max(oldest, freeAt-now)
				}
			}
			if pongAt == 0 && (2*(sent-read) >= w.Size() || now == 0) {
				pinged, pingedAt, pongAt = sent, now, max(now, freeAt)+link.trip
			}
		}
		if possible := uint64(length / max(period, link.perBatch)); sent < possible*3/4 || oldest > time.Second+2*link.perBatch {
			t.Errorf("%v: %d of %d batches went, and one waited %v", link, sent, possible, oldest)
		}
	}
}
