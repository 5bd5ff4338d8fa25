package netcode

import (
	"errors"
	"fmt"
	"net/netip"
	"time"
)

// Client is one attempt to connect with one token, and the connection that
// follows. It uses only differences between the times that it is given, so
// its clock need not agree with the server's.
type Client struct {
	transmit func(to netip.AddrPort, datagram []byte)
	codec    *codec
	keys     ciphers
	// sequence runs on from one address to the next, because the key does.
	sequence uint64
	window   replayWindow

	state State
	// addresses holds the current address and those not yet tried.
	addresses []netip.AddrPort
	request   []byte
	challenge *[challengeBytes]byte

	lifetime, timeout               time.Duration
	started, lastSent, lastReceived time.Time
}

// NewClient starts to connect; the first Update sends the first request.
// Send must copy the datagram to keep it. Never give one token to two clients:
// they would repeat nonces under its key.
func NewClient(token []byte, send func(to netip.AddrPort, datagram []byte), now time.Time) (*Client, error) {
	if send == nil {
		return nil, errors.New("netcode client: send is nil")
	}
	t, err := parseToken(token)
	if err != nil {
		return nil, err
	}
	keys, err := newCiphers(t.toServer, t.toClient)
	if err != nil {
		return nil, fmt.Errorf("netcode client: %w", err)
	}
	c := &Client{
		transmit: send, codec: newCodec(t.sealed.protocolID), keys: keys,
		addresses: t.addresses, request: t.sealed.request(),
		lifetime: t.lifetime, timeout: t.timeout(), started: now, challenge: new([challengeBytes]byte),
	}
	c.enter(now, SendingConnectionRequest)
	return c, nil
}

// State returns the client's state.
func (c *Client) State() State { return c.state }

// Server returns the address that the client is trying, is connected to, or tried last.
func (c *Client) Server() netip.AddrPort { return c.addresses[0] }

// Update retries the handshake, sends keep-alives and notices timeouts.
// Call it at least ten times a second.
func (c *Client) Update(now time.Time) {
	switch {
	case c.state.Connecting() && now.Sub(c.started) >= c.lifetime:
		c.state = ConnectTokenExpired
	case now.Sub(c.lastReceived) <= c.timeout:
	case c.state == Connected:
		c.state = ConnectionTimedOut
	default:
		c.NextAddress(now)
	}
	if !due(now, c.lastSent, sendInterval) {
		return
	}
	switch c.state {
	case SendingConnectionRequest:
		c.lastSent = now
		c.transmit(c.Server(), c.request)
	case SendingConnectionResponse:
		c.send(now, packetResponse, c.challenge[:])
	case Connected:
		// Servers ignore the slot and capacity in a client's keep-alive.
		var body [keepAliveBytes]byte
		c.send(now, packetKeepAlive, body[:])
	}
}

// Receive handles a datagram from Server, which it neither changes nor keeps.
// It returns the payload, valid until the next Receive, or nil if there is none.
func (c *Client) Receive(now time.Time, datagram []byte) (payload []byte) {
	t, body, ok := c.codec.open(c.keys.toClient, c.expected(), &c.window, datagram)
	if !ok {
		return nil
	}
	c.lastReceived = now
	switch t {
	case packetDenied:
		c.abandonAddress(now, ConnectionDenied)
	case packetChallenge:
		copy(c.challenge[:], body)
		c.state = SendingConnectionResponse
		c.send(now, packetResponse, c.challenge[:])
	case packetKeepAlive:
		if c.state != Connected {
			c.enter(now, Connected)
		}
	case packetPayload:
		return body
	case packetDisconnect:
		c.state = Disconnected
	}
	return nil
}

func (c *Client) expected() typeSet {
	switch c.state {
	case SendingConnectionRequest:
		return 1<<packetDenied | 1<<packetChallenge
	case SendingConnectionResponse:
		return 1<<packetDenied | 1<<packetKeepAlive
	case Connected:
		return sessionPackets
	default:
		return 0
	}
}

// Send sends a payload of 1 to MaxPayload bytes. It reports false, and sends
// nothing, for any other size or unless the client is connected.
func (c *Client) Send(now time.Time, payload []byte) bool {
	if c.state != Connected || !sendable(payload) {
		return false
	}
	c.send(now, packetPayload, payload)
	return true
}

// Close ends the connection and tells the server. A failed client keeps its state.
func (c *Client) Close(now time.Time) {
	if c.state.Failed() {
		return
	}
	// After a response the server may already count the client as connected.
	serverKnows := c.state >= SendingConnectionResponse
	c.state = Disconnected
	if serverKnows {
		for range disconnectCopies {
			c.send(now, packetDisconnect, nil)
		}
	}
}

// NextAddress gives up on the current address as if it had timed out.
// It does nothing unless the client is connecting.
func (c *Client) NextAddress(now time.Time) {
	switch c.state {
	case SendingConnectionRequest:
		c.abandonAddress(now, ConnectionRequestTimedOut)
	case SendingConnectionResponse:
		c.abandonAddress(now, ConnectionResponseTimedOut)
	}
}

func (c *Client) abandonAddress(now time.Time, failure State) {
	if len(c.addresses) == 1 {
		c.state = failure
		return
	}
	c.addresses = c.addresses[1:]
	c.window = replayWindow{}
	c.enter(now, SendingConnectionRequest)
}

// enter restarts the timeout and makes the next Update send.
func (c *Client) enter(now time.Time, state State) {
	c.state = state
	c.lastReceived = now
	c.lastSent = now.Add(-sendInterval)
}

func (c *Client) send(now time.Time, t packetType, body []byte) {
	datagram := c.codec.seal(c.keys.toServer, t, c.sequence, body)
	c.sequence++
	c.lastSent = now
	c.transmit(c.Server(), datagram)
}
