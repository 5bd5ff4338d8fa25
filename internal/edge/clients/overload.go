package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/edge/view"
)

const (
	overloadWindow = 500 * time.Millisecond
	// A gateway is overloaded if it passes over one update in this many.
	skippedOneIn = 10
)

// overloadDetector counts, window by window, the snapshots that clients missed because this gateway
// or their area fell behind. A client's own link has no part in it.
type overloadDetector struct {
	since time.Duration
	// made counts the snapshots, and onTime those that followed the one before without a gap.
	made, onTime uint64
	// delayed counts the send periods that the others spanned.
	delayed uint64
	// skipped counts the updates that the gateway passed over, which shows its own lag however long.
	skipped    uint64
	overloaded bool
}

// noteSnapshot takes the ticks since the client's last. A longer gap than a second is an outage, not overload.
func (d *overloadDetector) noteSnapshot(gap uint64, scene view.Settings) {
	if gap > uint64(scene.TickRate) {
		return
	}
	d.made++
	if periods := gap / scene.SendPeriod(); periods > 1 {
		d.delayed += periods
	} else {
		d.onTime++
	}
}

func (d *overloadDetector) noteSkipped(updates int) { d.skipped += uint64(updates) }

// review gives a verdict and starts a new window, if the present one is over.
func (d *overloadDetector) review(now time.Duration) {
	if now-d.since < overloadWindow {
		return
	}
	lags := d.skipped*skippedOneIn > d.made+d.skipped
	// Areas count only if they are slow for most clients, so that one slow area keeps nobody out of the others.
	mostAreDelayed := d.delayed > d.onTime
	*d = overloadDetector{since: now, overloaded: lags || mostAreDelayed}
}
