package udp

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

const (
	// Between two polls, datagrams have nowhere to wait but the kernel's buffer.
	wantedBufferBytes = 8 << 20
	leastBufferBytes  = 256 << 10

	// A port that the system picked for one address can be taken on another.
	sharedPortAttempts = 8

	// Winsock has numbers of its own, which package syscall does not name.
	winsockNoFamily  = syscall.Errno(10047)
	winsockInUse     = syscall.Errno(10048)
	winsockNoAddress = syscall.Errno(10049)
)

// ErrInUse marks an address that another socket holds.
var ErrInUse = errors.New("address already in use")

// Listen binds one socket for each address. Those with port 0 share the port
// of the first socket. A wildcard serves both families where the system can.
// The IPv6 loopback address is skipped on a machine that lacks it, provided
// that another address is bound.
func Listen(addrs []netip.AddrPort) (*Conn, error) {
	return system{bind: bind, adopt: adoptSocket}.listen(addrs)
}

// system is what Listen needs of the machine.
type system struct {
	bind func(netip.AddrPort) (*net.UDPConn, error)
	// adopt takes the connection over, also when it fails.
	adopt func(*net.UDPConn) (socket, error)
}

func (s system) listen(addrs []netip.AddrPort) (*Conn, error) {
	if len(addrs) == 0 {
		return nil, errors.New("listen on UDP: no address given")
	}
	for attempt := 1; ; attempt++ {
		c := new(Conn)
		err := s.bindAll(c, addrs)
		if err == nil {
			return c, nil
		}
		c.Close()
		if addrs[0].Port() != 0 || !errors.Is(err, ErrInUse) || attempt == sharedPortAttempts {
			return nil, err
		}
	}
}

func (s system) bindAll(c *Conn, addrs []netip.AddrPort) error {
	var skipped error
	for _, addr := range addrs {
		ip, port := addr.Addr().Unmap(), addr.Port()
		if !ip.IsValid() {
			return errors.New("listen on UDP: an address has no IP")
		}
		if port == 0 && len(c.addrs) > 0 {
			port = c.addrs[0].Port()
		}
		addr = netip.AddrPortFrom(ip, port)
		if slices.ContainsFunc(c.endpoints, func(e endpoint) bool { return e.covers(addr) }) {
			continue
		}
		e, err := s.open(addr)
		switch {
		case err == nil:
			c.endpoints = append(c.endpoints, e)
			c.addrs = append(c.addrs, e.addr)
		case ip == netip.IPv6Loopback() && lacksAddress(err):
			skipped = describe(addr, err)
		default:
			return describe(addr, err)
		}
	}
	if len(c.endpoints) == 0 {
		return skipped
	}
	return nil
}

// covers reports whether binding addr as well could only collide with e.
func (e endpoint) covers(addr netip.AddrPort) bool {
	family := addr.Addr().Is4() && e.ipv4 || addr.Addr().Is6() && e.ipv6
	return e.addr == addr || e.addr.Port() == addr.Port() && e.addr.Addr().IsUnspecified() && family
}

func (s system) open(addr netip.AddrPort) (endpoint, error) {
	conn, err := s.bind(addr)
	if err != nil {
		return endpoint{}, err
	}
	growBuffer(conn.SetReadBuffer)
	growBuffer(conn.SetWriteBuffer)
	local := conn.LocalAddr().(*net.UDPAddr).AddrPort()
	ipv4 := local.Addr().Unmap().Is4()
	e := endpoint{
		addr: netip.AddrPortFrom(addr.Addr(), local.Port()),
		ipv4: ipv4 || addr.Addr().IsUnspecified(),
		ipv6: !ipv4,
	}
	e.socket, err = s.adopt(conn)
	return e, err
}

// bind relies on network "udp" making a wildcard dual-stack where it can.
func bind(addr netip.AddrPort) (*net.UDPConn, error) {
	return net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
}

// growBuffer backs off because macOS refuses a size that Linux would cap.
func growBuffer(set func(bytes int) error) {
	for size := wantedBufferBytes; size >= leastBufferBytes; size /= 2 {
		if set(size) == nil {
			return
		}
	}
}

func lacksAddress(err error) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && slices.Contains([]syscall.Errno{
		syscall.EADDRNOTAVAIL, syscall.EAFNOSUPPORT, syscall.EPROTONOSUPPORT, winsockNoAddress, winsockNoFamily,
	}, errno)
}

// describe names the address once, without the layers that package net adds.
func describe(addr netip.AddrPort, err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	if errno == syscall.EADDRINUSE || errno == winsockInUse {
		err = ErrInUse
	}
	return fmt.Errorf("listen on UDP %s: %w", addr, err)
}
