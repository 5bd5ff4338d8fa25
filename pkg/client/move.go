package client

import (
	"cmp"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/netcode"
)

// movePoll is how often the second socket is read during a move. One goroutine can wait on only one.
const movePoll = 4 * time.Millisecond

// stepMove keeps a second path open while the replica has a move, and switches to it when both gateways are ready.
func (conn *connection) stepMove(now time.Duration, datagram []byte) error {
	if move := conn.replica.Move(); move != conn.move {
		conn.closeSecond()
		conn.move = move
		datagram = nil
	}
	if conn.move == nil {
		return nil
	}
	if err := conn.advanceSecond(now, datagram); err != nil {
		conn.closeSecond()
		return conn.replica.DropMove(err)
	}
	if conn.replica.Switch(now) {
		conn.path, conn.second = conn.second, conn.path
		conn.closeSecond()
		conn.stats.Moves++
		// The pace stays, since the new gateway has taken over the old one's count.
		conn.sent = 0
	}
	return nil
}

func (conn *connection) advanceSecond(now time.Duration, datagram []byte) error {
	if conn.second == nil {
		second, err := conn.newPath(conn.move.Token)
		if err != nil {
			return err
		}
		conn.second = second
	}
	var err error
	if packet := conn.second.open(now, datagram); packet != nil {
		err = conn.move.Receive(now, packet)
	}
	err = cmp.Or(err, conn.second.update(now))
	if err == nil && conn.second.netcode.State() == netcode.Connected {
		conn.move.Advance(now, conn.second.send)
	}
	return err
}

func (conn *connection) closeSecond() {
	if conn.second != nil {
		conn.second.closeSocket()
	}
	conn.second = nil
	conn.move = nil
}
