package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/edge/view"
)

const (
	// overloadWindow outlasts the stalls of a split or a collection.
	overloadWindow = 2 * time.Second
	// overloadClients is the fewest that count as an overload. It keeps a few clients in a slow area
	// from closing the gateway to everyone.
	overloadClients = 256
	// Logins stop when one snapshot in this many is missed, and go on when half as many are.
	missedOneIn = 10
)

// overloadDetector counts, window by window, the snapshots that clients missed because this gateway
// or their area fell behind. A client's own link has no part in it.
type overloadDetector struct {
	since        time.Duration
	made, missed uint64
	// skipped counts the updates that the gateway passed over, which shows its own lag however long.
	skipped    uint64
	overloaded bool
}

// noteSnapshot takes the ticks since the client's last. A longer gap than a second is an outage, not overload.
func (d *overloadDetector) noteSnapshot(gap uint64, scene view.Settings) {
	if gap <= uint64(scene.TickRate) {
		d.made++
		d.missed += max(gap/scene.SendPeriod(), 1) - 1
	}
}

func (d *overloadDetector) noteSkipped(updates int) { d.skipped += uint64(updates) }

// review gives a verdict and starts a new window, if the present one is over.
func (d *overloadDetector) review(now time.Duration, clients int) {
	if now-d.since < overloadWindow {
		return
	}
	oneIn := uint64(missedOneIn)
	if d.overloaded {
		oneIn *= 2
	}
	missed := max(d.missed, d.skipped)
	// A window without any snapshot is no sign of recovery.
	tooMany := missed*oneIn > d.made+missed || d.overloaded && d.made == 0
	*d = overloadDetector{since: now, overloaded: clients >= overloadClients && tooMany}
}
