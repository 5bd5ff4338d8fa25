package clientlink

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/edge/clients"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// network is one direction of a link. Jitter of more than the gap between packets reorders them.
type network struct {
	delay, jitter     time.Duration
	loss, duplication float64
	// bottleneck is in bytes a second, behind a queue of one second. 0 is none.
	bottleneck int
}

var (
	clean = network{}
	// poor is a round trip of 150 ms.
	poor  = network{delay: 75 * ms, jitter: 20 * ms, loss: 0.05}
	awful = network{delay: 90 * ms, jitter: 70 * ms, loss: 0.15, duplication: 0.1}
)

type pipe struct {
	network
	// held keeps packets back, as a stalled reader does.
	held     bool
	inFlight []packet
	freeAt   time.Duration
	// bytes counts UDP payload offered to the network.
	bytes int
}

type packet struct {
	due  time.Duration
	data []byte
}

func (p *pipe) send(s *sim, data []byte) {
	size, leaves := len(data)+netcode.Overhead, s.now
	if len(data) > netcode.MaxPayload {
		s.Fatalf("a packet of %d bytes does not fit in a datagram", len(data))
	}
	p.bytes += size
	if p.bottleneck > 0 {
		if p.freeAt > s.now+time.Second {
			return
		}
		p.freeAt = max(p.freeAt, s.now) + time.Duration(size)*time.Second/time.Duration(p.bottleneck)
		leaves = p.freeAt
	}
	for send := s.luck.Float64() >= p.loss; send; send = s.luck.Float64() < p.duplication {
		due := leaves + p.delay + time.Duration((2*s.luck.Float64()-1)*float64(p.jitter))
		i := len(p.inFlight)
		for i > 0 && p.inFlight[i-1].due > due {
			i--
		}
		p.inFlight = slices.Insert(p.inFlight, i, packet{due, slices.Clone(data)})
	}
}

func (p *pipe) deliver(now time.Duration, receive func([]byte)) {
	for !p.held && len(p.inFlight) > 0 && p.inFlight[0].due <= now {
		data := p.inFlight[0].data
		p.inFlight = p.inFlight[1:]
		receive(data)
	}
}

// client is a replica and its link. Every message that it gets is checked against the link's promises.
type client struct {
	*clientcore.Replica
	sim      *sim
	id       uint64
	name     string
	conn     *clients.DatagramConn
	up, down pipe
	walk     walk
	// transmit replaces the replica's own sending.
	transmit  func()
	onMessage func(*schemas.ServerMessage)
	// mayClose allows the hub to end the connection.
	mayClose, closed  bool
	requests, answers int
}

func (s *sim) addClient(at motion.Vec, link network) *client {
	e := s.addPlayer(at, gatewayID)
	c := &client{Replica: clientcore.New(), sim: s, id: e.ID, name: e.Owner, walk: stand}
	c.setLink(link)
	c.OnMessage = c.check
	c.conn = s.hub.Connect(&pb.Presence{Player: c.name, Connection: &pb.Connection{Session: e.ID}}, transport{c})
	s.clients = append(s.clients, c)
	return c
}

func (c *client) setLink(link network) { c.up.network, c.down.network = link, link }

type transport struct{ *client }

func (t transport) Send(packet []byte) { t.down.send(t.sim, packet) }

func (t transport) Close() {
	t.closed = true
	if !t.mayClose {
		t.sim.Fatalf("the hub dropped %s", t.name)
	}
}

