package netcode

import (
	"net/netip"
	"testing"
)

func TestEachAddressHasAPeerOfItsOwn(t *testing.T) {
	m := newPeersByAddress()
	var peers []*Peer
	for _, text := range []string{"10.0.0.1:1", "10.0.0.1:2", "11.0.0.1:1", "[::a00:1]:1", "[fe80::1%1]:1", "[fe80::1%2]:1"} {
		p := &Peer{Addr: netip.MustParseAddrPort(text)}
		m.add(p)
		peers = append(peers, p)
	}
	for _, p := range peers {
		found := m.get(p.Addr)
		m.remove(p)
		if found != p || m.get(p.Addr) != nil {
			t.Errorf("%s led to another peer, or was not removed", p.Addr)
		}
	}
}
