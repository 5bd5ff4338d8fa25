// Package netcode implements the netcode 1.02 standard: connect tokens, the
// handshake, and sealed datagrams with replay protection.
//
// Server and Client are state machines without sockets, goroutines or clocks.
// They are not safe for concurrent use, and allocate nothing per payload.
package netcode

import (
	"crypto/cipher"
	"encoding/binary"
	"math/bits"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	// MaxDatagram is the size of the largest datagram that this package sends.
	MaxDatagram = 1200
	// MaxPayload is the most that fits in MaxDatagram at any sequence number.
	MaxPayload = MaxDatagram - maxOverhead
	// Overhead is what a payload grows by while its sequence number fits in two bytes.
	Overhead = 1 + 2 + macBytes

	version     = "NETCODE 1.02\x00"
	macBytes    = chacha20poly1305.Overhead
	maxOverhead = 1 + 8 + macBytes
	// Other implementations may send the standard's full payload.
	maxReceivedPayload = 1200

	challengeTokenBytes = 300
	challengeBytes      = 8 + challengeTokenBytes
	keepAliveBytes      = 8

	// sendInterval paces handshake retries and keep-alives.
	sendInterval = 100 * time.Millisecond
	// Nothing acknowledges a disconnect, so it is repeated.
	disconnectCopies = 5
)

var le = binary.LittleEndian

type packetType byte

const (
	packetRequest packetType = iota
	packetDenied
	packetChallenge
	packetResponse
	packetKeepAlive
	packetPayload
	packetDisconnect
)

// typeSet has one bit for each packet type that a reader accepts.
type typeSet uint16

const sessionPackets typeSet = 1<<packetKeepAlive | 1<<packetPayload | 1<<packetDisconnect

func (s typeSet) has(t packetType) bool { return s>>t&1 != 0 }

func (t packetType) allowsSize(n int) bool {
	switch t {
	case packetChallenge, packetResponse:
		return n == challengeBytes
	case packetKeepAlive:
		return n == keepAliveBytes
	case packetPayload:
		return n >= 1 && n <= maxReceivedPayload
	default:
		return n == 0
	}
}

// codec seals and opens packets. It owns every buffer that the cipher sees,
// because locals would escape to the heap through the cipher's interface.
type codec struct {
	associated [len(version) + 8 + 1]byte
	nonce      [chacha20poly1305.NonceSize]byte
	sealed     [maxReceivedPayload + maxOverhead]byte
	opened     [maxReceivedPayload]byte
}

func newCodec(protocolID uint64) *codec {
	c := new(codec)
	copy(c.associated[:], version)
	le.PutUint64(c.associated[len(version):], protocolID)
	return c
}

func (c *codec) nonceFor(sequence uint64) []byte {
	le.PutUint64(c.nonce[4:], sequence)
	return c.nonce[:]
}

func (c *codec) associatedFor(prefix byte) []byte {
	c.associated[len(c.associated)-1] = prefix
	return c.associated[:]
}

// seal returns a datagram that is valid until the next call.
func (c *codec) seal(key cipher.AEAD, t packetType, sequence uint64, body []byte) []byte {
	width := max(1, (bits.Len64(sequence)+7)/8)
	prefix := byte(width<<4) | byte(t)
	c.sealed[0] = prefix
	le.PutUint64(c.sealed[1:], sequence)
	header := c.sealed[:1+width]
	// Sealing a copy in place lets the caller's body stay on its stack.
	plain := append(header, body...)[len(header):]
	return key.Seal(header, c.nonceFor(sequence), plain, c.associatedFor(prefix))
}

// open returns a body that is valid until the next call. The window may be nil
// if accepted holds no session packets.
func (c *codec) open(key cipher.AEAD, accepted typeSet, window *replayWindow, datagram []byte) (t packetType, body []byte, ok bool) {
	if len(datagram) == 0 {
		return 0, nil, false
	}
	prefix := datagram[0]
	t, width := packetType(prefix&0x0f), int(prefix>>4)
	size := len(datagram) - 1 - width - macBytes
	if !accepted.has(t) || width < 1 || width > 8 || size < 0 || size > len(c.opened) {
		return 0, nil, false
	}
	var padded [8]byte
	copy(padded[:], datagram[1:1+width])
	sequence := le.Uint64(padded[:])
	guarded := sessionPackets.has(t)
	if guarded && window.seen(sequence) {
		return 0, nil, false
	}
	body, err := key.Open(c.opened[:0], c.nonceFor(sequence), datagram[1+width:], c.associatedFor(prefix))
	if err != nil {
		return 0, nil, false
	}
	if guarded {
		window.mark(sequence)
	}
	if !t.allowsSize(len(body)) {
		return 0, nil, false
	}
	return t, body, true
}

// ciphers holds a connection's key for each direction.
type ciphers struct{ toServer, toClient cipher.AEAD }

func newCiphers(toServer, toClient Key) (c ciphers, err error) {
	c.toServer, err = chacha20poly1305.New(toServer[:])
	if err != nil {
		return c, err
	}
	c.toClient, err = chacha20poly1305.New(toClient[:])
	return c, err
}

func sendable(payload []byte) bool { return len(payload) >= 1 && len(payload) <= MaxPayload }

// due reports whether periodic work should run. A clock that stepped back
// counts, or the work would stall until the clock caught up.
func due(now, last time.Time, interval time.Duration) bool {
	elapsed := now.Sub(last)
	return elapsed >= interval || elapsed <= -interval
}
