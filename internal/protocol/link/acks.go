package link

import "time"

const (
	historySize = 256
	lossWeight  = 1.0 / 64
	// silenceLimit is how long a packet waits for a peer that acknowledges nothing newer.
	silenceLimit = 2 * time.Second
)

// arrivals records the peer's packets. In its masks, bit i stands for packet newest-i.
type arrivals struct {
	newest      uint64
	newestAt    time.Duration
	seen, acked uint64
}

// stale reports whether a packet is a duplicate, or too old to tell.
func (a *arrivals) stale(sequence uint64) bool {
	behind := a.newest - sequence
	return sequence <= a.newest && (behind > ackBits || a.seen>>behind&1 != 0)
}

func (a *arrivals) add(now time.Duration, sequence uint64, hasBody bool) {
	if sequence > a.newest {
		ahead := sequence - a.newest
		*a = arrivals{newest: sequence, newestAt: now, seen: a.seen<<ahead | 1, acked: a.acked<<ahead | 1}
		return
	}
	bit := uint64(1) << (a.newest - sequence)
	a.seen |= bit
	if !hasBody {
		a.acked |= bit
	}
}

// history records our own recent packets and what became of them.
type history struct {
	newest    uint64
	newestAck uint64
	judged    uint64 // packets up to here count in lost and loss
	lost      uint64
	loss      float64
	waiting   backlog
	sentAt    [historySize]uint32 // microseconds; only differences matter
}

// backlog has bit i set while packet newest-i is unacknowledged.
type backlog [historySize / 64]uint64

func (b *backlog) push() {
	carry := uint64(1)
	for i, word := range b {
		b[i] = word<<1 | carry
		carry = word >> 63
	}
}

func (b *backlog) has(i uint64) bool { return b[i/64]>>(i%64)&1 != 0 }

// take clears the bits of mask, counted from bit i, and returns those that were set.
func (b *backlog) take(i, mask uint64) (taken uint64) {
	word, shift := i/64, i%64
	if word < uint64(len(b)) {
		taken = b[word] >> shift & mask
		b[word] &^= mask << shift
	}
	if word+1 < uint64(len(b)) {
		taken |= b[word+1] << (64 - shift) & mask
		b[word+1] &^= mask >> (64 - shift)
	}
	return taken
}

func (h *history) add(now time.Duration) uint64 {
	h.newest++
	h.sentAt[h.newest%historySize] = uint32(now.Microseconds())
	h.waiting.push()
	return h.newest
}

func (h *history) age(now time.Duration, sequence uint64) time.Duration {
	// Signed, because a packet's arrival may be stamped just before the last Begin.
	return time.Duration(int32(uint32(now.Microseconds())-h.sentAt[sequence%historySize])) * time.Microsecond
}

// acknowledge takes a mask whose bit i stands for packet ack-i, and returns the bits that are news.
func (h *history) acknowledge(ack, acked uint64) (fresh uint64) {
	h.newestAck = max(h.newestAck, ack)
	return h.waiting.take(h.newest-ack, acked)
}

// judge counts each packet whose fate is plain, or whose slot the next packet needs.
func (h *history) judge(now, timeout time.Duration) {
	for h.judged < h.newest {
		sequence := h.judged + 1
		outcome := 0.0
		if h.waiting.has(h.newest - sequence) {
			patience := timeout
			if sequence > h.newestAck {
				patience += silenceLimit
			}
			if h.age(now, sequence) < patience && h.newest-h.judged < historySize {
				return
			}
			h.lost++
			outcome = 1
		}
		h.loss += (outcome - h.loss) * lossWeight
		if h.loss < 1e-9 {
			h.loss = 0 // decaying further would end in slow subnormal arithmetic
		}
		h.judged = sequence
	}
}
