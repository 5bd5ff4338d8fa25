package netcode

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	maxClientsLimit = 1 << 20

	// Handshakes and remembered tokens are bounded in proportion to MaxClients,
	// with a floor so that a small server survives a rush of logins.
	pendingPerClient, minPending = 2, 256
	tokensPerClient, minTokens   = 16, 1 << 16

	peerScanInterval   = sendInterval / 2
	expiryScanInterval = time.Second

	// A handshake shares its key with the peer that follows, which counts from zero.
	firstHandshakeSequence = 1 << 63
)

// ServerConfig configures a Server. Only Send is a required callback.
type ServerConfig struct {
	ProtocolID uint64
	// Key must be new for each Server, because only the Server knows which tokens were used.
	Key Key
	// Public lists the server's addresses. A token must name one of them.
	Public     []netip.AddrPort
	MaxClients int
	// Random defaults to crypto/rand.
	Random io.Reader

	// NewPeer returns the memory for a peer, which a caller may want beside its own state. The server
	// keeps the Attachment, and sets the rest.
	NewPeer func() *Peer
	// Send must copy the datagram to keep it. from is the server's address that the client has dialled.
	Send      func(from, to netip.AddrPort, datagram []byte)
	Connected func(*Peer)
	// Payload must copy the payload to keep it.
	Payload func(*Peer, []byte)
	// Disconnected is not called for Peer.Close.
	Disconnected func(p *Peer, timedOut bool)
}

// Server accepts connections from clients that hold a connect token.
type Server struct {
	config ServerConfig
	public map[netip.AddrPort]bool
	codec  *codec
	// scratch keeps forged requests from churning the heap.
	scratch [privateBytes]byte

	tokenKey, challengeKey               cipher.AEAD
	retired                              []retiredKey
	challengeSequence, handshakeSequence uint64
	history                              tokenHistory
	pending                              map[netip.AddrPort]*handshake
	maxPending                           int

	slots     []*Peer
	freeSlots []int
	byAddr    peersByAddress
	byID      map[uint64]*Peer

	unsendable                        int
	now, lastPeerScan, lastExpiryScan time.Time
}

// NewServer returns a server without peers.
func NewServer(config ServerConfig) (*Server, error) {
	if config.MaxClients < 1 || config.MaxClients > maxClientsLimit {
		return nil, fmt.Errorf("netcode server: MaxClients is %d, want 1 to %d", config.MaxClients, maxClientsLimit)
	}
	if config.Send == nil {
		return nil, errors.New("netcode server: Send is nil")
	}
	if err := validateAddresses(config.Public); err != nil {
		return nil, fmt.Errorf("netcode server: %w", err)
	}
	if config.Random == nil {
		config.Random = rand.Reader
	}
	if config.NewPeer == nil {
		config.NewPeer = func() *Peer { return new(Peer) }
	}
	s := &Server{
		config:            config,
		public:            map[netip.AddrPort]bool{},
		codec:             newCodec(config.ProtocolID),
		handshakeSequence: firstHandshakeSequence,
		history:           tokenHistory{uses: map[tokenID]tokenUse{}, limit: max(minTokens, tokensPerClient*config.MaxClients)},
		pending:           map[netip.AddrPort]*handshake{},
		maxPending:        max(minPending, pendingPerClient*config.MaxClients),
		byAddr:            newPeersByAddress(),
		byID:              map[uint64]*Peer{},
	}
	for _, a := range config.Public {
		s.public[canonical(a)] = true
	}
	var challengeKey Key
	_, err := io.ReadFull(config.Random, challengeKey[:])
	if err != nil {
		return nil, fmt.Errorf("netcode server: read random bytes: %w", err)
	}
	s.challengeKey, err = chacha20poly1305.New(challengeKey[:])
	if err != nil {
		return nil, fmt.Errorf("netcode server: %w", err)
	}
	s.tokenKey, err = chacha20poly1305.NewX(config.Key[:])
	if err != nil {
		return nil, fmt.Errorf("netcode server: %w", err)
	}
	return s, nil
}

// Receive handles one datagram, which it neither changes nor keeps. to is the server's address at which
// it arrived. Whatever is invalid is ignored in silence.
func (s *Server) Receive(now time.Time, from, to netip.AddrPort, datagram []byte) {
	if p := s.byAddr.get(from); p != nil {
		p.receive(now, datagram)
	} else if request, ok := parseRequest(datagram); ok {
		s.receiveRequest(now, from, to, request)
	} else if h := s.pending[from]; h != nil {
		s.receiveResponse(now, from, to, h, datagram)
	}
}

// Peer returns the peer at an address, or nil.
func (s *Server) Peer(at netip.AddrPort) *Peer { return s.byAddr.get(at) }

// Unsendable counts the payloads that Peer.Send has refused for their size.
func (s *Server) Unsendable() int { return s.unsendable }

// Update sends keep-alives and drops what has timed out or expired.
// Most calls return at once, so it can run every tick.
func (s *Server) Update(now time.Time) {
	s.now = now
	if due(now, s.lastPeerScan, peerScanInterval) {
		s.lastPeerScan = now
		for _, p := range s.slots {
			if p != nil {
				p.update(now)
			}
		}
	}
	if due(now, s.lastExpiryScan, expiryScanInterval) {
		s.lastExpiryScan = now
		s.history.forgetExpired(now)
		for from, h := range s.pending {
			if s.lapsed(now, h) {
				delete(s.pending, from)
			}
		}
	}
}

func (s *Server) full() bool { return len(s.byID) >= s.config.MaxClients }

func (s *Server) add(p *Peer) {
	if n := len(s.freeSlots); n > 0 {
		p.slot = s.freeSlots[n-1]
		s.freeSlots = s.freeSlots[:n-1]
		s.slots[p.slot] = p
	} else {
		p.slot = len(s.slots)
		s.slots = append(s.slots, p)
	}
	s.byAddr.add(p)
	s.byID[p.ClientID] = p
}

func (s *Server) remove(p *Peer) {
	p.closed = true
	s.slots[p.slot] = nil
	s.freeSlots = append(s.freeSlots, p.slot)
	s.byAddr.remove(p)
	delete(s.byID, p.ClientID)
}