func (c *client) step() {
	s := c.sim
	c.down.deliver(s.now, func(data []byte) { s.must(c.Receive(s.now, data)) })
	if c.transmit != nil {
		c.transmit()
	} else {
		c.Advance(s.now, func() motion.Input { return c.walk(c.Predicted.Position) }, func(data []byte) { c.up.send(s, data) })
	}
	c.up.deliver(s.now, func(data []byte) { s.hub.ReceivePacket(c.conn, data) })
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
	_, latest := c.Motion(c.Entities[id], c.sim.now)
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

// differences lists how the client's view departs from the world.
func (c *client) differences(all map[uint64]*entity.Entity) (found []string) {
	const hysteresis = 5
	note := func(id uint64, format string, args ...any) {
		found = append(found, fmt.Sprintf("%s, entity %d: ", c.name, id)+fmt.Sprintf(format, args...))
	}
	for id := range c.Entities {
		if all[id] == nil {
			note(id, "is gone but in view")
		}
	}
	for id, e := range all {
		distance, seen := e.Motion.Position.Distance(all[c.id].Motion.Position), c.Entities[id]
		if e.Everywhere || c.sim.unlimited {
			distance = 0
		}
		hidden := id != c.id && cloaks(e.Trait("cloak").Value, c.name)
		switch {
		case seen == nil && !hidden && distance <= viewDistance:
			note(id, "is missing at %.1f m", distance)
		case seen == nil:
		case hidden || distance > viewDistance+hysteresis:
			note(id, "is in view at %.1f m, hidden: %t", distance, hidden)
		case c.latest(id).Distance(e.Motion.Position) > 0.02:
			note(id, "is at %v, not %v", c.latest(id), e.Motion.Position)
		default:
			traits, records := c.visibleFields(e)
			got, want := fmt.Sprintf("%s %s %s %s", seen.Type, seen.Owner, seen.Traits, withRows(seen.Records)), fmt.Sprintf("%s %s %s %s", e.Type, e.Owner, traits, withRows(records))
			if got != want {
				note(id, "is %.300s, not %.300s", got, want)
			}
		}
	}
	slices.Sort(found)
	return found
}

type values = map[string]json.RawMessage

func (c *client) visibleFields(e *entity.Entity) (traits values, records map[string]values) {
	traits, records = values{}, map[string]values{}
	for _, t := range e.Traits {
		if c.maySee(e.Owner, t.Name) {
			traits[t.Name] = t.Value
		}
	}
	for _, r := range e.Records {
		if c.maySee(e.Owner, r.Name) {
			records[r.Name] = values{}
			for _, row := range r.Rows {
				records[r.Name][row.Key] = row.Value
			}
		}
	}
	return traits, records
}

// withRows leaves out empty records, which read the same as absent ones.
func withRows(records map[string]values) map[string]values {
	filled := map[string]values{}
	for name, rows := range records {
		if len(rows) > 0 {
			filled[name] = rows
		}
	}
	return filled
}

// checkViews fails unless every connected client sees what the journals say that it should.
func (s *sim) checkViews() {
	s.Helper()
	all := s.host.entities()
	for _, c := range s.clients {
		if found := c.differences(all); len(found) > 0 && !c.mayClose {
			s.Fatalf("%d differences, among them %q", len(found), found[:min(len(found), 3)])
		}
	}
}

// walk gives a player's input for one tick.
type walk func(at motion.Vec) motion.Input

func stand(motion.Vec) motion.Input { return motion.Input{} }

func east(motion.Vec) motion.Input { return motion.Input{Forward: 1, Yaw: math.Pi / 2} }

// roam picks a new heading every 1 to 3 s, and stays within reach of the centre on each axis.
func (s *sim) roam(reach float64) walk {
	var heading float64
	var left int
	return func(at motion.Vec) motion.Input {
		left--
		if left <= 0 {
			heading, left = 2*math.Pi*s.random.Float64(), tickRate+s.random.IntN(2*tickRate)
		}
		heading = s.turnBack(at, heading, reach)
		return motion.Input{Forward: 1, Yaw: heading}
	}
}

// steer turns on every input, at a rate that wanders within half a turn a second.
func (s *sim) steer(reach float64) walk {
	heading, rate := 2*math.Pi*s.random.Float64(), math.Pi*(2*s.random.Float64()-1)
	return func(at motion.Vec) motion.Input {
		rate += s.random.NormFloat64() * math.Pi / math.Sqrt(tickRate)
		rate = math.Copysign(min(max(math.Abs(rate), math.Pi/90), math.Pi), rate)
		heading = s.turnBack(at, heading+rate/tickRate, reach)
		return motion.Input{Forward: 1, Yaw: heading}
	}
}

func (s *sim) turnBack(at motion.Vec, heading, reach float64) float64 {
	sin, cos := math.Sincos(heading)
	at = at.Sub(s.centre)
	if (math.Abs(at.X+sin) < reach || at.X*sin < 0) && (math.Abs(at.Z+cos) < reach || at.Z*cos < 0) {
		return heading
	}
	return math.Atan2(-at.X, -at.Z) + math.Pi/2*(s.random.Float64()-0.5)
}
