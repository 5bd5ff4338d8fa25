package netcode

import (
	"errors"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestConnectionCarriesPayloadsBothWays(t *testing.T) {
	r := newRig(t, 4)
	p := r.connect(1)
	peer := r.peers[0]
	r.check(peer.ClientID == 1 && peer.Addr == p.addr && peer.UserData == r.spec(1).UserData, "peer is %+v", peer)
	p.Send(r.now, []byte("up"))
	peer.Send(r.now, []byte("down"))
	p.exchange()
	r.check(slices.Equal(r.payloads, []string{"up"}) && slices.Equal(p.payloads, []string{"down"}), "got %q and %q", r.payloads, p.payloads)
	p.Close(r.now)
	p.exchange().expect(Disconnected)
	r.check(slices.Equal(r.timedOut, []bool{false}) && !peer.Send(r.now, []byte("late")), "disconnects: %v", r.timedOut)
}

func TestBadRequestsDrawNoReply(t *testing.T) {
	r := newRig(t, 4)
	request := func(id uint64, edits ...func(*TokenSpec)) []byte { return r.player(0, r.token(id, edits...)).request }
	good := request(2)
	resealed := func(offset int, value byte) []byte {
		token, _ := parseRequest(slices.Clone(good))
		plain, err := r.server.tokenKey.Open(nil, token.nonce, token.private, token.associated())
		r.check(err == nil, "open: %v", err)
		token.private = r.server.tokenKey.Seal(nil, token.nonce, replaced(plain, offset, value), token.associated())
		return token.request()
	}
	connected := r.connect(1)
	for name, datagram := range map[string][]byte{
		"empty": nil, "short": good[:requestBytes-1], "long": append(slices.Clone(good), 0),
		"prefix": flipped(good, 0), "version": flipped(good, 5), "extended expiry": flipped(good, 27),
		"nonce": flipped(good, 30), "private part": flipped(good, 500),
		"no addresses": resealed(12, 0), "too many addresses": resealed(12, 33), "address type": resealed(16, 3),
		"protocol": request(2, func(s *TokenSpec) { s.ProtocolID++ }),
		"expired": request(2, func(s *TokenSpec) {
			s.Created = epoch.Add(-time.Minute)
			s.Expires = epoch
		}),
		"other server":     request(2, func(s *TokenSpec) { s.Addresses[0] = otherAddr }),
		"client id in use": request(1),
	} {
		r.check(len(r.ask(clientAddr(2), datagram)) == 0, "%s: answered", name)
	}
	r.check(len(r.ask(connected.addr, good)) == 0, "answered a connected address")
	r.check(len(r.ask(clientAddr(2), good)) == 1, "ignored a good request")
	r.check(len(r.ask(clientAddr(2), good)) == 1, "ignored a retry")
	r.check(len(r.ask(clientAddr(3), good)) == 0, "answered a token that another address claimed")
}

func TestBadResponsesDoNotConnect(t *testing.T) {
	r := newRig(t, 4)
	p, twin, late := r.player(1, r.token(1)).exchange(), r.player(2, r.token(1)).exchange(), r.player(3, r.token(3)).exchange()
	for name, datagram := range map[string][]byte{
		"tampered":          flipped(p.outbox[0], 40),
		"altered challenge": p.craft(packetResponse, 1, flipped(p.challenge[:], 20)),
		"another challenge": p.craft(packetResponse, 2, twin.challenge[:]),
		"short":             p.craft(packetResponse, 3, p.challenge[:300]),
		"wrong type":        p.craft(packetChallenge, 4, p.challenge[:]),
		"early payload":     p.craft(packetPayload, 5, []byte("x")),
	} {
		r.check(len(r.ask(p.addr, datagram))+len(r.peers)+len(r.payloads) == 0, "%s: accepted", name)
	}
	r.check(len(r.ask(clientAddr(9), p.outbox[0])) == 0, "accepted from another address")
	p.exchange().expect(Connected)
	twin.exchange().expect(SendingConnectionResponse)
	r.now = r.now.Add(6 * time.Second)
	r.check(len(r.ask(late.addr, late.outbox[0])) == 0, "accepted after the timeout")
}

func TestBadSessionPacketsAreIgnored(t *testing.T) {
	r := newRig(t, 1)
	p := r.connect(1)
	good := p.craft(packetPayload, 10, []byte("x"))
	for name, datagram := range map[string][]byte{
		"short": good[:17], "no sequence": replaced(good, 0, 0x05), "long sequence": replaced(good, 0, 0x95),
		"sequence past the end": replaced(good, 0, 0x85), "retyped": replaced(good, 0, 0x16), "tampered": flipped(good, 2),
		"forged far sequence": flipped(p.craft(packetPayload, 1<<40, []byte("x")), 8),
		"unknown type":        p.craft(7, 11, nil),
		"challenge":           p.craft(packetChallenge, 12, p.challenge[:]),
		"empty payload":       p.craft(packetPayload, 13, nil),
		"huge payload":        p.craft(packetPayload, 14, make([]byte, 1201)),
		"short keep-alive":    p.craft(packetKeepAlive, 15, make([]byte, 7)),
		"long disconnect":     p.craft(packetDisconnect, 16, []byte{0}),
	} {
		r.server.Receive(epoch.Add(time.Second), p.addr, serverAddr, datagram)
		r.check(len(r.payloads)+len(r.timedOut) == 0 && r.peers[0].lastReceived.Equal(epoch), "%s: accepted", name)
	}
	for _, datagram := range [][]byte{good, good, p.craft(packetPayload, math.MaxUint64, make([]byte, 1200))} {
		r.ask(p.addr, datagram)
	}
	r.check(len(r.payloads) == 2 && len(r.payloads[1]) == 1200, "got %d payloads, want 2", len(r.payloads))
}

func TestDatagramsStayWithinTheLimit(t *testing.T) {
	r := newRig(t, 1)
	p := r.connect(1)
	r.peers[0].sequence = 1 << 62
	for _, size := range []int{0, MaxPayload + 1} {
		r.check(!r.peers[0].Send(r.now, make([]byte, size)) && !p.Send(r.now, make([]byte, size)), "sent %d bytes", size)
	}
	r.peers[0].Send(r.now, make([]byte, MaxPayload))
	sent := r.take(p.addr)
	r.check(len(sent) == 1 && len(sent[0]) == MaxDatagram, "want one datagram of the largest size")
}

func TestRepliesAreSmallerAndRepeatNoNonce(t *testing.T) {
	r := newRig(t, 1)
	p, second, third := r.player(1, r.token(1)), r.player(2, r.token(2)).exchange(), r.player(3, r.token(3))
	sequences := map[uint64]bool{}
	ask := func(p *player, datagram []byte) {
		replies := r.ask(p.addr, datagram)
		r.check(len(replies) == 1 && len(replies[0]) < len(datagram), "want one reply under %d bytes", len(datagram))
		var padded [8]byte
		copy(padded[:replies[0][0]>>4], replies[0][1:])
		r.check(!sequences[le.Uint64(padded[:])], "sequence %x was repeated", padded)
		sequences[le.Uint64(padded[:])] = true
		p.Receive(r.now, replies[0])
	}
	ask(p, p.request)
	ask(p, p.request)
	ask(p, p.outbox[0])
	ask(second, second.outbox[0])
	ask(third, third.request)
	p.expect(Connected)
	second.expect(ConnectionDenied)
	third.expect(ConnectionDenied)
}

func TestTokenOpensOneConnectionEver(t *testing.T) {
	r := newRig(t, 4)
	token := r.token(1)
	p := r.player(1, token).exchange()
	response := p.outbox[0]
	p.exchange().expect(Connected)
	r.peers[0].Close(r.now)
	p.exchange().expect(Disconnected)
	for _, step := range []time.Duration{0, 20 * time.Second, time.Minute, -70 * time.Second} {
		r.wait(step)
		_, _, err := r.server.Redeem(r.now, token)
		replies := len(r.ask(p.addr, p.request)) + len(r.ask(p.addr, response)) + len(r.ask(clientAddr(2), p.request))
		r.check(err != nil && replies == 0, "token worked again after a step of %v", step)
	}
	r.check(len(r.server.history.uses) == 0, "an expired token is still remembered")
	r.wait(time.Minute)
	r.connect(1)
}

func TestRedeem(t *testing.T) {
	r := newRig(t, 4)
	token := r.token(5)
	refused := func(token []byte, want error) {
		t.Helper()
		_, _, err := r.server.Redeem(r.now, token)
		r.check(errors.Is(err, want), "got %v, want %v", err, want)
	}
	const keysOffset = 1100
	refused(token[:100], ErrTokenInvalid)
	refused(flipped(token, 100), ErrTokenInvalid)
	refused(flipped(token, keysOffset), ErrTokenInvalid)
	refused(flipped(token, keysOffset+32), ErrTokenInvalid)
	unfinished := r.player(1, token).exchange()
	id, data, err := r.server.Redeem(r.now, token)
	r.check(err == nil && id == 5 && data == r.spec(5).UserData, "got client %d, %v", id, err)
	refused(token, ErrTokenUsed)
	unfinished.exchange().expect(SendingConnectionResponse)
	r.wait(30 * time.Second)
	refused(token, ErrTokenExpired)
}

func TestHandshakesAndHistoryAreBounded(t *testing.T) {
	r := newRig(t, 1)
	for n := range minPending {
		r.player(n, r.token(uint64(n))).exchange().expect(SendingConnectionResponse)
	}
	r.player(900, r.token(900)).exchange().expect(SendingConnectionRequest)
	r.wait(6 * time.Second)
	r.player(901, r.token(901)).exchange().expect(SendingConnectionResponse)

	r.server.history.limit = len(r.server.history.uses)
	r.player(902, r.token(902)).exchange().expect(ConnectionDenied)
	_, _, err := r.server.Redeem(r.now, r.token(903))
	r.check(errors.Is(err, ErrTooManyTokens), "got %v", err)
	r.wait(30 * time.Second)
	r.connect(904)
}

func TestKeepAlivesHoldAConnectionAndSilenceEndsIt(t *testing.T) {
	r := newRig(t, 1)
	p := r.connect(1)
	for range 400 {
		r.wait(sendInterval)
		p.exchange().expect(Connected)
	}
	r.wait(5 * time.Second)
	r.check(len(r.timedOut) == 0, "timed out early")
	r.wait(sendInterval)
	r.check(slices.Equal(r.timedOut, []bool{true}), "disconnects: %v", r.timedOut)
	p.Update(r.now)
	p.expect(ConnectionTimedOut)
	r.connect(2)
}

func TestFirstPayloadSurvivesALostKeepAlive(t *testing.T) {
	r := newRig(t, 1)
	p := r.player(1, r.token(1)).exchange()
	r.ask(p.addr, p.outbox[0])
	r.peers[0].Send(r.now, []byte("welcome"))
	p.exchange().expect(Connected)
	r.check(slices.Equal(p.payloads, []string{"welcome"}), "got %q", p.payloads)
}

func TestCloseInsideCallbacks(t *testing.T) {
	r := newRig(t, 3)
	talker, _, _ := r.connect(1), r.connect(2), r.connect(3)
	drops := 0
	r.server.config.Payload = func(p *Peer, _ []byte) { p.Close(r.now) }
	r.server.config.Connected = func(p *Peer) { p.Close(r.now) }
	r.server.config.Disconnected = func(*Peer, bool) {
		drops++
		for _, p := range r.peers {
			p.Close(r.now)
		}
	}
	talker.Send(r.now, []byte("x"))
	talker.exchange().expect(Disconnected)
	r.player(4, r.token(4)).exchange().exchange().expect(Disconnected)
	r.wait(time.Minute)
	r.check(drops == 1 && len(r.server.byID) == 0 && len(r.server.freeSlots) == 3, "%d drops, free slots %v", drops, r.server.freeSlots)
}

func TestNewServerRefusesBadConfig(t *testing.T) {
	send, public := func(_, _ netip.AddrPort, _ []byte) {}, []netip.AddrPort{serverAddr}
	for i, config := range []ServerConfig{{Send: send, Public: public}, {MaxClients: 1, Public: public}, {MaxClients: 1, Send: send}} {
		if _, err := NewServer(config); err == nil {
			t.Errorf("config %d was accepted", i)
		}
	}
}

// echo returns a function that sends a payload to the server and back.
func echo(t testing.TB, size int) func() {
	r := newRig(t, 1)
	p, payload, received := r.connect(1), make([]byte, size), 0
	p.transmit = func(_ netip.AddrPort, d []byte) { r.server.Receive(r.now, p.addr, serverAddr, d) }
	r.server.config.Payload = func(peer *Peer, b []byte) { peer.Send(r.now, b) }
	r.server.config.Send = func(_, _ netip.AddrPort, d []byte) { received = len(p.Receive(r.now, d)) }
	return func() {
		received = 0
		p.Send(r.now, payload)
		if received != size {
			t.Fatal("the payload did not come back")
		}
	}
}

func TestPayloadsDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(100, echo(t, 300)); n != 0 {
		t.Fatalf("%v allocations per round trip", n)
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	roundTrip := echo(b, 300)
	b.ReportAllocs()
	for b.Loop() {
		roundTrip()
	}
}
