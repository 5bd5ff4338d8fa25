package link

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// path describes one direction of a simulated network.
type path struct {
	delay, jitter    time.Duration
	loss, duplicates float64
	rate             int           // of a bottleneck, in bytes a second; zero for none
	queue            time.Duration // the longest wait at the bottleneck
}

type flight struct {
	at       time.Duration
	sequence uint64
	packet   []byte
}

// peer is an endpoint that checks the package's promises on all that it sends and receives.
type peer struct {
	*Endpoint
	path          path
	other         *peer
	busyUntil     time.Duration
	inbound       []flight
	expected      [][]byte
	got           uint64
	unread, acked map[uint64]bool // our packets: with a body not handed over; acknowledged
	lastAcked     uint64
}

type network struct {
	t    *testing.T
	rng  *rand.Rand
	now  time.Duration
	a, b *peer
}

func newNetwork(t *testing.T, seed uint64, p path) *network {
	n := &network{t: t, rng: rand.New(rand.NewPCG(seed, 0)), now: -time.Second}
	n.a = n.newPeer(p)
	n.b = n.newPeer(p)
	n.a.other = n.b
	n.b.other = n.a
	return n
}

func (n *network) newPeer(route path) *peer {
	p := &peer{path: route, busyUntil: n.now, unread: map[uint64]bool{}, acked: map[uint64]bool{}}
	p.Endpoint = New(Config{
		Message: func(message []byte) {
			if len(p.expected) == 0 || !bytes.Equal(message, p.expected[0]) {
				n.t.Fatalf("message %d is not the one queued", p.got)
			}
			p.expected = p.expected[1:]
			p.got++
		},
		Acked: func(sequence uint64) {
			if p.unread[sequence] || p.acked[sequence] || sequence <= p.lastAcked {
				n.t.Fatalf("packet %d was acknowledged unread, twice or out of order", sequence)
			}
			p.acked[sequence] = true
			p.lastAcked = sequence
		},
	})
	return p
}

func (n *network) queue(p *peer, size int) {
	message := make([]byte, 0, size+8)
	for len(message) < size {
		message = binary.LittleEndian.AppendUint64(message, n.rng.Uint64())
	}
	if err := p.Queue(message[:size]); err != nil {
		n.t.Fatal(err)
	}
	p.other.expected = append(p.other.expected, message[:size])
}

func (n *network) send(p *peer, room, body int) int {
	due := p.Due(n.now)
	packet, sequence := p.Begin(n.now, nil, room)
	_, segments, _ := parseHeader(packet, sequence, p.received.newest)
	if used := len(segments); used > room || len(packet)-used > MaxHeader ||
		(room >= due && used != due) || (room >= 4 && due > 0 && used == 0) {
		n.t.Fatalf("used %d bytes with room for %d and %d due", used, room, due)
	}
	packet = append(packet, bytes.Repeat([]byte{byte(sequence)}, body)...)
	if body > 0 {
		p.unread[sequence] = true
	}
	leaves := n.now
	if p.path.rate > 0 {
		if p.busyUntil-n.now > p.path.queue {
			return len(packet)
		}
		p.busyUntil = max(p.busyUntil, n.now) + time.Duration(len(packet))*time.Second/time.Duration(p.path.rate)
		leaves = p.busyUntil
	}
	for more := n.rng.Float64() >= p.path.loss; more; more = n.rng.Float64() < p.path.duplicates {
		jitter := time.Duration((2*n.rng.Float64() - 1) * float64(p.path.jitter))
		p.other.inbound = append(p.other.inbound, flight{leaves + p.path.delay + jitter, sequence, packet})
	}
	return len(packet)
}

func (n *network) advance(d time.Duration) {
	n.now += d
	for _, p := range []*peer{n.a, n.b} {
		slices.SortStableFunc(p.inbound, func(x, y flight) int { return int((x.at - y.at) / time.Microsecond) })
		for ; len(p.inbound) > 0 && p.inbound[0].at <= n.now; p.inbound = p.inbound[1:] {
			f := p.inbound[0]
			p.lastAcked = 0
			sequence, body, err := p.Receive(f.at, f.packet)
			if err != nil || sequence != f.sequence {
				n.t.Fatalf("packet %d arrived as %d: %v", f.sequence, sequence, err)
			}
			if body != nil {
				if !p.other.unread[sequence] || bytes.Count(body, []byte{byte(sequence)}) != len(body) {
					n.t.Fatalf("body %d is repeated or damaged", sequence)
				}
				delete(p.other.unread, sequence)
			}
			if p.Delivered() > p.other.got {
				n.t.Fatalf("%d messages count as delivered, but %d were", p.Delivered(), p.other.got)
			}
		}
	}
}

func (n *network) tick(room int) {
	n.send(n.a, room, n.rng.IntN(3))
	n.send(n.b, room, n.rng.IntN(3))
	n.advance(33 * ms)
}

func (n *network) drain(room int) {
	for i := 0; n.a.Delivered() < n.a.Queued() || n.b.Delivered() < n.b.Queued(); i++ {
		if i > 30_000 {
			n.t.Fatalf("stalled with %d and %d messages to go", len(n.a.expected), len(n.b.expected))
		}
		n.tick(room)
	}
}

// startAt makes an endpoint look as if it had exchanged count packets, bytes and messages.
func (p *peer) startAt(count uint64) {
	p.sent.newest = count
	p.sent.newestAck = count
	p.sent.judged = count
	p.received.newest = count
	p.out.origin = count
	p.out.sent = tally{count, count}
	p.out.next = count
	p.in.next = count
	p.out.queued = count
	p.out.delivered = p.out.sent
	p.got = count
}
