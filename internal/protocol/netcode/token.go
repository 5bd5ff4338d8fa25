package netcode

import (
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	// TokenBytes is the size of a connect token.
	TokenBytes = 2048
	// UserDataBytes is the size of what a token tells the server and hides from the client.
	UserDataBytes = 256

	tokenNonceBytes = chacha20poly1305.NonceSizeX
	privateBytes    = 1024
	requestBytes    = 1 + len(version) + 8 + 8 + tokenNonceBytes + privateBytes
	maxAddresses    = 32
	addressIPv4     = 1
	addressIPv6     = 2
)

// ErrTokenInvalid marks a token that is malformed, forged or meant for another server.
var ErrTokenInvalid = errors.New("invalid connect token")

// Key is the secret that a server shares with whoever issues its tokens.
type Key [32]byte

// TokenSpec describes a connect token.
type TokenSpec struct {
	ProtocolID uint64
	// ClientID is exclusive: a token cannot connect while a peer has its id.
	ClientID uint64
	// Created and Expires are rounded down to whole seconds.
	Created, Expires time.Time
	// Timeout is the silence that ends a connection, rounded up to whole
	// seconds. A negative one never ends it.
	Timeout time.Duration
	// Addresses are the 1 to 32 addresses that the client tries, in order.
	Addresses []netip.AddrPort
	UserData  [UserDataBytes]byte
}

// NewToken issues a connect token. Random must be cryptographically secure.
func NewToken(spec TokenSpec, key Key, random io.Reader) ([]byte, error) {
	if err := spec.validate(); err != nil {
		return nil, fmt.Errorf("issue connect token: %w", err)
	}
	sealer, err := chacha20poly1305.NewX(key[:])
	if err != nil {
		return nil, fmt.Errorf("issue connect token: %w", err)
	}
	granted := terms{timeoutSeconds: -1, addresses: spec.Addresses}
	if spec.Timeout > 0 {
		granted.timeoutSeconds = int32(min((spec.Timeout-1)/time.Second+1, math.MaxInt32))
	}
	sealed := sealedToken{protocolID: spec.ProtocolID, expires: uint64(spec.Expires.Unix()), nonce: make([]byte, tokenNonceBytes)}
	for _, secret := range [][]byte{sealed.nonce, granted.toServer[:], granted.toClient[:]} {
		if _, err := io.ReadFull(random, secret); err != nil {
			return nil, fmt.Errorf("issue connect token: read random bytes: %w", err)
		}
	}

	private := le.AppendUint64(make([]byte, 0, privateBytes), spec.ClientID)
	private = append(granted.appendTo(private), spec.UserData[:]...)
	private = sealer.Seal(private[:0], sealed.nonce, private[:privateBytes-macBytes], sealed.associated())

	token := append(make([]byte, 0, TokenBytes), version...)
	token = le.AppendUint64(token, spec.ProtocolID)
	token = le.AppendUint64(token, uint64(spec.Created.Unix()))
	token = le.AppendUint64(token, sealed.expires)
	token = append(append(token, sealed.nonce...), private...)
	return granted.appendTo(token)[:TokenBytes], nil
}

func (s *TokenSpec) validate() error {
	switch {
	case s.Created.Unix() < 0:
		return errors.New("its creation time is before 1970")
	case s.Expires.Unix() <= s.Created.Unix():
		return errors.New("it must expire at least a second after its creation")
	case s.Timeout == 0:
		return errors.New("its timeout is zero")
	}
	return validateAddresses(s.Addresses)
}

func validateAddresses(addresses []netip.AddrPort) error {
	if len(addresses) < 1 || len(addresses) > maxAddresses {
		return fmt.Errorf("%d server addresses, want 1 to %d", len(addresses), maxAddresses)
	}
	for _, a := range addresses {
		if !a.IsValid() || a.Port() == 0 {
			return fmt.Errorf("server address %q needs an IP address and a port", a)
		}
	}
	return nil
}

// canonical returns an address as a token carries it.
func canonical(a netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
}

// terms is what a token holds twice: in the clear for the client, and sealed for the server.
type terms struct {
	timeoutSeconds     int32
	addresses          []netip.AddrPort
	toServer, toClient Key
}

func (t *terms) timeout() time.Duration {
	if t.timeoutSeconds < 0 {
		return math.MaxInt64
	}
	return time.Duration(t.timeoutSeconds) * time.Second
}

func (t *terms) appendTo(b []byte) []byte {
	b = le.AppendUint32(b, uint32(t.timeoutSeconds))
	b = le.AppendUint32(b, uint32(len(t.addresses)))
	for _, a := range t.addresses {
		if ip := a.Addr().Unmap(); ip.Is4() {
			b = append(append(b, addressIPv4), ip.AsSlice()...)
		} else {
			groups := swapGroups(ip.As16())
			b = append(append(b, addressIPv6), groups[:]...)
		}
		b = le.AppendUint16(b, a.Port())
	}
	return append(append(b, t.toServer[:]...), t.toClient[:]...)
}

