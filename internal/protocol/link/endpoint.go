package link

import (
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/areamesh/areamesh/internal/base/readahead"
)

var (
	// ErrBacklog means that a message was not queued because too much is unacknowledged.
	ErrBacklog = errors.New("link: too much reliable data is unacknowledged")
	// ErrMalformed means that the peer broke the format.
	ErrMalformed = errors.New("link: malformed packet")
	// ErrTooLarge means that the peer began a message above Config.MaxMessage.
	ErrTooLarge = errors.New("link: message too large")
)

const (
	defaultMaxMessage = 256 << 10
	defaultMaxBacklog = 1 << 20
	// trimInterval is the number of packets between checks for oversized buffers.
	trimInterval = 64
)

// Config sets an endpoint's limits and callbacks. The callbacks run inside
// Receive. They may call Queue, but not Begin or Receive.
type Config struct {
	// MaxMessage is the largest message accepted from the peer. Zero means 256 KiB.
	MaxMessage int
	// MaxBacklog bounds the bytes queued and unacknowledged. Zero means 1 MiB.
	MaxBacklog int
	// Message gets each message once, in order. The slice is valid during the call.
	Message func([]byte)
	// Acked, if set, is called once for each of the last 256 packets sent that
	// the peer acknowledges, in rising order within one Receive.
	Acked func(sequence uint64)
}

// Endpoint is one end of a link. Its parts lie in the order in which Receive needs them.
type Endpoint struct {
	broken   error
	received arrivals
	owesAck  bool
	in       inbox
	out      outbox
	acked    func(uint64)
	rtt      roundTrip
	sent     history
}

// ReadAhead reads what an ordinary packet needs.
func (e *Endpoint) ReadAhead() {
	readahead.Fields(&e.broken, &e.sent.waiting)
	readahead.Value(&e.sent.sentAt[e.sent.newest%historySize])
}

// New returns an endpoint that has sent and received nothing.
func New(config Config) *Endpoint {
	if config.MaxMessage <= 0 {
		config.MaxMessage = defaultMaxMessage
	}
	if config.MaxBacklog <= 0 {
		config.MaxBacklog = defaultMaxBacklog
	}
	if config.Message == nil {
		config.Message = func([]byte) {}
	}
	return &Endpoint{
		acked:    config.Acked,
		received: arrivals{acked: ^uint64(0)},
		out:      outbox{maxBacklog: config.MaxBacklog},
		in:       inbox{maxMessage: config.MaxMessage, deliver: config.Message},
	}
}

// Queue copies a message into the reliable channel, or returns ErrBacklog.
func (e *Endpoint) Queue(message []byte) error { return e.out.queue(message) }

// Queued counts the messages that Queue accepted.
func (e *Endpoint) Queued() uint64 { return e.out.queued }

// Delivered counts the queued messages that are known to have been delivered.
func (e *Endpoint) Delivered() uint64 { return e.out.delivered.messages }

// Unsent returns the bytes queued but never sent, length prefixes included.
func (e *Endpoint) Unsent() int { return int(e.out.end() - e.out.next) }

// Due returns the room that Begin needs for all that it would send now:
// resends, new data within the window (2 KiB a packet), and their framing.
func (e *Endpoint) Due(now time.Duration) int { return e.out.due(e.overdue(now)) }

// OwesAck reports whether reliable data arrived since the last Begin.
func (e *Endpoint) OwesAck() bool { return e.owesAck }

// RTT returns the smoothed round-trip time, without the time that the peer held
// its acknowledgement. It is zero until measured.
func (e *Endpoint) RTT() time.Duration { return e.rtt.smoothed }

// MinRTT returns the least round-trip time of about the last 10 s of samples.
func (e *Endpoint) MinRTT() time.Duration { return e.rtt.least() }

// Loss returns the share of roughly the last 64 packets sent that the peer never
// acknowledged. That includes packets whose body arrived late.
func (e *Endpoint) Loss() float64 { return e.sent.loss }

// Begin appends to dst a header of at most MaxHeader bytes and at most room
// bytes of due reliable data, of which 4 are enough for progress. The caller
// appends its unreliable body and sends the packet.
func (e *Endpoint) Begin(now time.Duration, dst []byte, room int) (packet []byte, sequence uint64) {
	e.sent.judge(now, e.rtt.timeout())
	sequence = e.sent.add(now)
	flagsAt := len(dst)
	dst = appendHeader(dst, sequence, &e.received, now)
	headerEnd := len(dst)
	dst = e.out.write(dst, room, sequence, now, e.overdue(now))
	if len(dst) > headerEnd {
		dst[flagsAt] |= flagSegments
	}
	e.owesAck = false
	if sequence%trimInterval == 0 {
		e.out.trim()
		e.in.trim()
	}
	return dst, sequence
}

// Receive takes a packet from the peer and returns its sequence and its body,
// which is part of packet. The body is nil if it is empty or the packet is late
// or a duplicate. A malformed packet changes nothing, but after a bad message
// length the stream cannot go on and every call returns that error.
func (e *Endpoint) Receive(now time.Duration, packet []byte) (sequence uint64, body []byte, err error) {
	if e.broken != nil {
		return 0, nil, e.broken
	}
	h, segments, err := parseHeader(packet, e.received.newest, e.sent.newest)
	if err != nil {
		return 0, nil, err
	}
	if e.received.stale(h.sequence) {
		return h.sequence, nil, nil
	}
	limit := e.in.next + window
	body = segments
	for more := h.segments; more; {
		var s segment
		s, body, err = parseSegment(body, limit)
		if err != nil {
			return 0, nil, fmt.Errorf("%w (packet %d)", err, h.sequence)
		}
		more = s.more
	}

	late := h.sequence < e.received.newest
	e.received.add(now, h.sequence, len(body) > 0)
	if h.ack != 0 {
		e.acknowledge(now, h)
	}
	for more := h.segments; more; {
		var s segment
		s, segments, _ = parseSegment(segments, limit) // checked above
		e.broken = e.in.add(s.offset, s.data)
		if e.broken != nil {
			return 0, nil, e.broken
		}
		e.owesAck = true
		more = s.more
	}
	if late || len(body) == 0 {
		body = nil
	}
	return h.sequence, body, nil
}

func (e *Endpoint) acknowledge(now time.Duration, h header) {
	e.out.acknowledge(h.ack, h.acked)
	fresh := e.sent.acknowledge(h.ack, h.acked)
	if fresh&1 != 0 && h.delay != delayUnknown {
		e.rtt.add(now, max(0, e.sent.age(now, h.ack)-time.Duration(h.delay)*delayUnit))
	}
	for e.acked != nil && fresh != 0 {
		behind := bits.Len64(fresh) - 1
		fresh &^= 1 << behind
		e.acked(h.ack - uint64(behind))
	}
}

func (e *Endpoint) overdue(now time.Duration) deadline {
	return deadline{sentBy: now - e.rtt.timeout(), newestAck: e.sent.newestAck}
}
