package client

import (
	"cmp"
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	handshakePoll = 20 * time.Millisecond
	shortestWait  = 100 * time.Microsecond
)

// connection is the play that follows one login or resume. A move to another gateway changes only its path.
type connection struct {
	*Client
	path *path
	// move and second are set while the player is moving to another gateway.
	move      *clientcore.Move
	second    *path
	advanceAt time.Duration
	farewell  error
}

// connect plays until the connection ends. It reports whether the player got into the world.
func (c *Client) connect(ctx context.Context, token []byte, playing func()) (played bool, err error) {
	conn := &connection{Client: c}
	conn.path, err = c.newPath(token)
	if err != nil {
		return false, err
	}
	defer conn.closeSockets()
	next := clientcore.NewWithFiles(c.loader)
	next.OnMessage = conn.onMessage
	next.OnSnapshot = conn.onSnapshot
	next.OnReady = conn.onReady
	next.Step = c.options.Step
	c.lock.Lock()
	c.replaceReplica(next)
	c.lock.Unlock()
	var datagram, fromSecond []byte
	buffer, secondBuffer := make([]byte, 1500), make([]byte, 1500)
	for {
		c.lock.Lock()
		err := conn.step(datagram, fromSecond)
		started, calls := next.Playing(), c.calls
		c.calls = nil
		if ctx.Err() != nil || refusal.Code(err) == refusal.LevelUnavailable {
			conn.path.sayGoodbye()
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
		datagram, fromSecond = conn.read(buffer, secondBuffer)
	}
}

// step takes a datagram from either path, or from both or neither, and does what is due.
func (conn *connection) step(datagram, fromSecond []byte) error {
	now := conn.now()
	if packet := conn.path.open(now, datagram); packet != nil {
		if err := conn.replica.Receive(now, packet); err != nil {
			return err
		}
	}
	if conn.farewell != nil {
		return conn.farewell
	}
	if err := conn.stepMove(now, fromSecond); err != nil {
		return err
	}
	if err := conn.path.update(now); err != nil {
		return err
	}
	if conn.path.netcode.State().Connecting() {
		conn.advanceAt = now + handshakePoll
		return nil
	}
	conn.sendRequests(now)
	conn.advanceAt = conn.replica.Advance(now, conn.nextInput, conn.path.send)
	return nil
}

func (conn *connection) nextInput() motion.Input {
	if conn.options.Input != nil {
		return conn.options.Input(conn.replica.Predicted)
	}
	return conn.input
}

// read waits for a datagram until the next tick is due.
func (conn *connection) read(buffer, secondBuffer []byte) (datagram, fromSecond []byte) {
	until := conn.advanceAt
	if conn.second != nil {
		fromSecond, _ = conn.second.read(secondBuffer, 0)
		until = min(until, conn.now()+movePoll)
	}
	if len(fromSecond) > 0 {
		until = 0
	}
	datagram, ok := conn.path.read(buffer, until)
	if !ok {
		// The caller notices the end of the client for itself.
		_ = task.Sleep(conn.life, max(until-conn.now(), shortestWait))
	}
	return datagram, fromSecond
}

func (conn *connection) closeSockets() {
	conn.path.closeSocket()
	conn.closeSecond()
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
