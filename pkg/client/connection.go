package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const handshakePoll = 20 * time.Millisecond

// connection is the use of one connect token.
type connection struct {
	*Client
	netcode *netcode.Client
	socket  net.Conn
	address netip.AddrPort
	// unreachable is the error that the socket to address last gave.
	unreachable error
	heardAt     time.Duration
	suspectedAt time.Duration
	advanceAt   time.Duration
	farewell    error
}

// connect plays until the connection ends. It reports whether the player got into the world.
func (c *Client) connect(ctx context.Context, token []byte, playing func()) (played bool, err error) {
	conn := &connection{Client: c, heardAt: c.now()}
	conn.netcode, err = netcode.NewClient(token, conn.write, c.born.Add(c.now()))
	if err != nil {
		return false, err
	}
	defer conn.closeSocket()
	next := clientcore.NewWithFiles(c.loader)
	next.OnMessage = conn.onMessage
	next.OnSnapshot = conn.onSnapshot
	next.OnReady = conn.onReady
	next.Step = c.options.Step
	c.lock.Lock()
	c.replaceReplica(next)
	c.lock.Unlock()
	var datagram []byte
	buffer := make([]byte, 1500)
	for {
		c.lock.Lock()
		err := conn.step(datagram)
		started, calls := next.Playing(), c.calls
		c.calls = nil
		if ctx.Err() != nil || refusal.Code(err) == refusal.LevelUnavailable {
			// Only this goodbye logs the player out. A connection that is being replaced stays silent.
			conn.netcode.Close(c.born.Add(c.now()))
			err = cmp.Or(ctx.Err(), err)
		}
		c.lock.Unlock()
		for _, call := range calls {
			call()
		}
		if started && !played {
			played = true
			c.setState(Connected, nil)
			playing()
		}
		if err != nil {
			return played, err
		}
		datagram = conn.read(buffer)
	}
}

func (conn *connection) step(datagram []byte) error {
	now := conn.now()
	at, link := conn.born.Add(now), conn.netcode
	if len(datagram) > 0 {
		conn.stats.BytesDown += uint64(len(datagram))
		payload := link.Receive(at, datagram)
		conn.heardAt = now
		if payload != nil {
			if err := conn.replica.Receive(now, payload); err != nil {
				return err
			}
		}
	}
	if conn.unreachable != nil && link.State().Connecting() {
		conn.closeSocket()
		conn.unreachable = nil
		link.NextAddress(at)
	}
	link.Update(at)
	switch state := link.State(); {
	case conn.farewell != nil:
		return conn.farewell
	case state.Connecting():
		conn.advanceAt = now + handshakePoll
	case state != netcode.Connected:
		return fmt.Errorf("gateway %s: %s", conn.address, state)
	case len(datagram) == 0 && now-conn.heardAt > conn.options.Reconnect.Silence && conn.timedOutTwice(now):
		return fmt.Errorf("gateway %s has been silent for %s", conn.address, conn.options.Reconnect.Silence)
	default:
		conn.sendRequests(now)
		conn.advanceAt = conn.replica.Advance(now, conn.nextInput, func(packet []byte) { link.Send(at, packet) })
	}
	return nil
}

// timedOutTwice tells a silent gateway from a client that was itself held up, with datagrams waiting.
func (conn *connection) timedOutTwice(now time.Duration) bool {
	if conn.suspectedAt <= conn.heardAt {
		conn.suspectedAt = now
	}
	return now-conn.suspectedAt > 50*time.Millisecond
}

func (conn *connection) nextInput() motion.Input {
	if conn.options.Input != nil {
		return conn.options.Input(conn.replica.Predicted)
	}
	return conn.input
}

func (conn *connection) write(to netip.AddrPort, datagram []byte) {
	if conn.socket == nil || to != conn.address {
		conn.closeSocket()
		socket, err := conn.options.Dial(to)
		conn.address = to
		conn.unreachable = err
		if err != nil {
			return
		}
		conn.socket = socket
	}
	conn.stats.BytesUp += uint64(len(datagram))
	if _, err := conn.socket.Write(datagram); err != nil {
		conn.unreachable = err
	}
}

// read waits for a datagram until the next tick is due.
func (conn *connection) read(buffer []byte) []byte {
	// A deadline that has passed would fail even with datagrams waiting.
	deadline := conn.born.Add(max(conn.advanceAt, conn.now()+100*time.Microsecond))
	if conn.socket != nil {
		_ = conn.socket.SetReadDeadline(deadline)
		n, err := conn.socket.Read(buffer)
		if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return buffer[:n]
		}
		conn.unreachable = err
	}
	// The caller notices the end of the client for itself.
	_ = task.Sleep(conn.life, deadline.Sub(conn.clock()))
	return nil
}

func (conn *connection) closeSocket() {
	if conn.socket != nil {
		_ = conn.socket.Close()
		conn.socket = nil
	}
}

func (conn *connection) onSnapshot(s clientcore.Snapshot) {
	conn.stats.Snapshots++
	if s.Corrected {
		conn.stats.Corrections++
	}
	if s.Handoff {
		conn.stats.Handoffs++
	}
	if handle := conn.options.On.Snapshot; handle != nil {
		conn.calls = append(conn.calls, func() { handle(Snapshot(s)) })
	}
}

func (conn *connection) onReady() {
	room := conn.replica.Scene.Room
	if !conn.options.LoadsScenes || conn.loadedRoom == room {
		conn.calls = append(conn.calls, func() { conn.sendSceneLoaded(room) })
	}
	conn.loadedRoom = ""
}

func (conn *connection) onMessage(message *schemas.ServerMessage) {
	if response := message.GetResponse(); response != nil {
		conn.answered(response)
	} else if farewell := message.GetDisconnect(); farewell != nil {
		conn.farewell = refusal.New(farewell.Reason, "%s", farewell.Message)
	}
	conn.calls = append(conn.calls, func() { conn.options.On.dispatch(message) })
}

func (on *Handlers) dispatch(message *schemas.ServerMessage) {
	if on.Message != nil {
		on.Message(message)
	}
	if m := message.GetScene(); m != nil && on.Scene != nil {
		on.Scene(m.Scene, m.Room)
	} else if m := message.GetAreaChanged(); m != nil && on.Area != nil {
		on.Area(m.Area, m.Name)
	} else if m := message.GetAreaOffline(); m != nil && on.Offline != nil {
		on.Offline(m.Area, m.Name)
	} else if m := message.GetHeld(); m != nil && on.Held != nil {
		on.Held(refusal.New(m.Reason, "%s", m.Message))
	} else if m := message.GetWithheld(); m != nil && on.Withheld != nil {
		on.Withheld(m.Type, m.Key, refusal.New(m.Reason, "%s", m.Message))
	} else if m := message.GetEnter(); m != nil && on.Enter != nil {
		on.Enter(m.Entity, m.Type)
	} else if m := message.GetLeave(); m != nil && on.Leave != nil {
		on.Leave(m.Entity)
	} else if m := message.GetTrait(); m != nil && on.Trait != nil {
		on.Trait(m.Entity, m.Name, m.Value)
	} else if m := message.GetRecord(); m != nil && on.Record != nil {
		on.Record(m.Entity, m.Record)
	} else if m := message.GetEvent(); m != nil && on.Event != nil {
		on.Event(m)
	}
}
