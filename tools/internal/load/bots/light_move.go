package bots

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// lightPath is a light client's way to one gateway.
type lightPath struct {
	socket  socket
	netcode *netcode.Client
	// spare says which of the bot's two addresses the socket has. It needs both during a move.
	spare bool
}

// lightMove is a light client's second connection, while it moves to another gateway.
type lightMove struct {
	*clientcore.Move
	lightPath
}

// dial opens a path, with the swarm's lock held.
func (d *lightClient) dial(token []byte, spare bool) (p lightPath, err error) {
	var opened socket
	p.spare = spare
	p.netcode, err = netcode.NewClient(token, func(_ netip.AddrPort, datagram []byte) {
		d.stats.BytesUp += uint64(len(datagram))
		opened.write(datagram)
	}, time.Now())
	if err != nil {
		return p, err
	}
	opened, err = d.swarm.sockets.dial(p.netcode.Server(), d.number-1, spare)
	p.socket = opened
	return p, err
}

// followMove keeps a second connection while the replica has a move, and switches to it when both gateways are ready.
func (d *lightClient) followMove() {
	if d.move != nil && (d.move.Move != d.replica.Move() || d.ended != nil) {
		d.closeMove()
	}
	if d.replica.Move() == nil || d.ended != nil {
		return
	}
	if err := d.advanceMove(); err != nil {
		d.closeMove()
		if lost := d.replica.DropMove(err); lost != nil {
			d.end(lost)
		}
		return
	}
	if now := d.swarm.now.Sub(d.swarm.began); d.replica.Switch(now) {
		d.lightPath, d.move.lightPath = d.move.lightPath, d.lightPath
		d.closeMove()
		d.stats.Moves++
		d.swarm.due[d.number-1] = now
	}
}

func (d *lightClient) advanceMove() error {
	s := d.swarm
	if d.move == nil {
		second, err := d.dial(d.replica.Move().Token, !d.spare)
		if err != nil {
			return err
		}
		d.move = &lightMove{d.replica.Move(), second}
	}
	m, now := d.move, s.now.Sub(s.began)
	datagram := m.socket.read(s.buffer[:])
	d.stats.BytesDown += uint64(len(datagram))
	if packet := m.netcode.Receive(s.now, datagram); packet != nil {
		if err := m.Receive(now, packet); err != nil {
			return err
		}
	}
	m.netcode.Update(s.now)
	if state := m.netcode.State(); state == netcode.Connected {
		m.Advance(now, func(packet []byte) { m.netcode.Send(s.now, packet) })
	} else if !state.Connecting() {
		return fmt.Errorf("the connection to the next gateway: %s", state)
	}
	return nil
}

func (d *lightClient) closeMove() {
	if d.move != nil {
		d.move.socket.close()
		d.move = nil
	}
}
