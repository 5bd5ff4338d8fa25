package netcode

import (
	"net/netip"
	"time"

	"github.com/areamesh/areamesh/internal/base/readahead"
)

// Peer is a server's end of one connection. What every datagram needs comes last, and together.
type Peer struct {
	// UserData, ClientID and Addr are read-only.
	UserData [UserDataBytes]byte
	ClientID uint64
	slot     int
	timeout  time.Duration

	Addr netip.AddrPort
	// dialled is the server's address at which the handshake was finished.
	dialled  netip.AddrPort
	lastSent time.Time
	sequence uint64

	server       *Server
	keys         ciphers
	window       replayWindow
	lastReceived time.Time
	// confirmed means that the client is known to have finished the handshake.
	confirmed bool
	closed    bool
	// Attachment is for the caller.
	Attachment any
}

// ReadAhead reads what a datagram to or from the peer needs.
func (p *Peer) ReadAhead() {
	readahead.Fields(&p.Addr, &p.Attachment)
	readahead.Referent(p.keys.toServer)
	readahead.Referent(p.keys.toClient)
}

// Now returns the time that the peer's server was last given by Update.
func (p *Peer) Now() time.Time { return p.server.now }

// Send sends a payload of 1 to MaxPayload bytes. It reports false, and sends
// nothing, for any other size or if the connection has ended.
func (p *Peer) Send(now time.Time, payload []byte) bool {
	if !sendable(payload) {
		p.server.unsendable++
		return false
	}
	if p.closed {
		return false
	}
	if !p.confirmed {
		// The client discards payloads until a keep-alive reaches it.
		p.sendKeepAlive(now)
	}
	p.send(now, packetPayload, payload)
	return true
}

// Close ends the connection and tells the client. It may be called again, and from any callback.
func (p *Peer) Close(now time.Time) {
	if p.closed {
		return
	}
	p.server.remove(p)
	for range disconnectCopies {
		p.send(now, packetDisconnect, nil)
	}
}

func (p *Peer) send(now time.Time, t packetType, body []byte) {
	datagram := p.server.codec.seal(p.keys.toClient, t, p.sequence, body)
	p.sequence++
	p.lastSent = now
	p.server.config.Send(p.dialled, p.Addr, datagram)
}

func (p *Peer) sendKeepAlive(now time.Time) {
	var body [keepAliveBytes]byte
	le.PutUint32(body[:], uint32(p.slot))
	le.PutUint32(body[4:], uint32(p.server.config.MaxClients))
	p.send(now, packetKeepAlive, body[:])
}

func (p *Peer) receive(now time.Time, datagram []byte) {
	t, body, ok := p.server.codec.open(p.keys.toServer, sessionPackets, &p.window, datagram)
	if !ok {
		return
	}
	if t == packetDisconnect {
		p.drop(false)
		return
	}
	p.lastReceived = now
	p.confirmed = true
	if deliver := p.server.config.Payload; t == packetPayload && deliver != nil {
		deliver(p, body)
	}
}

func (p *Peer) update(now time.Time) {
	if now.Sub(p.lastReceived) > p.timeout {
		p.drop(true)
	} else if due(now, p.lastSent, sendInterval) {
		p.sendKeepAlive(now)
	}
}

func (p *Peer) drop(timedOut bool) {
	p.server.remove(p)
	if notify := p.server.config.Disconnected; notify != nil {
		notify(p, timedOut)
	}
}