// swapGroups converts between network order and the standard's little-endian 16-bit groups.
func swapGroups(ip [16]byte) [16]byte {
	for i := 0; i < len(ip); i += 2 {
		ip[i], ip[i+1] = ip[i+1], ip[i]
	}
	return ip
}

// reader walks a buffer whose size was checked. Both parts of a token have
// room for the longest address list, so it cannot run out.
type reader []byte

func (r *reader) take(n int) []byte {
	b := (*r)[:n]
	*r = (*r)[n:]
	return b
}

func (r *reader) uint64() uint64 { return le.Uint64(r.take(8)) }

func (r *reader) terms() (terms, error) {
	t := terms{timeoutSeconds: int32(le.Uint32(r.take(4)))}
	count := le.Uint32(r.take(4))
	if count < 1 || count > maxAddresses {
		return t, fmt.Errorf("%w: %d server addresses, want 1 to %d", ErrTokenInvalid, count, maxAddresses)
	}
	for range count {
		var ip netip.Addr
		switch kind := r.take(1)[0]; kind {
		case addressIPv4:
			ip = netip.AddrFrom4([4]byte(r.take(4)))
		case addressIPv6:
			ip = netip.AddrFrom16(swapGroups([16]byte(r.take(16)))).Unmap()
		default:
			return t, fmt.Errorf("%w: unknown address type %d", ErrTokenInvalid, kind)
		}
		t.addresses = append(t.addresses, netip.AddrPortFrom(ip, le.Uint16(r.take(2))))
	}
	t.toServer = Key(r.take(len(Key{})))
	t.toClient = Key(r.take(len(Key{})))
	return t, nil
}

// sealedToken is the part of a token that crosses the network in a request.
type sealedToken struct {
	protocolID, expires uint64
	nonce, private      []byte
}

func parseRequest(datagram []byte) (sealedToken, bool) {
	r := reader(datagram)
	if len(r) != requestBytes || r.take(1)[0] != byte(packetRequest) || string(r.take(len(version))) != version {
		return sealedToken{}, false
	}
	return sealedToken{protocolID: r.uint64(), expires: r.uint64(), nonce: r.take(tokenNonceBytes), private: r.take(privateBytes)}, true
}

func (s sealedToken) request() []byte {
	b := append(make([]byte, 0, requestBytes), byte(packetRequest))
	return append(append(append(b, s.associated()...), s.nonce...), s.private...)
}

func (s sealedToken) associated() []byte {
	b := append(make([]byte, 0, len(version)+16), version...)
	return le.AppendUint64(le.AppendUint64(b, s.protocolID), s.expires)
}

// tokenID is a token's authentication tag.
type tokenID [macBytes]byte

// grant is what a server learns from a genuine token.
type grant struct {
	terms
	id       tokenID
	expires  uint64
	clientID uint64
	userData [UserDataBytes]byte
}

var errWrongKey = fmt.Errorf("%w: it was altered, or issued for another run of the server", ErrTokenInvalid)

func (s sealedToken) open(key cipher.AEAD, scratch []byte) (*grant, error) {
	plain, err := key.Open(scratch[:0], s.nonce, s.private, s.associated())
	if err != nil {
		return nil, errWrongKey
	}
	r := reader(plain)
	g := &grant{id: tokenID(s.private[privateBytes-macBytes:]), expires: s.expires, clientID: r.uint64()}
	g.terms, err = r.terms()
	if err != nil {
		return nil, err
	}
	copy(g.userData[:], r)
	return g, nil
}

// publicToken is what a client can read of its token.
type publicToken struct {
	terms
	sealed   sealedToken
	lifetime time.Duration
}

func parseToken(token []byte) (t publicToken, err error) {
	if len(token) != TokenBytes {
		return t, fmt.Errorf("%w: %d bytes, want %d", ErrTokenInvalid, len(token), TokenBytes)
	}
	r := reader(token)
	if got := r.take(len(version)); string(got) != version {
		return t, fmt.Errorf("%w: version %q, want %q", ErrTokenInvalid, got, version)
	}
	protocolID, created, expires := r.uint64(), r.uint64(), r.uint64()
	if created > expires {
		return t, fmt.Errorf("%w: it expires before its creation", ErrTokenInvalid)
	}
	t.lifetime = time.Duration(min(expires-created, math.MaxInt32)) * time.Second
	t.sealed = sealedToken{protocolID: protocolID, expires: expires, nonce: r.take(tokenNonceBytes), private: r.take(privateBytes)}
	t.terms, err = r.terms()
	return t, err
}
