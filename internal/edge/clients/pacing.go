package clients

import "time"

const (
	// leastMargin is how long before its poll a packet should arrive, over a link without any jitter.
	leastMargin = time.Millisecond
	// A link's jitter fades with this time constant. It triples, up to the most, whenever a packet misses its poll.
	leastMemory = 2 * time.Second
	mostMemory  = 64 * time.Second
	// More inputs than maxBunch in one packet show that the client or its link has stalled.
	maxBunch = 8
	// maxReported is what a snapshot's byte holds.
	maxReported = 255
)

// pacing works out the queue length that a snapshot reports. A client slows its ticks while the mean of
// that is above a half, and hurries them while it is below.
//
// An area counts whole inputs. By its count, a packet that comes just in time looks like one that comes almost
// a tick early, so a client would settle a whole tick early. The gateway knows how early packets come. While
// the link is steady, it adds that fraction of a tick to the count, less a margin for the link's jitter.
// It rounds to a whole number and carries the rest to the next snapshot, so the client's mean has the fraction.
type pacing struct {
	// arrivedAt is when the last packet that was timed arrived, and newest the sequence of its last input.
	arrivedAt time.Duration
	newest    uint64
	// early is how long before its poll that packet arrived, and bunch how many inputs it was sent for.
	early time.Duration
	bunch uint64
	// jitter is the most by which packets have lately been late, each by the one before it.
	jitter, memory time.Duration
	// tolerance is how late the next packet may be without missing its poll, or 0 if the link was not steady.
	tolerance time.Duration
	// lag is the last snapshot's tick less its last input. It rises when the area has had no input for a tick.
	lag   int64
	carry time.Duration
}

// steady reports whether the link keeps time well enough to gain from a finer measure than a tick.
func (p *pacing) steady(tick time.Duration) bool { return p.memory > 0 && p.jitter < tick/2 }

// margin is how long before its poll a packet should arrive.
func (p *pacing) margin() time.Duration { return leastMargin + p.jitter + p.jitter/4 }

// notePacket times a packet that the client sent as soon as it had made the input of sequence newest.
func (p *pacing) notePacket(newest uint64, arrivedAt, pollDueAt, tick time.Duration) {
	bunch := newest - p.newest
	gap := arrivedAt - p.arrivedAt
	late := gap - time.Duration(min(bunch, maxBunch))*tick
	switch {
	case p.memory == 0 || bunch > maxBunch:
		p.memory = max(p.memory, leastMemory)
		late = tick
	case p.tolerance > 0 && late > p.tolerance:
		p.memory = min(3*p.memory, mostMemory)
	}
	faded := p.jitter - p.jitter*min(max(gap, 0), p.memory)/p.memory
	p.jitter = min(max(faded, late), tick)
	p.arrivedAt = arrivedAt
	p.newest = newest
	p.early = min(pollDueAt-arrivedAt, tick)
	p.bunch = bunch
	p.tolerance = 0
	if p.steady(tick) {
		p.tolerance = max(p.early, p.margin())
	}
}

// report returns the queue length for the snapshot of an area's update.
func (p *pacing) report(u *playerUpdate, tick time.Duration) uint8 {
	lag := int64(u.tick - u.lastInput)
	if lag > p.lag {
		p.jitter = tick
	}
	p.lag = lag
	queued := time.Duration(min(u.queuedInputs, maxReported))
	if !p.steady(tick) {
		return uint8(queued)
	}
	// The later inputs of a packet wait in the area for their turn, however late it comes. That is no time to spare.
	forTheirTurn := time.Duration(p.bunch-1) * tick / 2
	spare := queued*tick - forTheirTurn + p.early - p.margin()
	exact := tick/2 + spare + p.carry
	rounded := min(max((exact+tick/2)/tick, 0), maxReported)
	p.carry = min(max(exact-rounded*tick, -tick), tick)
	return uint8(rounded)
}
