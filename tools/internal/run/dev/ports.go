package dev

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/areamesh/areamesh/internal/protocol/udp"
)

// A world's ports follow its first, which is the gateway's.
const (
	DefaultPort = 27020
	NATSOffset  = 1
	LoginOffset = 2
	PagesOffset = 3
	// MaxPort is the highest first port that leaves room for the others.
	MaxPort = 65535 - PagesOffset
)

var loopback = netip.MustParseAddr("127.0.0.1")

// ParseListen reads the address of the players' ports. Anyone who reaches them can log in under
// any name, so it must not be one that the internet reaches.
func ParseListen(text string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(text)
	ip = ip.Unmap()
	if err != nil || ip.Zone() != "" || !ip.IsLoopback() && !ip.IsPrivate() {
		return netip.Addr{}, fmt.Errorf("%q is not a loopback or private IP address, such as 192.168.1.20", text)
	}
	return ip, nil
}

// ports lays a world's addresses out.
type ports struct {
	ip         netip.Addr
	first      int
	embedsNATS bool
}

func (p ports) at(ip netip.Addr, offset int) netip.AddrPort {
	if p.first == 0 {
		return netip.AddrPortFrom(ip, 0)
	}
	return netip.AddrPortFrom(ip, uint16(p.first+offset))
}

func (p ports) gateway() []netip.AddrPort {
	if p.ip == loopback {
		return []netip.AddrPort{p.at(loopback, 0), p.at(netip.IPv6Loopback(), 0)}
	}
	return []netip.AddrPort{p.at(p.ip, 0)}
}

// hasLocalLogin keeps --port working for commands on this machine, which assume loopback.
func (p ports) hasLocalLogin() bool { return p.ip != loopback && p.first != 0 }

// check names the first address that cannot be bound.
func (p ports) check() error {
	conn, err := udp.Listen(p.gateway(), udp.Options{})
	if err != nil {
		return fmt.Errorf("cannot open the gateway's port: %w", err)
	}
	conn.Close()
	for _, port := range []struct {
		user    string
		address netip.AddrPort
		needed  bool
	}{
		{"the gateway's", p.at(p.ip, 0), true},
		{"NATS's", p.at(loopback, NATSOffset), p.embedsNATS},
		{"the login", p.at(p.ip, LoginOffset), true},
		{"the login", p.at(loopback, LoginOffset), p.hasLocalLogin()},
		{"the pages'", p.at(p.ip, PagesOffset), true},
	} {
		if !port.needed {
			continue
		}
		listener, err := net.Listen("tcp", port.address.String())
		if err != nil {
			if call, ok := errors.AsType[*os.SyscallError](err); ok {
				err = call.Err
			}
			return fmt.Errorf("cannot open %s port: listen on TCP %s: %w", port.user, port.address, err)
		}
		_ = listener.Close()
	}
	return nil
}
