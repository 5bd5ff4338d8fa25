package client

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// path is the way to one gateway: the use of one connect token, and its socket.
type path struct {
	*Client
	netcode *netcode.Client
	socket  net.Conn
	address netip.AddrPort
	// unreachable is the error that the socket to address last gave.
	unreachable error
	heardAt     time.Duration
	suspectedAt time.Duration
}

func (c *Client) newPath(token []byte) (p *path, err error) {
	p = &path{Client: c, heardAt: c.now()}
	p.netcode, err = netcode.NewClient(token, p.write, c.born.Add(c.now()))
	return p, err
}

// open returns the packet in a datagram, or nil.
func (p *path) open(now time.Duration, datagram []byte) []byte {
	if len(datagram) == 0 {
		return nil
	}
	p.stats.BytesDown += uint64(len(datagram))
	p.heardAt = now
	return p.netcode.Receive(p.born.Add(now), datagram)
}

// update goes on with the handshake, or says why the gateway is lost.
func (p *path) update(now time.Duration) error {
	at := p.born.Add(now)
	if p.unreachable != nil && p.netcode.State().Connecting() {
		p.closeSocket()
		p.unreachable = nil
		p.netcode.NextAddress(at)
	}
	p.netcode.Update(at)
	switch state := p.netcode.State(); {
	case state.Connecting():
	case state != netcode.Connected:
		return fmt.Errorf("gateway %s: %s", p.address, state)
	case now-p.heardAt > p.options.Reconnect.Silence && p.timedOutTwice(now):
		return fmt.Errorf("gateway %s has been silent for %s", p.address, p.options.Reconnect.Silence)
	}
	return nil
}

// timedOutTwice tells a silent gateway from a client that was itself held up, with datagrams waiting.
func (p *path) timedOutTwice(now time.Duration) bool {
	if p.suspectedAt <= p.heardAt {
		p.suspectedAt = now
	}
	return now-p.suspectedAt > 50*time.Millisecond
}

func (p *path) send(packet []byte) { p.netcode.Send(p.born.Add(p.now()), packet) }

// sayGoodbye logs the player out. A path that is being replaced stays silent.
func (p *path) sayGoodbye() { p.netcode.Close(p.born.Add(p.now())) }

func (p *path) write(to netip.AddrPort, datagram []byte) {
	if p.socket == nil || to != p.address {
		p.closeSocket()
		socket, err := p.options.Dial(to)
		p.address = to
		p.unreachable = err
		if err != nil {
			return
		}
		p.socket = socket
	}
	p.stats.BytesUp += uint64(len(datagram))
	if _, err := p.socket.Write(datagram); err != nil {
		p.unreachable = err
	}
}

// read waits for a datagram until some time. It reports false, at once, if the socket is of no use.
func (p *path) read(buffer []byte, until time.Duration) (datagram []byte, ok bool) {
	if p.socket == nil {
		return nil, false
	}
	// A deadline that has passed would fail even with datagrams waiting.
	_ = p.socket.SetReadDeadline(p.born.Add(max(until, p.now()+shortestWait)))
	n, err := p.socket.Read(buffer)
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return buffer[:n], true
	}
	p.unreachable = err
	return nil, false
}

func (p *path) closeSocket() {
	if p.socket != nil {
		_ = p.socket.Close()
		p.socket = nil
	}
}
