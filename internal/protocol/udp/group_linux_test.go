package udp

import (
	"errors"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

// stockBuffer is the usual net.core.rmem_max. Asking for it gives what such a kernel gives for any larger request.
const stockBuffer = 208 << 10

func openWith(t *testing.T, options Options, addr netip.AddrPort) *Conn {
	t.Helper()
	c, err := Listen([]netip.AddrPort{addr}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// burst has that many clients send a datagram each before the server reads any. It returns how many the server gets.
func burst(t *testing.T, server *Conn, clients int) (received int) {
	t.Helper()
	sender := open(t, native, netip.MustParseAddrPort("0.0.0.0:0"))
	to := server.Addrs()[0]
	for i := range clients {
		from := netip.AddrFrom4([4]byte{127, 1, byte(i >> 8), byte(i)})
		sender.Queue(netip.AddrPortFrom(from, sender.Addrs()[0].Port()), to, make([]byte, 60))
	}
	sender.Flush()
	await(t, "each datagram to be read or counted as dropped", func() bool {
		received += server.Drain(clients, ignore)
		return received+int(server.Losses().Dropped) == clients
	})
	return received
}

func TestAStockBufferHoldsADatagramOfEveryClient(t *testing.T) {
	const clients = 4096
	c := openWith(t, Options{Clients: clients, Buffer: stockBuffer}, loopback4)
	if got, want := c.Buffers(), (Buffers{Receive: 2 * stockBuffer, Send: 2 * stockBuffer, Sockets: 40}); got != want {
		t.Errorf("the buffers are %+v, want %+v", got, want)
	}
	if got := burst(t, c, clients); got != clients {
		t.Errorf("%d of %d datagrams arrived", got, clients)
	}
}

func TestTheKernelsDropsAreCounted(t *testing.T) {
	const clients = 1000
	c := openWith(t, Options{Buffer: LeastBuffer}, loopback4)
	received := burst(t, c, clients)
	if lost := c.Losses(); received == clients || lost != (Losses{Dropped: uint64(clients - received)}) {
		t.Errorf("%d of %d arrived, and the losses are %+v", received, clients, lost)
	}
}

func TestALargeBufferNeedsOneSocket(t *testing.T) {
	for _, c := range []struct{ receiveMax, sendMax, want int }{
		{8 << 20, 8 << 20, 1}, {4 << 20, 4 << 20, 1}, {1 << 20, 1 << 20, 8}, {8 << 20, stockBuffer, 40},
	} {
		if got := groupSize(4096, Buffers{Receive: 2 * c.receiveMax, Send: 2 * c.sendMax}); got != c.want {
			t.Errorf("%+v gave %d", c, got)
		}
	}
}

func TestASecondGatewayCannotJoinTheGroup(t *testing.T) {
	options := Options{Clients: 1000, Buffer: stockBuffer}
	first := openWith(t, options, loopback4)
	port := first.Addrs()[0].Port()
	for _, ip := range []netip.Addr{loopback4.Addr(), netip.IPv4Unspecified()} {
		second, err := Listen([]netip.AddrPort{netip.AddrPortFrom(ip, port)}, options)
		if err == nil {
			second.Close()
		}
		if !errors.Is(err, ErrInUse) {
			t.Errorf("binding %s again gave %v", ip, err)
		}
	}
	first.Close()
	openWith(t, options, first.Addrs()[0])
}

// Loopback never fills a send buffer, so the test plays a network card that has stalled.
func TestAFullSendBufferPassesTheTurnOn(t *testing.T) {
	const roomEach = 10
	c, client := openWith(t, Options{Clients: 300, Buffer: stockBuffer}, loopback4), open(t, native, loopback4)
	taken := map[int]int{}
	c.endpoints[0].socket.(*batchSocket).transfer = func(call uintptr, fd int, messages []message) (int, unix.Errno) {
		room := min(roomEach-taken[fd], len(messages))
		if room == 0 {
			return 0, unix.EAGAIN
		}
		taken[fd] += room
		return transfer(call, fd, messages[:room])
	}
	var sent [][]byte
	fit := roomEach * c.Buffers().Sockets
	for i := range fit + 5 {
		sent = append(sent, []byte{byte(i)})
		c.Queue(c.Addrs()[0], client.Addrs()[0], sent[i])
	}
	c.Flush()
	expect(t, client, c.Addrs()[0], sent[:fit]...)
	if lost := c.Losses(); fit <= roomEach || lost != (Losses{Unsent: 5}) {
		t.Errorf("%d fitted, and the losses are %+v", fit, lost)
	}
}
