package udp

import (
	"net"
	"net/netip"
	"testing"
	"time"
)

// Linux has every address of 127.0.0.0/8, and left to itself answers them all from 127.0.0.1.
func TestAnswersLeaveFromTheAddressThatWasDialled(t *testing.T) {
	one, two, three := loopback4.Addr(), netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")
	withoutIPv6 := native
	withoutIPv6.bind = func(addr netip.AddrPort) (*net.UDPConn, error) {
		return net.ListenUDP("udp4", net.UDPAddrFromAddrPort(addr))
	}
	standIn := portable
	standIn.machineAddrs = func() ([]netip.Addr, error) { return []netip.Addr{one, two, three, netip.IPv6Loopback()}, nil }
	any4, any6 := netip.IPv4Unspecified(), netip.IPv6Unspecified()
	for _, c := range []struct {
		name   string
		system system
		listen []netip.Addr
		ipv6   bool
	}{
		{"dual stack", native, []netip.Addr{any4}, true},
		{"dual stack, written twice", native, []netip.Addr{any6, any4, two}, true},
		{"IPv4 only", withoutIPv6, []netip.Addr{any4}, false},
		{"each address", native, []netip.Addr{one, two, three, netip.IPv6Loopback()}, true},
		{"portable wildcard", standIn, []netip.Addr{any6, any4, two}, true},
		{"portable, each address", portable, []netip.Addr{one, two, three}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			var addrs []netip.AddrPort
			for _, ip := range c.listen {
				addrs = append(addrs, netip.AddrPortFrom(ip, 0))
			}
			server, err := c.system.listen(addrs, Options{Clients: 300, Buffer: stockBuffer})
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			if got := server.Addrs()[0].Addr(); got != c.listen[0] {
				t.Errorf("the first address is %s", got)
			}
			client := open(t, native, loopback4, loopback6)
			for _, ip := range []netip.Addr{two, one, three, two} {
				wantEcho(t, client, client.Addrs()[0], server, ip)
			}
			if len(client.Addrs()) == 1 {
				t.Log("this machine has no IPv6")
			} else if c.ipv6 {
				wantEcho(t, client, client.Addrs()[1], server, netip.IPv6Loopback())
			}
		})
	}
}

func wantEcho(t *testing.T, client *Conn, own netip.AddrPort, server *Conn, ip netip.Addr) {
	t.Helper()
	dialled := netip.AddrPortFrom(ip, server.Addrs()[0].Port())
	client.Queue(own, dialled, []byte("hello"))
	client.Flush()
	await(t, "the datagram to "+dialled.String(), func() bool {
		return server.Drain(1, func(from, to netip.AddrPort, datagram []byte, _ time.Duration) {
			if to != dialled {
				t.Errorf("a datagram to %s came to %s", dialled, to)
			}
			server.Queue(to, from, datagram)
		}) == 1
	})
	server.Flush()
	expect(t, client, dialled, []byte("hello"))
}

func TestOnlyALinkLocalSourceKeepsItsInterface(t *testing.T) {
	for sent, want := range map[string]string{"fe80::1%3": "fe80::1%3", "2001:db8::1%3": "2001:db8::1", "169.254.0.1": "169.254.0.1"} {
		info := newPacketInfo(true)
		info.set(netip.MustParseAddr(sent), true)
		if got := info.get(true).String(); got != want {
			t.Errorf("%s came back as %s", sent, got)
		}
	}
}
