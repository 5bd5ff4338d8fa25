package bots

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/netcode"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/replica"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// drone is a bot's connection in a swarm. It sends, decrypts, acknowledges and predicts as the Go
// client does, but has no timer of its own and never resumes. Only a witness decodes the others.
type drone struct {
	*bot
	swarm   *swarm
	witness *witness

	lock    sync.Mutex
	socket  *net.UDPConn
	netcode *netcode.Client
	replica *replica.Replica
	stats   client.Stats
	now     time.Time
	ended   error
	done    chan struct{}
	// These are made once, since the wheel would allocate them on every turn.
	nextInput func() motion.Input
	send      func([]byte)
}

// launch returns once the drone has its token and is on the wheel.
func (s *swarm) launch(ctx context.Context, b *bot) (*drone, error) {
	token, err := s.logIn(ctx, b.options.Name)
	if err != nil {
		return nil, err
	}
	d := &drone{bot: b, swarm: s, replica: replica.New(), done: make(chan struct{})}
	if d.netcode, err = netcode.NewClient(token, d.write, time.Now()); err != nil {
		return nil, err
	}
	if d.socket, err = net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(d.netcode.Server())); err != nil {
		return nil, err
	}
	if s.isWitness(b.number) {
		d.witness = &witness{}
	}
	r := d.replica
	r.Blind, r.Step, r.OnMessage, r.OnSnapshot = d.witness == nil, arena.Step, d.onMessage, d.onSnapshot
	d.nextInput = func() motion.Input { return b.input(r.Predicted) }
	d.send = func(packet []byte) { d.netcode.Send(d.now, packet) }
	s.drones[b.number-1].Store(d)
	go d.read()
	return d, nil
}

func (d *drone) write(_ netip.AddrPort, datagram []byte) {
	d.stats.BytesUp += uint64(len(datagram))
	// A datagram that the system refuses is as good as lost.
	_, _ = d.socket.Write(datagram)
}

func (d *drone) read() {
	buffer := make([]byte, netcode.MaxDatagram)
	for {
		n, err := d.socket.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		d.lock.Lock()
		d.now = time.Now()
		d.stats.BytesDown += uint64(n)
		if payload := d.netcode.Receive(d.now, buffer[:n]); payload != nil && d.ended == nil {
			if err := d.replica.Receive(d.now.Sub(d.swarm.began), payload); err != nil {
				d.end(err)
			}
		}
		d.lock.Unlock()
	}
}

// advance returns when it is next due.
func (d *drone) advance() time.Duration {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.now = time.Now()
	now := d.now.Sub(d.swarm.began)
	if d.ended == nil && d.netcode.State() == netcode.Connected {
		next := d.replica.Advance(now, d.nextInput, d.send)
		d.netcode.Update(d.now)
		return next
	}
	if d.ended == nil && d.netcode.State().Connecting() {
		d.netcode.Update(d.now)
		return now + handshakeEvery
	}
	d.end(fmt.Errorf("the connection: %s", d.netcode.State()))
	return never
}

func (d *drone) end(cause error) {
	if d.ended != nil {
		return
	}
	if d.ended = cause; d.walk != nil && !errors.Is(cause, client.ErrClosed) {
		d.run.disconnects.add(cause)
	}
	close(d.done)
}

func (d *drone) onMessage(message *schemas.ServerMessage) {
	if farewell := message.GetDisconnect(); farewell != nil {
		d.end(refusal.New(farewell.Reason, "%s", farewell.Message))
	} else if scene := message.GetScene(); scene != nil {
		loaded := &schemas.Request{Id: fmt.Sprint("loaded-", scene.Visit), Kind: &schemas.Request_SceneLoaded_{SceneLoaded: &schemas.Request_SceneLoaded{Room: scene.Room}}}
		_ = d.replica.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: loaded}})
	}
	d.bot.onMessage(message)
}

func (d *drone) onSnapshot(s replica.Snapshot) {
	if d.stats.Snapshots++; s.Corrected {
		d.stats.Corrections++
	}
	if s.Handoff {
		d.stats.Handoffs++
	}
	d.bot.onSnapshot(s)
	d.swarm.truth.note(s.Tick, d.number-1, d.replica.Welcome.GetEntity(), s.Motion.Position)
	if d.witness != nil && d.run.measuring.Load() {
		d.witness.look(s, d.replica, &d.swarm.truth)
	}
}

func (d *drone) Done() <-chan struct{} { return d.done }

func (d *drone) Err() error {
	d.lock.Lock()
	defer d.lock.Unlock()
	return d.ended
}

// Close logs out.
func (d *drone) Close() {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.end(client.ErrClosed)
	d.netcode.Close(time.Now())
	_ = d.socket.Close()
}

func (d *drone) addTo(s *sample) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.stats.Inputs = d.replica.Inputs()
	if s.count(d.stats); d.ended == nil {
		s.running++
	}
	if w := d.witness; w != nil {
		s.seeing, s.visible = s.seeing+1, s.visible+max(0, len(d.replica.Entities)-1)
		s.sight.add(w.sight)
	}
}
