package udp

import (
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBatchesDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(20, relay(t)); n != 0 {
		t.Fatalf("%v allocations per batch", n)
	}
}

func TestANarrowPathGetsFragments(t *testing.T) {
	a, b := open(t, native, loopback4), open(t, native, loopback4)
	refusals := 0
	a.endpoints[0].socket.(*batchSocket).transfer = func(call uintptr, fd int, messages []message) (int, unix.Errno) {
		if mode, _ := unix.GetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER); mode == unix.IP_PMTUDISC_DO {
			refusals++
			return 0, unix.EMSGSIZE
		}
		return transfer(call, fd, messages)
	}
	a.Queue(a.Addrs()[0], b.Addrs()[0], []byte("wide"))
	a.Flush()
	expect(t, b, a.Addrs()[0], []byte("wide"))
	if refusals != 1 || a.Losses().Unsent != 0 {
		t.Errorf("%d refusals, and %d datagrams unsent", refusals, a.Losses().Unsent)
	}
}

func TestDualStackAddressesRoundTrip(t *testing.T) {
	for _, text := range []string{"192.0.2.1:258", "[2001:db8::1]:65535", "[fe80::1%3]:9"} {
		var a sockaddr
		a.set(netip.MustParseAddrPort(text), true)
		if got := a.get(true).String(); got != text {
			t.Errorf("%s came back as %s", text, got)
		}
	}
}
