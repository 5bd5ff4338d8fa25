package bots

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/levelfetch"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// lightClient is a bot's connection in a swarm. It sends, decrypts, acknowledges and predicts as the Go
// client does, but has no timer of its own and never resumes. Only a witness decodes the others.
type lightClient struct {
	*bot
	swarm   *swarm
	witness *witness

	lightPath
	// move is nil unless the bot is moving to another gateway.
	move    *lightMove
	replica *clientcore.Replica
	loader  *levelfetch.Loader
	stats   client.Stats
	ended   error
	done    chan struct{}
	// These are made once, since the swarm would otherwise allocate them in every round.
	nextInput func() motion.Input
	send      func([]byte)
}

// launch returns once the light client has its token, and the swarm runs it.
func (s *swarm) launch(ctx context.Context, b *bot, queued func(full bool)) (*lightClient, error) {
	token, err := s.logIn(ctx, b.options.Name, queued)
	if err != nil {
		return nil, err
	}
	// The loader stops when the light client ends.
	loader := levelfetch.NewLoader(context.WithoutCancel(ctx), s.files, levelfetch.Source{URL: s.LoginURL, HTTP: s.http}, levelfetch.MinDistance)
	d := &lightClient{bot: b, swarm: s, replica: clientcore.NewWithFiles(loader), loader: loader, done: make(chan struct{})}
	if s.isWitness(b.number) {
		d.witness = &witness{}
	}
	r := d.replica
	r.Blind = d.witness == nil
	r.Step = arena.Step
	r.OnMessage = d.onMessage
	r.OnSnapshot = d.onSnapshot
	r.OnReady = d.onReady
	d.nextInput = func() motion.Input { return b.input(r.Predicted) }
	d.send = func(packet []byte) { d.netcode.Send(s.now, packet) }
	s.lock.Lock()
	defer s.lock.Unlock()
	d.lightPath, err = d.dial(token, false)
	if err != nil {
		return nil, err
	}
	s.clients[b.number-1] = d
	return d, nil
}

func (d *lightClient) receive() {
	s := d.swarm
	datagram := d.socket.read(s.buffer[:])
	d.stats.BytesDown += uint64(len(datagram))
	if payload := d.netcode.Receive(s.now, datagram); payload != nil && d.ended == nil {
		if err := d.replica.Receive(s.now.Sub(s.began), payload); err != nil {
			d.end(err)
		}
	}
	d.followMove()
}

func (d *lightClient) advance() {
	s := d.swarm
	now, due := s.now.Sub(s.began), &s.due[d.number-1]
	switch state := d.netcode.State(); {
	case d.ended == nil && state == netcode.Connected:
		d.followMove()
		d.replica.Advance(now, d.nextInput, d.send)
		*due = d.replica.SendAt()
	case d.ended == nil && state.Connecting():
		*due = now + handshakeEvery
	default:
		d.end(fmt.Errorf("the connection: %s", state))
		*due = never
		return
	}
	d.netcode.Update(s.now)
}

func (d *lightClient) end(cause error) {
	if d.ended != nil {
		return
	}
	d.ended = cause
	d.loader.Leave()
	if d.walk != nil && !errors.Is(cause, client.ErrClosed) {
		d.run.disconnects.add(cause)
	}
	close(d.done)
}

func (d *lightClient) onMessage(message *schemas.ServerMessage) {
	if disconnect := message.GetDisconnect(); disconnect != nil {
		d.end(refusal.New(disconnect.Reason, "%s", disconnect.Message))
	}
	d.bot.onMessage(message)
}

func (d *lightClient) onReady() {
	scene := d.replica.Scene
	loaded := &schemas.Request{Id: fmt.Sprint("loaded-", scene.Visit), Kind: &schemas.Request_SceneLoaded_{SceneLoaded: &schemas.Request_SceneLoaded{Room: scene.Room}}}
	_ = d.replica.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: loaded}})
}

func (d *lightClient) onSnapshot(s clientcore.Snapshot) {
	d.stats.Snapshots++
	if s.Corrected {
		d.stats.Corrections++
	}
	if s.Handoff {
		d.stats.Handoffs++
	}
	d.bot.onSnapshot(client.Snapshot(s))
	d.swarm.truePlaces.note(s.Tick, d.number-1, d.replica.Welcome.GetEntity(), s.Motion.Position)
	if d.witness != nil && d.run.measuring.Load() {
		d.witness.look(s, d.replica, &d.swarm.truePlaces)
	}
}

func (d *lightClient) Done() <-chan struct{} { return d.done }

func (d *lightClient) Err() error {
	d.swarm.lock.Lock()
	defer d.swarm.lock.Unlock()
	return d.ended
}

// Close logs out.
func (d *lightClient) Close() {
	d.swarm.lock.Lock()
	defer d.swarm.lock.Unlock()
	d.end(client.ErrClosed)
	d.netcode.Close(time.Now())
	d.swarm.sockets.flush()
	d.socket.close()
	d.closeMove()
	d.swarm.clients[d.number-1] = nil
}

func (d *lightClient) addTo(s *sample) {
	d.swarm.lock.Lock()
	defer d.swarm.lock.Unlock()
	d.stats.Inputs = d.replica.Inputs()
	s.count(d.stats)
	if d.ended == nil {
		s.running++
	}
	if w := d.witness; w != nil {
		s.seeing++
		s.visible += max(0, len(d.replica.Entities)-1)
		s.sight.add(w.sight)
	}
}
