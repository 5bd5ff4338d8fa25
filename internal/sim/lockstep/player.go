package lockstep

import (
	"strconv"

	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// maxEvents bounds the events that a player keeps until they are taken. The oldest go first.
const maxEvents = 1 << 16

// Player is a client.
type Player struct {
	// ID is the player's id, Account that of their account, and Entity the character's, or 0 while there is none.
	ID, Account string
	Entity      uint64
	// Input is sent on every tick. It must be normalized.
	Input motion.Input
	// LoadsSlowly leaves it to a request to say that a scene has loaded. Otherwise that takes no time.
	LoadsSlowly bool

	world *World
	name  string
	// session numbers the latest connection, and sequence the latest input of that.
	session, sequence uint64
	resumeToken       string
	online            bool
	refused           error
	// loaded is the generation whose arrival the client has last dealt with.
	loaded uint64
	// requests counts all that were ever made; numbered, those of this session.
	requests, numbered uint64
	pending            []*Pending
	events             []*schemas.GameEvent
	watched            *watching.List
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
	p.requests++
	p.numbered++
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

// open starts a connection, which numbers its inputs and requests from 1.
func (p *Player) open(session uint64) {
	p.session = session
	p.online = true
	p.refused = nil
	p.sequence = 0
	p.numbered = 0
	for _, pending := range p.pending {
		p.numbered++
		pending.number = p.numbered
	}
}

// finishLoading ends the loading of a player who has arrived somewhere.
func (p *Player) finishLoading() {
	a := p.world.owner(p.Entity)
	if a == nil || p.LoadsSlowly || a.Resident(p.Entity).Generation == p.loaded {
		return
	}
	// If the player is migrating just now, the next step tries again.
	_ = a.Step(area.Do(p.Entity, func(t *entity.Turn) error {
		p.loaded = t.Self().Generation
		if t.Self().Motion.Stance&motion.Loading != 0 {
			t.Edit(entity.ChangedMotion).Motion.Stance &^= motion.Loading
		}
		return nil
	}))
}

func (p *Player) hear(event *schemas.GameEvent) {
	if p.online && !p.ignores(event.Author) {
		p.events = append(p.events[max(0, len(p.events)+1-maxEvents):], event)
	}
}

func (p *Player) ignores(author string) bool {
	if author == "" {
		return false
	}
	a := p.world.owner(p.Entity)
	return a != nil && a.Resident(p.Entity).Ignores(author)
}
