package udp

import (
	"encoding/binary"
	"net/netip"
	"strconv"

	"golang.org/x/sys/unix"
)

// sockaddr has room for a sockaddr_in or a sockaddr_in6.
type sockaddr [unix.SizeofSockaddrInet6]byte

func (a *sockaddr) get(ipv6 bool) netip.AddrPort {
	port := binary.BigEndian.Uint16(a[2:])
	if !ipv6 {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:8])), port)
	}
	ip := netip.AddrFrom16([16]byte(a[8:24])).Unmap()
	return netip.AddrPortFrom(withScope(ip, binary.NativeEndian.Uint32(a[24:])), port)
}

func (a *sockaddr) set(addr netip.AddrPort, ipv6 bool) {
	*a = sockaddr{}
	binary.BigEndian.PutUint16(a[2:], addr.Port())
	if !ipv6 {
		binary.NativeEndian.PutUint16(a[:], unix.AF_INET)
		*(*[4]byte)(a[4:8]) = addr.Addr().As4()
		return
	}
	binary.NativeEndian.PutUint16(a[:], unix.AF_INET6)
	*(*[16]byte)(a[8:24]) = addr.Addr().As16()
	binary.NativeEndian.PutUint32(a[24:], scopeOf(addr.Addr()))
}

// withScope writes the number of an interface as the address's zone.
func withScope(ip netip.Addr, scope uint32) netip.Addr {
	if scope == 0 {
		return ip
	}
	return ip.WithZone(strconv.FormatUint(uint64(scope), 10))
}

// scopeOf undoes withScope.
func scopeOf(ip netip.Addr) uint32 {
	if ip.Zone() == "" {
		return 0
	}
	scope, _ := strconv.ParseUint(ip.Zone(), 10, 32)
	return uint32(scope)
}

// packetInfo is the control message that carries a datagram's local address, in both directions. A socket on a
// wildcard needs it, or else the routing table would pick the source of each answer.
// A dual-stack socket uses IPv6's form for IPv4 too.
type packetInfo struct {
	header unix.Cmsghdr
	// body is an in6_pktinfo: the address, then the interface. Or it is an in_pktinfo: the interface, then the address.
	body [unix.SizeofInet6Pktinfo]byte
}

func askForPacketInfo(fd int, ipv6 bool) error {
	if ipv6 {
		return unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
	}
	return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
}

func newPacketInfo(ipv6 bool) packetInfo {
	header := unix.Cmsghdr{Level: unix.IPPROTO_IP, Type: unix.IP_PKTINFO}
	header.SetLen(unix.CmsgLen(unix.SizeofInet4Pktinfo))
	if ipv6 {
		header = unix.Cmsghdr{Level: unix.IPPROTO_IPV6, Type: unix.IPV6_PKTINFO}
		header.SetLen(unix.CmsgLen(unix.SizeofInet6Pktinfo))
	}
	return packetInfo{header: header}
}

func (p *packetInfo) get(ipv6 bool) netip.Addr {
	if !ipv6 {
		return netip.AddrFrom4([4]byte(p.body[4:8]))
	}
	ip := netip.AddrFrom16([16]byte(p.body[:16])).Unmap()
	// Any other answer may leave by another interface than the one that its question came by.
	if ip.Is6() && ip.IsLinkLocalUnicast() {
		return withScope(ip, binary.NativeEndian.Uint32(p.body[16:]))
	}
	return ip
}

func (p *packetInfo) set(ip netip.Addr, ipv6 bool) {
	if !ipv6 {
		*(*[4]byte)(p.body[4:8]) = ip.As4()
		return
	}
	*(*[16]byte)(p.body[:16]) = ip.As16()
	binary.NativeEndian.PutUint32(p.body[16:], scopeOf(ip))
}
