package clientlink

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// network is the conditions of a link.
type network = simulator.Conditions

var (
	clean = network{}
	// poor is a round trip of 150 ms.
	poor  = network{Delay: 75 * ms, Jitter: 20 * ms, Loss: 0.05}
	awful = network{Delay: 90 * ms, Jitter: 70 * ms, Loss: 0.15, Duplication: 0.1}
)

// client is a replica and its link. Every message that it gets is checked against the link's promises.
type client struct {
	*clientcore.Replica
	sim  *sim
	id   uint64
	name string
	walk walk
	// up and down are the two directions of the link.
	link     simulator.Link
	up, down *simulator.Path
	netcode  *netcode.Client
	// transmit, if set, is called before each tick in place of the replica's own sending.
	transmit  func()
	onMessage func(*schemas.ServerMessage)
	// onRevision, if set, is called when a packet has changed the predicted position.
	onRevision func()
	// loses, if set, can lose a packet on its way to the replica.
	loses func(packet []byte) bool
	// mayClose allows the gateway to end the connection.
	mayClose          bool
	requests, answers int
}

func (s *sim) addClient(at motion.Vec, link network) *client {
	e := s.addPlayer(at)
	c := &client{Replica: clientcore.New(), sim: s, id: e.ID, name: e.Owner, walk: stand}
	c.link.Set(link)
	c.up = &c.link.Up
	c.down = &c.link.Down
	c.OnMessage = c.check
	s.clients = append(s.clients, c)
	return c
}

// connect gets a token from the gateway, as a login does, and starts the handshake.
func (c *client) connect() {
	s, w := c.sim, c.sim.world
	var token pb.Token
	presence := &pb.Presence{Player: c.name, Connection: &pb.Connection{Session: c.id}}
	s.must(w.Call(w.Subjects.Token(s.gateway.ID), &pb.TokenRequest{Presence: presence}, &token))
	address := w.Datagrams.NewAddress()
	w.Datagrams.UseLink(address, &c.link)
	w.Datagrams.Listen(w.Operator, address, c.receive)
	var err error
	c.netcode, err = netcode.NewClient(token.Token, func(to netip.AddrPort, data []byte) { w.Datagrams.Send(address, to, data) }, w.Now())
	s.must(err)
	w.After(0, c.advance)
}

func (c *client) receive(_ netip.AddrPort, datagram []byte) {
	s := c.sim
	if packet := c.netcode.Receive(s.world.Now(), datagram); packet != nil && (c.loses == nil || !c.loses(packet)) {
		before := c.Predicted.Position
		s.must(c.Receive(s.now(), packet))
		if c.onRevision != nil && c.Predicted.Position != before {
			c.onRevision()
		}
	}
}

// advance does what is due, and has itself called again when more is.
func (c *client) advance() {
	s := c.sim
	c.netcode.Update(s.world.Now())
	wait := tickLength
	switch state := c.netcode.State(); {
	case state.Connecting():
	case state != netcode.Connected && !c.mayClose:
		s.Fatalf("the gateway dropped %s: %s", c.name, state)
	case state != netcode.Connected:
		return
	case c.transmit == nil:
		wait = c.Advance(s.now(), func() motion.Input { return c.walk(c.Predicted.Position) }, c.send) - s.now()
	}
	s.world.After(wait, c.advance)
}

func (c *client) send(packet []byte) {
	if !c.netcode.Send(c.sim.world.Now(), packet) {
		c.sim.Fatalf("a packet of %d bytes does not fit in a datagram", len(packet))
	}
}

// do has the client's character, or an entity that it owns, carry out an order.
func (c *client) do(target uint64, o order) {
	data, err := json.Marshal(o)
	c.sim.must(err)
	c.requests++
	request := &schemas.Request{Id: fmt.Sprint(c.requests), Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: "order", Data: data}}}
	if target != c.id {
		request.Kind = &schemas.Request_TraitUpdate_{TraitUpdate: &schemas.Request_TraitUpdate{Entity: target, Name: "order", Value: data}}
	}
	c.sim.must(c.Send(&schemas.ClientMessage{Kind: &schemas.ClientMessage_Request{Request: request}}))
}

func (c *client) answered() bool { return c.answers == c.requests }

func (c *client) sees(id uint64) bool { return c.Entities[id] != nil }

func (c *client) trait(id uint64, name string) string {
	if e := c.Entities[id]; e != nil {
		return string(e.Traits[name])
	}
	return ""
}

func (c *client) latest(id uint64) motion.Vec {
	_, latest := c.Motion(c.Entities[id], c.sim.now())
	return latest.Position
}

func (c *client) check(m *schemas.ServerMessage) {
	s := c.sim
	switch {
	case m.GetResponse() != nil:
		c.answers++
		if m.GetResponse().Id != fmt.Sprint(c.answers) {
			s.Fatalf("%s: answer %d is %v", c.name, c.answers, m)
		}
	case m.GetDisconnect() != nil && !c.mayClose:
		s.Fatalf("%s: %v", c.name, m)
	case m.GetTrait() != nil:
		t := m.GetTrait()
		e := c.Entities[t.Entity]
		if !c.maySee(e.Owner, t.Name) || t.Name == "cloak" && t.Entity != c.id && cloaks(t.Value, c.name) {
			s.Fatalf("at tick %d, %s was sent %v", s.tick, c.name, m)
		}
	case m.GetRecord() != nil:
		r := m.GetRecord()
		e := c.Entities[r.Entity]
		if !c.maySee(e.Owner, r.Record.Name) {
			s.Fatalf("at tick %d, %s was sent %v", s.tick, c.name, m)
		}
		for _, name := range traitNames {
			if c.maySee(e.Owner, name) && e.Traits[name] == nil {
				s.Fatalf("%s got a record of %d before its trait %s", c.name, r.Entity, name)
			}
		}
	}
	if c.onMessage != nil {
		c.onMessage(m)
	}
}

func (c *client) maySee(owner, field string) bool {
	switch field {
	case "secret", "log", "order":
		return false
	case "purse", "bag":
		return owner == c.name
	}
	return true
}
