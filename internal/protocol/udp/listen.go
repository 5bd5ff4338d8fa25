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
	// A port that the system picked for one address can be taken on another.
	sharedPortAttempts = 8

	// Winsock has numbers of its own, which package syscall does not name.
	winsockNoFamily  = syscall.Errno(10047)
	winsockInUse     = syscall.Errno(10048)
	winsockNoAddress = syscall.Errno(10049)
)

// ErrInUse marks an address that another socket holds.
var ErrInUse = errors.New("address already in use")

// Listen binds each address. Those with port 0 share the port of the first.
// A wildcard serves both families where the system can. On Linux it serves every address of the
// machine, and elsewhere those that the machine has now.
// The IPv6 loopback address is skipped on a machine that lacks it, provided that another address is bound.
func Listen(addrs []netip.AddrPort, options Options) (*Conn, error) {
	return native.listen(addrs, options)
}

// system is what Listen needs of the machine.
type system struct {
	bind func(netip.AddrPort) (*net.UDPConn, error)
	// adopt takes the connection over, also when it fails. It notes any sockets that it adds.
	adopt func(*net.UDPConn, Options, *Buffers) (socket, error)
	// machineAddrs is set if the sockets cannot tell which address a datagram was sent to.
	// Each of these addresses is then bound in place of a wildcard.
	machineAddrs func() ([]netip.Addr, error)
}

func (s system) listen(addrs []netip.AddrPort, options Options) (*Conn, error) {
	if len(addrs) == 0 {
		return nil, errors.New("listen on UDP: no address given")
	}
	for attempt := 1; ; attempt++ {
		c := new(Conn)
		err := s.bindAll(c, addrs, options)
		if err == nil {
			return c, nil
		}
		c.Close()
		if addrs[0].Port() != 0 || !errors.Is(err, ErrInUse) || attempt == sharedPortAttempts {
			return nil, err
		}
	}
}

func (s system) bindAll(c *Conn, addrs []netip.AddrPort, options Options) error {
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
		if c.serves(addr) {
			continue
		}
		open := s.open
		if ip.IsUnspecified() && s.machineAddrs != nil {
			open = s.openEach
		}
		port, err := open(c, addr, options)
		switch {
		case err == nil:
			c.addrs = append(c.addrs, netip.AddrPortFrom(ip, port))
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

// serves reports whether binding addr as well could only collide with what is bound.
func (c *Conn) serves(addr netip.AddrPort) bool {
	if addr.Addr().IsUnspecified() {
		isSame := func(bound netip.AddrPort) bool { return bound.Addr().IsUnspecified() && bound.Port() == addr.Port() }
		return slices.ContainsFunc(c.addrs, isSame)
	}
	return slices.ContainsFunc(c.endpoints, func(e endpoint) bool { return e.serves(addr) })
}

// open adds an endpoint, and returns its port.
func (s system) open(c *Conn, addr netip.AddrPort, options Options) (port uint16, err error) {
	conn, err := s.bind(addr)
	if err != nil {
		return 0, err
	}
	local := conn.LocalAddr().(*net.UDPAddr).AddrPort()
	ipv4 := local.Addr().Unmap().Is4()
	e := endpoint{
		addr: unmapped(local),
		ipv4: ipv4 || addr.Addr().IsUnspecified(),
		ipv6: !ipv4,
	}
	e.buffers, err = growBuffers(conn, options.bufferToAsk())
	if err != nil {
		return 0, errors.Join(err, conn.Close())
	}
	e.socket, err = s.adopt(conn, options, &e.buffers)
	if err != nil {
		return 0, err
	}
	c.endpoints = append(c.endpoints, e)
	return local.Port(), nil
}

// openEach stands in for a wildcard with an endpoint for each of the machine's addresses, and returns their port.
func (s system) openEach(c *Conn, wildcard netip.AddrPort, options Options) (port uint16, err error) {
	ips, err := s.machineAddrs()
	if err != nil {
		return 0, err
	}
	port = wildcard.Port()
	failure := errors.New("this machine has no address")
	for _, ip := range ips {
		addr := netip.AddrPortFrom(ip, port)
		if c.serves(addr) {
			failure = nil
			continue
		}
		bound, err := s.open(c, addr, options)
		// An address may be listed although it cannot be used, as while its interface is down.
		if lacksAddress(err) {
			continue
		}
		if err != nil {
			return 0, err
		}
		port = bound
		failure = nil
	}
	return port, failure
}

// bind relies on network "udp" making a wildcard dual-stack where it can.
func bind(addr netip.AddrPort) (*net.UDPConn, error) {
	return net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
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
