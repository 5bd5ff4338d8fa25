package netcode

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// handshake is a genuine request whose sender has yet to prove its address.
type handshake struct {
	grant       *grant
	keys        ciphers
	lastRequest time.Time
	// A response must echo this very challenge. One that merely decrypts could
	// have been sent to another address.
	challenge [challengeBytes]byte
}

// Redeem uses a token up for a connection that is not UDP. It also succeeds
// after a UDP handshake that never finished, so a client can fall back.
// Such connections do not count towards MaxClients.
func (s *Server) Redeem(now time.Time, token []byte) (clientID uint64, userData [UserDataBytes]byte, err error) {
	public, err := parseToken(token)
	if err != nil {
		return 0, userData, err
	}
	g, err := s.verify(now, public.sealed)
	if err != nil {
		return 0, userData, err
	}
	// The sealed part crosses the network in the clear. Only the keys show
	// that the bearer was given the token.
	if subtle.ConstantTimeCompare(public.toServer[:], g.toServer[:])&subtle.ConstantTimeCompare(public.toClient[:], g.toClient[:]) != 1 {
		return 0, userData, errKeysDiffer
	}
	if err := s.history.spend(g); err != nil {
		return 0, userData, err
	}
	return g.clientID, g.userData, nil
}

var (
	errKeysDiffer    = fmt.Errorf("%w: its keys differ from the sealed ones", ErrTokenInvalid)
	errWrongProtocol = fmt.Errorf("%w: it is for another protocol id", ErrTokenInvalid)
	errWrongServer   = fmt.Errorf("%w: it names no address of this server", ErrTokenInvalid)
)

func (s *Server) verify(now time.Time, token sealedToken) (*grant, error) {
	if token.protocolID != s.config.ProtocolID {
		return nil, errWrongProtocol
	}
	if s.history.expired(now, token.expires) {
		return nil, ErrTokenExpired
	}
	g, err := s.openToken(now, token)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(g.addresses, func(a netip.AddrPort) bool { return s.public[a] }) {
		return nil, errWrongServer
	}
	return g, nil
}

func (s *Server) receiveRequest(now time.Time, from, to netip.AddrPort, token sealedToken) {
	g, err := s.verify(now, token)
	if err != nil || s.byID[g.clientID] != nil {
		return
	}
	claimErr := s.history.claim(g, from)
	if errors.Is(claimErr, ErrTokenUsed) {
		return
	}
	keys, err := newCiphers(g.toServer, g.toClient)
	if err != nil {
		return
	}
	if claimErr != nil || s.full() {
		s.reply(to, from, keys, packetDenied, nil)
		return
	}
	h := s.pending[from]
	if h == nil && len(s.pending) >= s.maxPending {
		return
	}
	if h == nil || h.grant.id != g.id {
		h = s.newHandshake(g, keys)
		s.pending[from] = h
	}
	h.lastRequest = now
	s.reply(to, from, keys, packetChallenge, h.challenge[:])
}

func (s *Server) newHandshake(g *grant, keys ciphers) *handshake {
	h := &handshake{grant: g, keys: keys}
	le.PutUint64(h.challenge[:], s.challengeSequence)
	plain := h.challenge[8 : challengeBytes-macBytes]
	le.PutUint64(plain, g.clientID)
	copy(plain[8:], g.userData[:])
	s.challengeKey.Seal(plain[:0], s.codec.nonceFor(s.challengeSequence), plain, nil)
	s.challengeSequence++
	return h
}

func (s *Server) lapsed(now time.Time, h *handshake) bool {
	return now.Sub(h.lastRequest) > h.grant.timeout() || s.history.expired(now, h.grant.expires)
}

func (s *Server) receiveResponse(now time.Time, from, to netip.AddrPort, h *handshake, datagram []byte) {
	_, echo, ok := s.codec.open(h.keys.toServer, 1<<packetResponse, nil, datagram)
	if !ok || subtle.ConstantTimeCompare(echo, h.challenge[:]) != 1 || s.lapsed(now, h) || s.byID[h.grant.clientID] != nil {
		return
	}
	if s.full() {
		s.reply(to, from, h.keys, packetDenied, nil)
		return
	}
	delete(s.pending, from)
	if s.history.spend(h.grant) != nil {
		return
	}
	p := s.config.NewPeer()
	*p = Peer{
		Attachment: p.Attachment, ClientID: h.grant.clientID, UserData: h.grant.userData, Addr: from,
		server: s, dialled: to, keys: h.keys, timeout: h.grant.timeout(), lastReceived: now,
	}
	s.add(p)
	p.sendKeepAlive(now)
	if s.config.Connected != nil {
		s.config.Connected(p)
	}
}

// reply answers an address that may be forged. Denials and challenges are
// smaller than the packets that draw them, so they amplify nothing.
func (s *Server) reply(from, to netip.AddrPort, keys ciphers, t packetType, body []byte) {
	datagram := s.codec.seal(keys.toClient, t, s.handshakeSequence, body)
	s.handshakeSequence++
	s.config.Send(from, to, datagram)
}
