package link

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"
	"unsafe"
)

func TestMessagesArriveOnceAndInOrder(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			delay := time.Duration(1+seed%5*200) * ms
			n := newNetwork(t, seed, path{delay: delay, jitter: delay * time.Duration(seed%3) / 2, loss: float64(seed%4) / 10, duplicates: 0.1})
			n.queue(n.a, 256<<10>>(seed%8))
			for range 500 {
				n.queue(n.a, n.rng.IntN(1<<n.rng.IntN(12)))
				n.queue(n.b, n.rng.IntN(70))
				n.tick(n.rng.IntN(2 << n.rng.IntN(14)))
			}
			n.drain([]int{64, 1200, 50_000}[seed%3])
		})
	}
}

func TestCountersWrap(t *testing.T) {
	for _, c := range []struct{ start, idle uint64 }{{0, 70_000}, {1<<31 - 70_100, 70_000}, {1<<32 - 70_100, 70_000}} {
		n := newNetwork(t, c.start, path{delay: 75 * ms, jitter: 60 * ms, loss: 0.1, duplicates: 0.05})
		n.a.startAt(c.start)
		n.b.startAt(c.start)
		for range c.idle {
			n.tick(1200)
		}
		for range 140_000 / 50 {
			for range 50 {
				n.queue(n.a, 4+n.rng.IntN(8))
			}
			n.tick(1200)
		}
		n.drain(1200)
		if got := n.b.got - c.start; got != 140_000 {
			t.Errorf("from %d: %d messages arrived", c.start, got)
		}
	}
}

func TestDocumentedExample(t *testing.T) {
	a, b := New(Config{}), New(Config{})
	a.Begin(0, nil, 0)
	for i := range 3 {
		if packet, _ := b.Begin(0, nil, 0); i != 1 {
			mustReceive(t, a, packet)
		}
	}
	mustQueue(t, a, []byte("hi"))
	got, _ := a.Begin(8*ms, nil, 100)
	if want := []byte{0x27, 2, 0, 3, 0, 0xFE, 0, 0, 0x0C, 2, 'h', 'i'}; !bytes.Equal(got, want) {
		t.Errorf("got % X, want % X", got, want)
	}
}

func TestLatePacketsAreAcknowledgedOnlyWithoutABody(t *testing.T) {
	var acked []uint64
	var messages string
	a := New(Config{Acked: func(s uint64) { acked = append(acked, s) }})
	b := New(Config{Message: func(m []byte) { messages += string(m) }})
	mustQueue(t, a, []byte("x"))
	first, _ := a.Begin(0, nil, 100)
	second, _ := a.Begin(0, nil, 100)
	third, _ := a.Begin(0, nil, 100)
	bodies := string(mustReceive(t, b, append(third, '3')))
	bodies += string(mustReceive(t, b, append(first, '1')))
	bodies += string(mustReceive(t, b, second))
	bodies += string(mustReceive(t, b, append(third, '3')))
	owed := b.OwesAck()
	reply, _ := b.Begin(0, nil, 0)
	mustReceive(t, a, reply)
	if got := fmt.Sprintln(bodies, messages, acked, owed, b.OwesAck()); got != "3 x [2 3] true false\n" {
		t.Error(got)
	}
}

func TestCleanLinkThenOneLoss(t *testing.T) {
	n := newNetwork(t, 1, path{delay: 70 * ms})
	for range 100 {
		n.queue(n.a, 20)
		if size := n.send(n.a, 1200, 0); size != 5+20+4 {
			t.Fatalf("a message of 20 bytes made a packet of %d", size)
		}
		n.send(n.b, 0, 0)
		n.advance(33 * ms)
	}
	if (n.a.RTT()-140*ms).Abs() > delayUnit || (n.a.MinRTT()-140*ms).Abs() > delayUnit || n.a.Loss() != 0 {
		t.Errorf("RTT %v, least %v, loss %v", n.a.RTT(), n.a.MinRTT(), n.a.Loss())
	}
	n.queue(n.a, 20)
	n.a.Begin(n.now, nil, 1200)
	lostAt := n.now
	for n.a.Due(n.now) == 0 && n.now-lostAt < time.Second {
		n.tick(0)
	}
	if wait := n.now - lostAt; wait < 140*ms || wait > 240*ms {
		t.Errorf("resent after %v", wait)
	}
	n.a.path.delay = 170 * ms
	for range 350 {
		n.tick(1200)
	}
	if n.a.MinRTT() < 240*ms {
		t.Errorf("MinRTT is still %v after the route changed", n.a.MinRTT())
	}
}

func TestSilentPeerStaysBounded(t *testing.T) {
	const backlog = 64 << 10
	e := New(Config{MaxBacklog: backlog})
	var err error
	var packet []byte
	for i := range 10_000 {
		err = e.Queue(make([]byte, 100))
		packet, _ = e.Begin(time.Duration(i)*50*ms, packet[:0], i%1200)
	}
	if !errors.Is(err, ErrBacklog) || cap(e.out.buffer) > 2*backlog || len(e.out.spans) > 4*maxSpans || e.Unsent() < backlog-window-101 || e.Loss() < 0.99 {
		t.Errorf("error %v, buffer %d, spans %d, unsent %d, loss %v", err, cap(e.out.buffer), len(e.out.spans), e.Unsent(), e.Loss())
	}
}

