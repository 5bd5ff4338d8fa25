package netcode

import (
	"errors"
	"testing"
	"time"
)

func TestRotationKeepsPeersFreshTokensAndTheMemoryOfUsedOnes(t *testing.T) {
	r := newRig(t, 8)
	rotate := func(n byte) {
		r.check(r.server.Rotate(Key{n}, r.now.Add(2*time.Second)) == nil, "Rotate failed")
	}
	redeem := func(token []byte) error {
		_, _, err := r.server.Redeem(r.now, token)
		return err
	}
	used := r.token(2)
	r.check(redeem(used) == nil, "a good token was refused")
	playing, halfway := r.connect(1), r.player(3, r.token(3)).exchange()
	rotate(10)
	rotate(11)
	halfway.exchange().expect(Connected)
	r.connect(4)
	r.check(errors.Is(redeem(used), ErrTokenUsed), "a used token was forgotten")

	r.wait(2 * time.Second)
	r.check(errors.Is(redeem(r.token(5)), ErrTokenInvalid), "the old key still opens tokens")
	fresh, err := NewToken(r.spec(6), Key{11}, r.random)
	r.check(err == nil && redeem(fresh) == nil, "the new key opens no token")
	playing.Send(r.now, []byte("on"))
	playing.exchange().expect(Connected)
	r.check(len(r.payloads) == 1 && len(r.timedOut) == 0, "the connection suffered")

	for n := range byte(20) {
		rotate(n)
	}
	r.check(len(r.server.retired) == maxRetiredKeys, "%d keys are kept", len(r.server.retired))
}

func TestOnlyAGenuineRequestDrawsAReplyAndThatOnce(t *testing.T) {
	r := newRig(t, 4)
	pending := r.player(1, r.token(1))
	for _, from := range []int{0, 1} {
		if from == 1 {
			r.server.Receive(r.now, pending.addr, serverAddr, pending.request)
			r.take(pending.addr)
		}
		datagram := append(flipped(pending.request, 500), make([]byte, 500)...)
		for prefix := range 256 {
			datagram[0] = byte(prefix)
			for size := range len(datagram) {
				r.server.Receive(r.now, clientAddr(from), serverAddr, datagram[:size])
			}
		}
		r.check(len(r.sent) == 0, "an unauthenticated datagram was answered")
	}
	// Whoever overhears a request can send it again under a victim's address.
	r.server.Receive(r.now, pending.addr, serverAddr, pending.request)
	for range 600 {
		r.wait(sendInterval)
	}
	replies := r.take(pending.addr)
	r.check(len(replies) == 1 && len(replies[0]) < len(pending.request), "one request drew %d replies in a minute", len(replies))
}
