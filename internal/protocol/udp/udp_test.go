package udp

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

var (
	loopback4 = netip.MustParseAddrPort("127.0.0.1:0")
	loopback6 = netip.MustParseAddrPort("[::1]:0")
)

func ignore(_, _ netip.AddrPort, _ []byte, _ time.Duration) {}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eachSystem(t *testing.T, test func(*testing.T, system)) {
	t.Run("native", func(t *testing.T) { test(t, native) })
	t.Run("portable", func(t *testing.T) { test(t, portable) })
}

func open(t testing.TB, s system, addrs ...netip.AddrPort) *Conn {
	t.Helper()
	c, err := s.listen(addrs, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// expect drains, a few at a time, until the datagrams have come in order.
func expect(t *testing.T, c *Conn, sender netip.AddrPort, want ...[]byte) {
	t.Helper()
	const limit = 7
	for deadline := time.Now().Add(10 * time.Second); len(want) > 0; {
		n := c.Drain(limit, func(from, _ netip.AddrPort, got []byte, _ time.Duration) {
			if len(want) == 0 || from != sender || !bytes.Equal(got, want[0]) {
				t.Fatalf("unexpected datagram %x from %v", got, from)
			}
			want = want[1:]
		})
		if n > limit || time.Now().After(deadline) {
			t.Fatalf("drained %d with %d to come", n, len(want))
		}
		if n == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

func TestDatagramsCrossInEachFamily(t *testing.T) {
	eachSystem(t, func(t *testing.T, s system) {
		a, b := open(t, s, loopback4, loopback6), open(t, s, loopback4, loopback6)
		for i, to := range b.Addrs() {
			if to.Port() == 0 || to.Port() != b.Addrs()[0].Port() {
				t.Fatalf("addresses %v do not share a port", b.Addrs())
			}
			var want [][]byte
			reused := make([]byte, 1)
			for n := range batchSize + 10 {
				reused[0] = byte(n)
				a.Queue(a.Addrs()[i], to, reused)
				want = append(want, bytes.Clone(reused))
			}
			a.Flush()
			expect(t, b, a.Addrs()[i], want...)
		}
		if n := b.Drain(10, ignore); n != 0 {
			t.Fatalf("drained %d from idle sockets", n)
		}
	})
}

func TestADatagramTellsHowLongItWaited(t *testing.T) {
	eachSystem(t, func(t *testing.T, s system) {
		a, b := open(t, s, loopback4), open(t, s, loopback4)
		const pause = 5 * time.Millisecond
		// Linux starts stamping a moment after it is asked to, and a portable socket stamps when its reader runs.
		await(t, "a datagram that has waited", func() (waitedLong bool) {
			began := time.Now()
			a.Queue(a.Addrs()[0], b.Addrs()[0], []byte("hello"))
			a.Flush()
			time.Sleep(pause)
			b.Drain(1, func(_, _ netip.AddrPort, _ []byte, waited time.Duration) {
				waitedLong = waited > pause/2 && waited < time.Since(began)+time.Millisecond
			})
			return waitedLong
		})
	})
}

func TestBadDatagramsAreDroppedAlone(t *testing.T) {
	eachSystem(t, func(t *testing.T, s system) {
		a, b := open(t, s, loopback4), open(t, s, loopback4)
		from, to, largest := a.Addrs()[0], b.Addrs()[0], make([]byte, maxDatagram)
		plain, err := bind(loopback4)
		if err != nil {
			t.Fatal(err)
		}
		defer plain.Close()
		if _, err := plain.WriteToUDPAddrPort(make([]byte, maxDatagram+1), to); err != nil {
			t.Fatal(err)
		}
		a.Queue(from, to, []byte("first"))
		for _, bad := range []netip.AddrPort{loopback4, loopback6, {}} {
			a.Queue(from, bad, []byte("lost"))
		}
		a.Queue(from, to, make([]byte, maxDatagram+1))
		a.Queue(from, netip.AddrPortFrom(netip.AddrFrom16(to.Addr().As16()), to.Port()), largest)
		a.Flush()
		await(t, "four failed sends", func() bool { return a.Losses() == Losses{Unsent: 4} })
		a.Close()
		a.Queue(from, to, []byte("after closing"))
		expect(t, b, a.Addrs()[0], []byte("first"), largest)
	})
}

func TestBusyPortIsNamedAndFreedByClose(t *testing.T) {
	eachSystem(t, func(t *testing.T, s system) {
		holder := open(t, s, loopback4)
		addr := holder.Addrs()[0]
		_, err := s.listen(holder.Addrs(), Options{})
		if !errors.Is(err, ErrInUse) || err.Error() != "listen on UDP "+addr.String()+": address already in use" {
			t.Fatalf("got %v", err)
		}
		holder.Close()
		open(t, s, addr, addr)
	})
}

// failingIPv6 fails that many binds of an IPv6 address, then reports that there is no IPv6.
func failingIPv6(errno syscall.Errno, times int) system {
	return system{adopt: native.adopt, bind: func(addr netip.AddrPort) (*net.UDPConn, error) {
		if addr.Addr().Is4() {
			return bind(addr)
		}
		times--
		if times < 0 {
			errno = syscall.EADDRNOTAVAIL
		}
		return nil, &net.OpError{Op: "listen", Err: os.NewSyscallError("bind", errno)}
	}}
}

func TestListenWithoutIPv6(t *testing.T) {
	for _, s := range []system{failingIPv6(syscall.EAFNOSUPPORT, 1), failingIPv6(0, 0)} {
		if got := open(t, s, loopback6, loopback4).Addrs(); len(got) != 1 || !got[0].Addr().Is4() {
			t.Errorf("bound %v", got)
		}
	}
	for _, addrs := range [][]netip.AddrPort{nil, {{}}, {loopback6}, {loopback4, netip.MustParseAddrPort("[2001:db8::1]:0")}} {
		if c, err := failingIPv6(0, 0).listen(addrs, Options{}); err == nil {
			c.Close()
			t.Errorf("%v: no error", addrs)
		}
	}
}

func TestSharedPortIsPickedAgainWhenTaken(t *testing.T) {
	open(t, failingIPv6(syscall.EADDRINUSE, 2), loopback4, loopback6)
	if _, err := failingIPv6(syscall.EADDRINUSE, sharedPortAttempts).listen([]netip.AddrPort{loopback4, loopback6}, Options{}); !errors.Is(err, ErrInUse) {
		t.Fatalf("got %v", err)
	}
}

// floodedSocket always has datagrams, and counts its use.
type floodedSocket struct {
	socket
	read int
}

func (f *floodedSocket) receive(_ time.Time, limit int, _ receiver) (int, bool) {
	f.read += min(limit, batchSize)
	return min(limit, batchSize), true
}

func TestSocketsShareDrain(t *testing.T) {
	local, wide := new(floodedSocket), new(floodedSocket)
	c := Conn{endpoints: []endpoint{
		{socket: local, addr: loopback4, ipv4: true},
		{socket: wide, addr: netip.MustParseAddrPort("[::]:1"), ipv4: true, ipv6: true},
	}}
	if n := c.Drain(2*batchSize, nil); n != 2*batchSize || local.read != wide.read {
		t.Errorf("read %d and %d", local.read, wide.read)
	}
}

// relay returns a function that moves one batch between two sockets.
func relay(t testing.TB) func() {
	a, b := open(t, native, loopback4), open(t, native, loopback4)
	from, to, datagram := a.Addrs()[0], b.Addrs()[0], make([]byte, 300)
	return func() {
		for range batchSize {
			a.Queue(from, to, datagram)
		}
		deadline := time.Now().Add(10 * time.Second)
		for n := 0; n < batchSize; n += b.Drain(batchSize, ignore) {
			if time.Now().After(deadline) {
				t.Fatal("a full batch was not sent")
			}
		}
	}
}

func BenchmarkBatch(b *testing.B) {
	move := relay(b)
	b.ReportAllocs()
	for b.Loop() {
		move()
	}
}
