package link

import (
	"slices"
	"time"
)

const (
	firstTimeout = 250 * time.Millisecond
	// ackAllowance covers the wait for the peer's next packet, at 20 a second.
	ackAllowance = 60 * time.Millisecond
	minimumSlots = 5
	minimumSlot  = 2 * time.Second
)

// roundTrip estimates the round-trip time from samples.
type roundTrip struct {
	measured                    bool
	latest, smoothed, deviation time.Duration
	minimums                    [minimumSlots]time.Duration // newest first
	slotStart                   time.Duration
}

func (r *roundTrip) add(now, sample time.Duration) {
	if !r.measured {
		r.measured = true
		r.smoothed = sample
		r.deviation = sample / 4
		r.slotStart = now - minimumSlots*minimumSlot
	}
	r.latest = sample
	r.deviation += ((sample - r.smoothed).Abs() - r.deviation) / 4
	r.smoothed += (sample - r.smoothed) / 8

	elapsed := (now - r.slotStart) / minimumSlot
	r.slotStart += elapsed * minimumSlot
	for range min(elapsed, minimumSlots) {
		copy(r.minimums[1:], r.minimums[:])
		r.minimums[0] = sample
	}
	r.minimums[0] = min(r.minimums[0], sample)
}

func (r *roundTrip) least() time.Duration { return slices.Min(r.minimums[:]) }

// timeout returns how long to wait for an acknowledgement before resending.
func (r *roundTrip) timeout() time.Duration {
	if !r.measured {
		return firstTimeout
	}
	return r.smoothed + 2*r.deviation + ackAllowance
}
