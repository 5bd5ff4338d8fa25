package netcode

import (
	"net/netip"
	"testing"
	"time"
)

func TestClientFailures(t *testing.T) {
	r := newRig(t, 4)
	unanswered, challenged := r.player(1, r.token(1)), r.player(2, r.token(2)).exchange()
	patient := r.player(3, r.token(3, func(s *TokenSpec) { s.Timeout = -1 }))
	for _, p := range []*player{unanswered, challenged, patient} {
		p.Update(epoch.Add(5 * time.Second))
		r.check(p.State().Connecting() && !p.Send(r.now, []byte("x")), "state is %v", p.State())
		p.Update(epoch.Add(29 * time.Second))
	}
	unanswered.expect(ConnectionRequestTimedOut)
	challenged.expect(ConnectionResponseTimedOut)
	patient.expect(SendingConnectionRequest).Update(epoch.Add(30 * time.Second))
	patient.Close(r.now)
	r.check(patient.State().Failed() && patient.State().String() == "connect token expired", "state is %v", patient.State())
}

func TestClientTriesEachAddress(t *testing.T) {
	r := newRig(t, 4)
	p := r.player(1, r.token(1, func(s *TokenSpec) { s.Addresses = []netip.AddrPort{otherAddr, clientAddr(99), serverAddr, serverAddr} }))
	r.check(p.exchange().Server() == otherAddr, "began with %v", p.Server())
	p.NextAddress(r.now)
	r.wait(6 * time.Second)
	first := p.exchange().expect(SendingConnectionResponse).outbox[0]
	p.outbox = nil
	p.NextAddress(r.now)
	r.check(p.exchange().outbox[0][1] != first[1], "the next address repeated a nonce")
	p.exchange().expect(Connected).NextAddress(r.now)
	p.expect(Connected)
}

func TestClientWorksWithAnyClock(t *testing.T) {
	for _, now := range []time.Time{{}, time.Unix(0, 0), epoch.AddDate(500, 0, 0)} {
		r := newRig(t, 1)
		c, err := NewClient(r.token(1), func(_ netip.AddrPort, d []byte) { r.server.Receive(r.now, clientAddr(1), serverAddr, d) }, now)
		r.check(err == nil, "NewClient: %v", err)
		for range 2 {
			c.Update(now)
			for _, d := range r.take(clientAddr(1)) {
				c.Receive(now, d)
			}
		}
		r.check(c.State() == Connected, "at %v the state is %v", now, c.State())
	}
}

func TestClientIgnoresPacketsOutOfPlace(t *testing.T) {
	r := newRig(t, 1)
	p := r.player(1, r.token(1)).exchange()
	receive := func(t packetType, sequence uint64, body []byte) []byte {
		return p.Receive(r.now, newCodec(testProtocol).seal(p.keys.toClient, t, sequence, body))
	}
	r.check(receive(packetPayload, 50, []byte("x")) == nil, "delivered before connecting")
	p.exchange().expect(Connected)
	receive(packetDenied, 51, nil)
	receive(packetChallenge, 52, p.challenge[:])
	receive(packetResponse, 53, p.challenge[:])
	p.Receive(r.now, p.craft(packetDisconnect, 54, nil))
	p.expect(Connected)
	r.check(receive(packetPayload, 55, []byte("x")) != nil && receive(packetPayload, 55, []byte("x")) == nil, "want one delivery")
}
