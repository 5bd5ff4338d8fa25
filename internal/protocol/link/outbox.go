package link

import (
	"encoding/binary"
	"slices"
	"time"
)

const (
	// maxSpans holds back new data, so that a silent peer costs little time per packet.
	maxSpans = 256
	// Buffers up to these sizes are kept while idle.
	keptBytes = 256
	keptSpans = 8
)

// span is a run of the stream that was sent and is not acknowledged.
type span struct {
	start, end uint64
	sentAt     time.Duration
	sequence   uint64 // the last packet that carried it
	carriers   uint64 // bit i is set if packet sequence-i carried it
	before     tally  // the messages that end at or before start
}

// tally counts the whole messages up to some point of the stream.
type tally struct {
	messages uint64
	end      uint64 // the offset after the last of them
}

// deadline tells which spans count as lost.
type deadline struct {
	sentBy    time.Duration
	newestAck uint64
}

func (d deadline) missed(s *span) bool { return s.sentAt <= d.sentBy || s.sequence < d.newestAck }

// outbox is the sending half of the reliable stream.
type outbox struct {
	maxBacklog int
	queued     uint64
	// Messages are counted as they are sent, since the buffer has left the cache by the time of their acknowledgement.
	sent, delivered tally
	buffer          []byte
	origin          uint64 // offset of buffer[0]
	next            uint64 // offset of the first byte never sent
	spans           []span // in stream order
	peak            int    // most bytes held since the last trim
}

func (o *outbox) end() uint64 { return o.origin + uint64(len(o.buffer)) }

// base returns the offset of the oldest unacknowledged byte.
func (o *outbox) base() uint64 {
	if len(o.spans) > 0 {
		return o.spans[0].start
	}
	return o.next
}

func (o *outbox) queue(message []byte) error {
	if len(message) > o.maxBacklog-int(o.end()-o.base()) {
		return ErrBacklog
	}
	// Waiting until half is spent keeps the copying linear.
	if spent := int(o.delivered.end - o.origin); spent > 0 && spent >= len(o.buffer)/2 {
		o.buffer = append(o.buffer[:0], o.buffer[spent:]...)
		o.origin = o.delivered.end
	}
	o.buffer = binary.AppendUvarint(o.buffer, uint64(len(message)))
	o.buffer = append(o.buffer, message...)
	o.peak = max(o.peak, len(o.buffer))
	o.queued++
	return nil
}

// fresh returns how many new bytes the next packet may carry.
func (o *outbox) fresh() int {
	if len(o.spans) >= maxSpans {
		return 0
	}
	return int(min(min(o.end(), o.base()+window)-o.next, maxFresh))
}

// lostRun finds the first lost span at or after index from. It returns that
// span's index and the length of it and of the lost spans that adjoin it.
func (o *outbox) lostRun(from int, d deadline) (first, after, length int) {
	for from < len(o.spans) && !d.missed(&o.spans[from]) {
		from++
	}
	for after = from; after < len(o.spans); after++ {
		s := &o.spans[after]
		if !d.missed(s) || s.start != o.spans[from].start+uint64(length) {
			break
		}
		length += int(s.end - s.start)
	}
	return from, after, length
}

func (o *outbox) due(d deadline) int {
	total := segmentSize(o.fresh())
	for i := 0; i < len(o.spans); {
		var length int
		_, i, length = o.lostRun(i, d)
		total += segmentSize(length)
	}
	return total
}

// write appends resends and then new data, as far as room allows.
func (o *outbox) write(dst []byte, room int, sequence uint64, now time.Duration, d deadline) []byte {
	fresh := o.fresh()
	// A segment is written once it is known whether another follows.
	pending := segment{more: true}
	take := func(start uint64, length int) {
		if pending.data != nil {
			dst = appendSegment(dst, pending)
		}
		pending.offset = start
		pending.data = o.buffer[start-o.origin:][:length]
		room -= segmentSize(length)
	}
	for i := 0; i < len(o.spans); {
		first, after, length := o.lostRun(i, d)
		length = min(length, segmentCapacity(room))
		if length == 0 {
			break
		}
		take(o.spans[first].start, length)
		o.resent(first, length, sequence, now)
		i = after
	}
	if length := min(fresh, segmentCapacity(room)); length > 0 {
		take(o.next, length)
		end := o.next + uint64(length)
		o.spans = append(o.spans, span{start: o.next, end: end, sentAt: now, sequence: sequence, carriers: 1, before: o.sent})
		o.next = end
		o.sent = o.countOn(o.sent, end)
	}
	if pending.data == nil {
		return dst
	}
	pending.more = false
	return appendSegment(dst, pending)
}

// resent notes that a packet carries length bytes from span i on, and splits a span that it carries in part.
func (o *outbox) resent(i, length int, sequence uint64, now time.Duration) {
	for end := o.spans[i].start + uint64(length); i < len(o.spans) && o.spans[i].start < end; i++ {
		if rest := o.spans[i]; rest.end > end {
			rest.start = end
			rest.before = o.countOn(rest.before, end)
			o.spans[i].end = end
			o.spans = slices.Insert(o.spans, i+1, rest)
		}
		s := &o.spans[i]
		s.carriers = s.carriers<<(sequence-s.sequence) | 1
		s.sequence = sequence
		s.sentAt = now
	}
}

// acknowledge takes a mask whose bit i stands for packet ack-i.
func (o *outbox) acknowledge(ack, acked uint64) {
	o.spans = slices.DeleteFunc(o.spans, func(s span) bool {
		if s.sequence <= ack {
			return acked>>(ack-s.sequence)&s.carriers != 0
		}
		return s.carriers>>(s.sequence-ack)&acked != 0
	})
	o.delivered = o.sent
	if len(o.spans) > 0 {
		o.delivered = o.spans[0].before
	}
}

// countOn extends a tally up to an offset.
func (o *outbox) countOn(t tally, offset uint64) tally {
	for t.end < offset {
		length, prefix := binary.Uvarint(o.buffer[t.end-o.origin:])
		end := t.end + uint64(prefix) + length
		if end > offset {
			break
		}
		t = tally{t.messages + 1, end}
	}
	return t
}

// trim gives back memory that a burst needed and recent traffic did not.
func (o *outbox) trim() {
	live := o.buffer[o.delivered.end-o.origin:]
	if cap(o.buffer) > max(keptBytes, 4*o.peak) {
		o.buffer = append([]byte(nil), live...)
		o.origin = o.delivered.end
	}
	if o.peak == 0 && cap(o.spans) > keptSpans {
		o.spans = nil
	}
	o.peak = len(live)
}
