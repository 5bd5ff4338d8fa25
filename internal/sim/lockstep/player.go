package lockstep

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// maxEvents bounds the events that a player keeps until they are taken. The oldest go first.
const maxEvents = 1 << 16

// Player is a client together with its gateway.
type Player struct {
	// ID is the player's id, and Entity the character's.
	ID     string
	Entity uint64
	// Input is sent on every tick. It must be normalized.
	Input motion.Input
	// LoadsSlowly leaves it to a request to say that a scene has loaded. Otherwise that takes no time.
	LoadsSlowly bool

	world      *World
	spawnPoint int
	connection *pb.Connection
	online     bool
	refused    error
	sequence   uint64
	// leaving is set while the game delays the player's logout.
	leaving bool
	// loaded is the generation whose arrival the client has last dealt with.
	loaded uint64
	// requests counts all that were ever made; numbered, those of this session.
	requests, numbered uint64
	pending            []*Pending
	events             []*schemas.GameEvent
}

// Pending is a request that is sent again until it is answered, in a later session if need be.
type Pending struct {
	// Response is nil until then.
	Response *schemas.Response
	request  *schemas.Request
	number   uint64
}

// Online reports whether the client is connected and sending.
func (p *Player) Online() bool { return p.online }

// Request queues a request, and gives it its id.
func (p *Player) Request(request *schemas.Request) *Pending {
	p.requests = p.requests + 1
	p.numbered = p.numbered + 1
	// A bare number would belong to this login, and the request may be sent again in the next.
	request.Id = "r" + strconv.FormatUint(p.requests, 10)
	pending := &Pending{request: request, number: p.numbered}
	p.pending = append(p.pending, pending)
	return pending
}

// TakeEvents returns the events that the player has heard since the last call.
func (p *Player) TakeEvents() []*schemas.GameEvent {
	events := p.events
	p.events = nil
	return events
}

func (p *Player) open(connection *pb.Connection) {
	p.connection = connection
	p.online = true
	p.refused = nil
	p.sequence = 0
	p.numbered = 0
	for _, pending := range p.pending {
		p.numbered++
		pending.number = p.numbered
	}
}

func (p *Player) finishLoading() {
	if h := p.world.owner(p.Entity); h != nil && !p.LoadsSlowly && h.Resident(p.Entity).Generation != p.loaded {
		// If the player is migrating just now, the next step tries again.
		_ = h.Step(area.Do(p.Entity, func(t *entity.Turn) error {
			p.loaded = t.Self().Generation
			if t.Self().Motion.Stance&motion.Loading != 0 {
				t.Edit(entity.ChangedMotion).Motion.Stance &^= motion.Loading
			}
			return nil
		}))
	}
}

func (p *Player) transmit(h *host) {
	if !p.online || h.Resident(p.Entity) == nil || p.world.owner(p.Entity) != h {
		return
	}
	p.sequence++
	batch := &schemas.InputBatch{
		Entities: []uint64{p.Entity}, Sessions: []uint64{p.connection.Session}, FromOldest: []bool{true},
		Runs: wire.AppendRun(nil, wire.Run{First: p.sequence, Inputs: []motion.Input{p.Input}}),
	}
	for _, pending := range p.pending[:min(len(p.pending), wire.RequestWindow)] {
		batch.Requests = append(batch.Requests, &schemas.NumberedRequest{
			Entity: p.Entity, Session: p.connection.Session, Number: pending.number, Oldest: p.pending[0].number, Request: pending.request,
		})
	}
	h.Step(area.Inputs(batch))
}

func (p *Player) notice(n *pb.Notice) {
	if n.Entity != p.Entity || n.Session != p.connection.GetSession() || !p.online {
		return
	}
	switch {
	case n.Refusal != nil:
		p.hangUp(refusal.New(n.Refusal.Reason, "%s", n.Refusal.Message))
	case n.Event != nil:
		p.hear(n.Event)
	case n.RequestNumber != 0:
		var message schemas.ServerMessage
		p.world.fail(proto.Unmarshal(n.Message, &message))
		if i := slices.IndexFunc(p.pending, func(pending *Pending) bool { return pending.number == n.RequestNumber }); i >= 0 {
			p.pending[i].Response = message.GetResponse()
			p.pending = slices.Delete(p.pending, i, i+1)
		}
	}
}

// overhear takes an event of the feed, if the player is in its room and audience, and in range.
func (p *Player) overhear(room *pb.RoomMap, cell feed.Cell, event *schemas.GameEvent) {
	h := p.world.owner(p.Entity)
	if h == nil || h.room != room || !entity.Includes(event.Audience, p.ID) && event.Entity != p.Entity {
		return
	}
	if view := h.Scene.ViewDistance; cell == feed.Everywhere || view == 0 || geo.Vec(event.Position).Distance(h.Resident(p.Entity).Motion.Position) <= view {
		p.hear(event)
	}
}

func (p *Player) hear(event *schemas.GameEvent) {
	if p.online {
		p.events = append(p.events[max(0, len(p.events)+1-maxEvents):], event)
	}
}
