package netcode

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestTokenHoldsTheLongestAddressList(t *testing.T) {
	r := newRig(t, 1)
	addresses := append(slices.Repeat([]netip.AddrPort{otherAddr}, maxAddresses-1), serverAddr)
	token := r.token(1, func(s *TokenSpec) {
		s.Addresses = addresses
		s.Timeout = 1500 * time.Millisecond
	})
	parsed, err := parseToken(token)
	r.check(err == nil && slices.Equal(parsed.addresses, addresses) && parsed.timeout() == 2*time.Second, "got %+v, %v", parsed.terms, err)
	r.check(bytes.HasPrefix(token[1093:], []byte{0: addressIPv6, 15: 1, 17: 0x8d, 18: 0x69}), "IPv6 address is %x", token[1093:1112])
	_, data, err := r.server.Redeem(r.now, token)
	r.check(err == nil && data == r.spec(1).UserData, "Redeem: %v", err)
}

func TestNewTokenRefusesBadInput(t *testing.T) {
	r := newRig(t, 1)
	for name, edit := range map[string]func(*TokenSpec){
		"no addresses":  func(s *TokenSpec) { s.Addresses = nil },
		"too many":      func(s *TokenSpec) { s.Addresses = slices.Repeat(s.Addresses, 33) },
		"empty address": func(s *TokenSpec) { s.Addresses[0] = netip.AddrPort{} },
		"no lifetime":   func(s *TokenSpec) { s.Expires = s.Created },
		"no creation":   func(s *TokenSpec) { s.Created = time.Time{} },
		"no timeout":    func(s *TokenSpec) { s.Timeout = 0 },
	} {
		spec := r.spec(1)
		edit(&spec)
		_, err := NewToken(spec, testKey, r.random)
		r.check(err != nil, "%s: accepted", name)
	}
	_, err := NewToken(r.spec(1), testKey, bytes.NewReader(make([]byte, 60)))
	r.check(err != nil, "accepted too little randomness")
}

func TestNewClientRefusesBadTokens(t *testing.T) {
	r := newRig(t, 1)
	good := r.token(1)
	for name, token := range map[string][]byte{
		"short": good[1:], "version": flipped(good, 11), "created after expiry": flipped(good, 28),
		"no addresses": replaced(good, 1089, 0), "too many": replaced(good, 1089, 33), "address type": replaced(good, 1093, 0),
	} {
		_, err := NewClient(token, func(netip.AddrPort, []byte) {}, epoch)
		r.check(errors.Is(err, ErrTokenInvalid), "%s: got %v", name, err)
	}
}
