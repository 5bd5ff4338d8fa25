package netcode

import (
	"bytes"
	"net/netip"
	"testing"
)

// Rigs are deterministic, so a seed made in one is genuine in the next.

func FuzzToken(f *testing.F) {
	genuine := newRig(f, 1).token(1)
	f.Add(genuine)
	f.Add(replaced(genuine, 1089, 32))
	f.Add([]byte(version))
	f.Fuzz(func(t *testing.T, token []byte) {
		r := newRig(t, 1)
		if c, err := NewClient(token, func(netip.AddrPort, []byte) {}, epoch); err == nil {
			c.Update(epoch)
		}
		if _, _, err := r.server.Redeem(epoch, token); err == nil {
			r.check(bytes.Equal(token[29:1085], genuine[29:1085]), "redeemed a forged token")
		}
	})
}

func FuzzServerReceive(f *testing.F) {
	stage := func(t testing.TB) (r *rig, connected, pending *player) {
		r = newRig(t, 4)
		return r, r.connect(1), r.player(2, r.token(2)).exchange()
	}
	r, connected, pending := stage(f)
	f.Add(r.player(3, r.token(3)).request)
	f.Add(pending.outbox[0])
	f.Add(connected.craft(packetPayload, 9, []byte("genuine")))
	f.Add(connected.craft(packetDisconnect, 1<<60, nil))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		r, _, _ := stage(t)
		for n := 1; n <= 3; n++ {
			size := len(bytes.Join(r.ask(clientAddr(n), datagram), nil))
			r.check(size <= len(datagram), "%d bytes drew %d", len(datagram), size)
		}
		r.check(len(r.payloads) == 0 || r.payloads[0] == "genuine", "delivered %q", r.payloads)
	})
}

func FuzzClientReceive(f *testing.F) {
	p := newRig(f, 1).connect(1)
	for t, body := range [][]byte{packetChallenge: p.challenge[:], packetKeepAlive: make([]byte, 8), packetPayload: []byte("genuine"), packetDisconnect: nil} {
		f.Add(bytes.Clone(p.codec.seal(p.keys.toClient, packetType(t), 300, body)))
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		for trips := range 3 {
			r := newRig(t, 1)
			p := r.player(1, r.token(1))
			for range trips {
				p.exchange()
			}
			payload := p.Receive(epoch, datagram)
			r.check(payload == nil || trips == 2 && string(payload) == "genuine", "delivered %q", payload)
		}
	})
}
