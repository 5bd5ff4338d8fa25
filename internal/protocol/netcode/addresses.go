package netcode

import (
	"encoding/binary"
	"net/netip"
)

// peersByAddress finds the peer of each datagram. An IPv4 address and its port make a number, and a map of
// numbers is smaller and quicker than one of addresses.
type peersByAddress struct {
	ipv4   map[uint64]*Peer
	others map[netip.AddrPort]*Peer
}

func newPeersByAddress() peersByAddress {
	return peersByAddress{ipv4: map[uint64]*Peer{}, others: map[netip.AddrPort]*Peer{}}
}

func ipv4Key(at netip.AddrPort) uint64 {
	ip := at.Addr().As4()
	return uint64(binary.BigEndian.Uint32(ip[:]))<<16 | uint64(at.Port())
}

func (m *peersByAddress) get(at netip.AddrPort) *Peer {
	if at.Addr().Is4() {
		return m.ipv4[ipv4Key(at)]
	}
	return m.others[at]
}

func (m *peersByAddress) add(p *Peer) {
	if p.Addr.Addr().Is4() {
		m.ipv4[ipv4Key(p.Addr)] = p
	} else {
		m.others[p.Addr] = p
	}
}

func (m *peersByAddress) remove(p *Peer) {
	if p.Addr.Addr().Is4() {
		delete(m.ipv4, ipv4Key(p.Addr))
	} else {
		delete(m.others, p.Addr)
	}
}
