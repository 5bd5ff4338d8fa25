package udp

import (
	"net/netip"
	"testing"
)

func TestBatchesDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(20, relay(t)); n != 0 {
		t.Fatalf("%v allocations per batch", n)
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
