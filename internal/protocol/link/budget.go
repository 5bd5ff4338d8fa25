package link

import "time"

const (
	minBurst      = 1200
	burstSeconds  = 0.1
	floorRate     = 3 << 10
	shrinkFactor  = 0.7
	minRecovery   = 1 << 10 // bytes a second, each second
	recoveryShare = 0.05    // of the configured rate, each second
	reviewPeriod  = 250 * time.Millisecond
	// queueTolerance is how far above MinRTT jitter alone may lift the round trip.
	queueTolerance = 120 * time.Millisecond
	lossTolerance  = 0.15
	// lossEvidence is how many packets beyond the tolerance must be lost before
	// it counts. Jitter alone drops late bodies, and chance bunches them up.
	lossEvidence = 8
)

// Budget is a token bucket for the bytes sent to one peer. It holds 100 ms of
// its rate, and at least 1,200 bytes. The rate shrinks by 30%, at most once a
// round trip, while the link is congested. It stops at 3 KiB/s and recovers linearly.
type Budget struct {
	bucket Bucket
	// limit is the configured rate, and rate the present one.
	limit, rate  float64
	started      bool
	reviewedAt   time.Duration
	judged, lost uint64  // the endpoint's counts at the last review
	excessLoss   float64 // packets lost beyond the tolerance, less those spared since
}

// NewBudget returns a full bucket whose rate never exceeds bytesPerSecond.
func NewBudget(bytesPerSecond int) *Budget {
	b := &Budget{limit: float64(max(bytesPerSecond, 0))}
	b.rate = b.limit
	b.bucket = NewBucket(b.burst())
	return b
}

// Available returns the bytes that may be sent now. Pass the same endpoint each time,
// or nil for a transport that handles congestion itself.
func (b *Budget) Available(now time.Duration, e *Endpoint) int {
	if !b.started {
		b.started = true
		b.bucket.filledAt = now
		b.reviewedAt = now
	}
	// The time that has passed is paid at the rate that held during it.
	pastRate := b.rate
	// A change of rate takes a round trip to show.
	if elapsed := now - b.reviewedAt; e != nil && elapsed >= max(reviewPeriod, min(e.RTT(), time.Second)) {
		b.review(elapsed, e)
		b.reviewedAt = now
		b.judged = e.sent.judged
		b.lost = e.sent.lost
	}
	return int(max(b.bucket.Refill(now, pastRate, b.burst()), 0))
}

// Spend records bytes sent. Spending more than is available is a debt, which is paid first.
func (b *Budget) Spend(bytes int) { b.bucket.Spend(float64(max(bytes, 0))) }

// Rate returns the current rate in bytes a second.
func (b *Budget) Rate() int { return int(b.rate) }

func (b *Budget) burst() float64 { return max(b.rate*burstSeconds, minBurst) }

// review shrinks the rate only on fresh evidence. While a queue drains or the
// evidence is in doubt, the rate holds.
func (b *Budget) review(elapsed time.Duration, e *Endpoint) {
	ceiling := e.MinRTT() + max(queueTolerance, e.MinRTT()/2)
	queueing := e.RTT() > ceiling
	draining := e.rtt.latest <= max(ceiling, e.RTT()*9/10)
	b.excessLoss = max(0, b.excessLoss+float64(e.sent.lost-b.lost)-lossTolerance*float64(e.sent.judged-b.judged))
	switch {
	case queueing && !draining, b.excessLoss > lossEvidence:
		b.rate = max(b.rate*shrinkFactor, min(floorRate, b.limit))
		b.excessLoss = min(b.excessLoss, lossEvidence/2)
	case !queueing && b.excessLoss < lossEvidence/2:
		b.rate = min(b.rate+max(minRecovery, b.limit*recoveryShare)*elapsed.Seconds(), b.limit)
	}
}
