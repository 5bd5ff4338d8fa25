package netcode

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"
)

const testProtocol = 0x1122334455667788

var (
	epoch      = time.Unix(1_800_000_000, 0)
	testKey    = Key{1, 2, 3}
	serverAddr = netip.MustParseAddrPort("127.0.0.1:27020")
	otherAddr  = netip.MustParseAddrPort("[::1]:27021")
)

func clientAddr(n int) netip.AddrPort { return netip.AddrPortFrom(serverAddr.Addr(), uint16(1000+n)) }

// rig is a server whose datagrams the test carries by hand.
type rig struct {
	testing.TB
	now      time.Time
	random   io.Reader
	server   *Server
	sent     map[netip.AddrPort][][]byte
	peers    []*Peer
	payloads []string
	timedOut []bool
}

func newRig(t testing.TB, maxClients int) *rig {
	r := &rig{TB: t, now: epoch, random: rand.NewChaCha8([32]byte{}), sent: map[netip.AddrPort][][]byte{}}
	var err error
	r.server, err = NewServer(ServerConfig{
		ProtocolID: testProtocol, Key: testKey, Public: []netip.AddrPort{serverAddr}, MaxClients: maxClients, Random: r.random,
		Send:         func(_, to netip.AddrPort, d []byte) { r.sent[to] = append(r.sent[to], bytes.Clone(d)) },
		Connected:    func(p *Peer) { r.peers = append(r.peers, p) },
		Payload:      func(_ *Peer, b []byte) { r.payloads = append(r.payloads, string(b)) },
		Disconnected: func(_ *Peer, timedOut bool) { r.timedOut = append(r.timedOut, timedOut) },
	})
	r.check(err == nil, "NewServer: %v", err)
	return r
}

func (r *rig) check(ok bool, format string, args ...any) {
	if !ok {
		r.Helper()
		r.Fatalf(format, args...)
	}
}

func (r *rig) spec(id uint64) TokenSpec {
	return TokenSpec{
		ProtocolID: testProtocol, ClientID: id, Created: r.now, Expires: r.now.Add(30 * time.Second),
		Timeout: 5 * time.Second, Addresses: []netip.AddrPort{serverAddr}, UserData: [UserDataBytes]byte{0: 7, 255: 9},
	}
}

func (r *rig) token(id uint64, edits ...func(*TokenSpec)) []byte {
	spec := r.spec(id)
	for _, edit := range edits {
		edit(&spec)
	}
	token, err := NewToken(spec, testKey, r.random)
	r.check(err == nil, "NewToken: %v", err)
	return token
}

func (r *rig) take(addr netip.AddrPort) [][]byte {
	defer delete(r.sent, addr)
	return r.sent[addr]
}

// ask returns the server's replies to one datagram.
func (r *rig) ask(from netip.AddrPort, datagram []byte) [][]byte {
	r.server.Receive(r.now, from, serverAddr, datagram)
	return r.take(from)
}

func (r *rig) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.server.Update(r.now)
}

type player struct {
	*Client
	rig      *rig
	addr     netip.AddrPort
	outbox   [][]byte
	payloads []string
}

func (r *rig) player(n int, token []byte) *player {
	p := &player{rig: r, addr: clientAddr(n)}
	var err error
	p.Client, err = NewClient(token, func(to netip.AddrPort, d []byte) {
		if to == serverAddr {
			p.outbox = append(p.outbox, bytes.Clone(d))
		}
	}, r.now)
	r.check(err == nil, "NewClient: %v", err)
	return p
}

// exchange makes one round trip.
func (p *player) exchange() *player {
	p.Update(p.rig.now)
	for _, d := range p.outbox {
		p.rig.server.Receive(p.rig.now, p.addr, serverAddr, d)
	}
	p.outbox = nil
	for _, d := range p.rig.take(p.addr) {
		if payload := p.Receive(p.rig.now, d); payload != nil {
			p.payloads = append(p.payloads, string(payload))
		}
	}
	return p
}

func (p *player) expect(want State) *player {
	p.rig.Helper()
	p.rig.check(p.State() == want, "state is %q, want %q", p.State(), want)
	return p
}

func (p *player) craft(t packetType, sequence uint64, body []byte) []byte {
	return bytes.Clone(p.codec.seal(p.keys.toServer, t, sequence, body))
}

func (r *rig) connect(n int) *player {
	r.Helper()
	return r.player(n, r.token(uint64(n))).exchange().exchange().expect(Connected).exchange()
}

func flipped(b []byte, i int) []byte {
	b = bytes.Clone(b)
	b[i] ^= 1
	return b
}

func replaced(b []byte, i int, with ...byte) []byte {
	b = bytes.Clone(b)
	copy(b[i:], with)
	return b
}