func TestIdleEndpointIsSmallAfterABurst(t *testing.T) {
	n := newNetwork(t, 1, path{delay: 50 * ms, loss: 0.1})
	n.queue(n.a, 256<<10)
	n.queue(n.b, 256<<10)
	n.drain(1200)
	for range 3 * trimInterval {
		n.tick(1200)
	}
	e := n.a.Endpoint
	size := int(unsafe.Sizeof(*e)) + cap(e.out.buffer) + cap(e.in.partial) + cap(e.out.spans)*int(unsafe.Sizeof(span{}))
	if size > 3<<10 || e.in.early != nil {
		t.Errorf("holds %d bytes; holds a gap buffer: %v", size, e.in.early != nil)
	}
}

var badPackets = map[string]struct {
	packet []byte
	want   error
	fatal  bool
}{
	"short header":      {[]byte{0, 1, 0, 0}, ErrMalformed, false},
	"no long delay":     {[]byte{0xF2, 1, 0, 1, 0}, ErrMalformed, false},
	"short ack bits":    {[]byte{0x0E, 1, 0, 1, 0, 0}, ErrMalformed, false},
	"sequence zero":     {[]byte{0, 0, 0, 0, 0}, ErrMalformed, false},
	"ack of zero":       {[]byte{2, 1, 0, 0, 0}, ErrMalformed, false},
	"ack of the future": {[]byte{2, 1, 0, 2, 0}, ErrMalformed, false},
	"missing segment":   {[]byte{1, 1, 0, 0, 0, 0, 0, 6, 0}, ErrMalformed, false},
	"short segment":     {[]byte{1, 1, 0, 0, 0, 0, 0, 8, 0}, ErrMalformed, false},
	"empty segment":     {[]byte{1, 1, 0, 0, 0, 0, 0, 0, 0, 0}, ErrMalformed, false},
	"past the window":   {[]byte{1, 1, 0, 0, 0, 0xFF, 0x7F, 8, 0, 0}, ErrMalformed, false},
	"before the stream": {[]byte{1, 1, 0, 0, 0, 0xFF, 0xFF, 5, 0}, ErrMalformed, false},
	"endless length":    {[]byte{1, 1, 0, 0, 0, 0, 0, 20, 0x80, 0x80, 0x80, 0x80, 0x80}, ErrMalformed, true},
	"large message":     {[]byte{1, 1, 0, 0, 0, 0, 0, 4, 101}, ErrTooLarge, true},
}

func TestBadPackets(t *testing.T) {
	for name, c := range badPackets {
		e := New(Config{MaxMessage: 100, Message: func([]byte) { t.Errorf("%s: delivered a message", name) }})
		e.Begin(0, nil, 0)
		if _, _, err := e.Receive(0, c.packet); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if _, body, err := e.Receive(0, []byte{0, 1, 0, 0, 0, '!'}); (err != nil) != c.fatal || (body == nil) != c.fatal {
			t.Errorf("%s: the next packet gave %q, %v", name, body, err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	for _, c := range badPackets {
		f.Add(c.packet, []byte{0x27, 2, 0, 1, 0, 0xFE, 0, 0, 0x0C, 2, 'h', 'i', '!'})
	}
	f.Add([]byte{3, 2, 0, 1, 0, 2, 0, 4, 'i'}, []byte{1, 1, 0, 0, 0, 0, 0, 8, 2, 'h'})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var sent uint64
		e := New(Config{
			MaxMessage: 100,
			Message: func(m []byte) {
				if len(m) > 100 {
					t.Fatalf("delivered %d bytes", len(m))
				}
			},
			Acked: func(s uint64) {
				if s < 1 || s > sent {
					t.Fatalf("packet %d was never sent", s)
				}
			},
		})
		for i, packet := range [][]byte{first, second, first} {
			now := time.Duration(i) * time.Second
			mustQueue(t, e, second[:min(len(second), window)])
			_, sent = e.Begin(now, nil, len(first))
			_, body, _ := e.Receive(now, packet)
			if !bytes.HasSuffix(packet, body) || e.Delivered() > e.Queued() || len(e.in.partial) > 100 {
				t.Fatalf("body % X, %d of %d delivered, %d bytes held", body, e.Delivered(), e.Queued(), len(e.in.partial))
			}
		}
	})
}

// exchange returns a function that passes one packet with one message each way.
func exchange(tb testing.TB, size int) func() {
	ends := [2]*Endpoint{New(Config{}), New(Config{})}
	budget := NewBudget(1 << 20)
	message, buffer := make([]byte, size), make([]byte, 0, 1200)
	var now time.Duration
	return func() {
		now += 33 * ms
		room := min(budget.Available(now, ends[0]), 1100)
		for i, e := range ends {
			mustQueue(tb, e, message)
			packet, _ := e.Begin(now, buffer, room)
			mustReceive(tb, ends[1-i], packet)
		}
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	step := exchange(t, 700)
	// The count is the whole process's. Averaged over many runs, the runtime's own few round down to none.
	if allocations := testing.AllocsPerRun(20, func() {
		for range 4 * trimInterval {
			step()
		}
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkExchange(b *testing.B) {
	step := exchange(b, 40)
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}

func mustQueue(tb testing.TB, e *Endpoint, message []byte) {
	if err := e.Queue(message); err != nil {
		tb.Fatal(err)
	}
}

func mustReceive(tb testing.TB, e *Endpoint, packet []byte) []byte {
	_, body, err := e.Receive(0, packet)
	if err != nil {
		tb.Fatal(err)
	}
	return body
}
