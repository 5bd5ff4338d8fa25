package driver

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
)

// Bare is a connection to a gateway without pkg/client's good manners: it sends whatever
// it is told to, unpaced, and not even hello by itself.
type Bare struct {
	world *Driver
	now   func() time.Time
	born  time.Time
	skew  time.Duration

	lock     sync.Mutex
	netcode  *netcode.Client
	link     *link.Endpoint
	deaf     bool
	messages []*schemas.ServerMessage
}

// ConnectBare uses a connect token on a machine whose clock is wrong by skew.
func (w *Driver) ConnectBare(token []byte, skew time.Duration) *Bare {
	w.T.Helper()
	b := &Bare{world: w, now: task.Clock(w.ctx), skew: skew}
	b.born = b.now()
	b.link = link.New(link.Config{MaxMessage: wire.MaxServerMessage, MaxBacklog: 1 << 20, Message: func(data []byte) {
		message := &schemas.ServerMessage{}
		if err := proto.Unmarshal(data, message); err != nil {
			w.T.Errorf("a message from the gateway: %v", err)
		}
		b.messages = append(b.messages, message)
	}})
	var socket net.Conn
	var err error
	b.netcode, err = netcode.NewClient(token, func(gateway netip.AddrPort, datagram []byte) {
		if socket == nil {
			socket = w.dial(gateway)
		}
		_, _ = socket.Write(datagram)
	}, b.clock())
	Check(w.T, err)
	// The first datagram opens the socket.
	b.send()

	ctx, stop := task.WithCancel(w.ctx)
	var work task.Group
	work.Go(ctx, func() error {
		for buffer := make([]byte, 2048); ctx.Err() == nil; b.send() {
			_ = socket.SetReadDeadline(b.now().Add(30 * time.Millisecond))
			for n, err := socket.Read(buffer); err == nil; n, err = socket.Read(buffer) {
				b.receive(buffer[:n])
			}
		}
		return socket.Close()
	})
	w.T.Cleanup(func() {
		stop()
		_ = work.Wait(ctx)
	})
	return b
}

func (w *Driver) dial(gateway netip.AddrPort) net.Conn {
	w.T.Helper()
	dial := w.Equip(client.Options{}).Dial
	if dial == nil {
		dial = func(to netip.AddrPort) (net.Conn, error) { return net.Dial("udp", to.String()) }
	}
	socket, err := dial(gateway)
	Check(w.T, err)
	return socket
}

func (b *Bare) age() time.Duration { return b.now().Sub(b.born) }

// clock has no monotonic reading, which would hide the skew.
func (b *Bare) clock() time.Time { return b.born.Round(0).Add(b.skew + b.age()) }

func (b *Bare) receive(datagram []byte) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if payload := b.netcode.Receive(b.clock(), datagram); payload != nil && !b.deaf {
		_, _, _ = b.link.Receive(b.age(), payload)
	}
}

func (b *Bare) send() {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.netcode.Update(b.clock())
	if b.netcode.State() == netcode.Connected {
		packet, _ := b.link.Begin(b.age(), nil, netcode.MaxPayload-link.MaxHeader)
		b.netcode.Send(b.clock(), packet)
	}
}

// Deafen keeps the connection alive, but takes and acknowledges nothing more.
func (b *Bare) Deafen() {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.deaf = true
}

// SendPacket seals and sends bytes in place of a packet of the link.
func (b *Bare) SendPacket(packet []byte) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.netcode.Send(b.clock(), packet)
}

// Hello offers a range of protocol versions.
func (b *Bare) Hello(lowest, highest uint32) {
	b.queue(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Hello{Hello: &schemas.Hello{LowestVersion: lowest, HighestVersion: highest}}})
}

// Enter says hello and waits for the welcome.
func (b *Bare) Enter() *schemas.Welcome {
	b.world.T.Helper()
	b.Hello(wire.Version, wire.Version)
	return b.Await("a welcome", func(m *schemas.ServerMessage) bool { return m.GetWelcome() != nil }).GetWelcome()
}

// Send queues a request.
func (b *Bare) Send(request *schemas.Request) {
	b.queue(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: request}})
}

func (b *Bare) queue(message *schemas.ClientMessage) {
	b.lock.Lock()
	defer b.lock.Unlock()
	data, err := proto.Marshal(message)
	if err == nil {
		err = b.link.Queue(data)
	}
	if err != nil {
		b.world.T.Fatal(err)
	}
}

// Await returns the first message that matches, however long ago it came.
func (b *Bare) Await(what string, matches func(*schemas.ServerMessage) bool) (found *schemas.ServerMessage) {
	b.world.T.Helper()
	b.world.Await(func() error {
		b.lock.Lock()
		defer b.lock.Unlock()
		if i := slices.IndexFunc(b.messages, matches); i >= 0 {
			found = b.messages[i]
		}
		return Unless(found != nil, "%s is not among %d messages; the connection is %s", what, len(b.messages), b.netcode.State())
	})
	return found
}

// Answer waits for the answer to a request.
func (b *Bare) Answer(id string) *schemas.Response {
	b.world.T.Helper()
	return b.Await("the answer to "+id, func(m *schemas.ServerMessage) bool { return m.GetResponse().GetId() == id }).GetResponse()
}

// Farewell waits for the gateway's reason to end the connection.
func (b *Bare) Farewell() *schemas.Disconnect {
	b.world.T.Helper()
	return b.Await("a disconnect", func(m *schemas.ServerMessage) bool { return m.GetDisconnect() != nil }).GetDisconnect()
}
