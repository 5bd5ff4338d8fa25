package area

import (
	"unique"

	"github.com/areamesh/areamesh/internal/base/readahead"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// creditSeconds is how much unused time a player may catch up on.
	creditSeconds = 1
	// calmQueue is how many inputs may wait before the area starts catching up. Clients send
	// them in bunches, more so on a poor link, and a shorter queue would run dry.
	calmQueue = 6
	// maxInputsPerTick bounds the speed of catching up.
	maxInputsPerTick = 3
	// deafSeconds without a tick, or without an answer from the journal, mean that the area missed things.
	deafSeconds = 1
	// idleSeconds without input hand the character to gravity.
	idleSeconds = 0.25
)

// players takes in the inputs and requests of the area's players, and applies them.
type players struct {
	area *Area
	// list is sorted by id. links is by id, and is all that a batch of inputs needs.
	list  []*resident
	links map[uint64]*playerLink
	// readAhead takes the results of readHotFields, or the compiler would leave those reads out.
	readAhead uint64
	// creditTicks and idleTicks are creditSeconds and idleSeconds at the present tick rate.
	creditTicks, idleTicks uint64
	// These are reused from batch to batch.
	inputRun wire.Run
	senders  []*playerLink
}

// playerLink is what the area knows of a player's connection. None of it is stored:
// the gateway keeps inputs and requests until they are acknowledged. What each tick needs lies next to the inputs.
type playerLink struct {
	// reportAt is the first tick on which the player may be reported as silent again.
	reportAt uint64
	// disconnectedAt is the tick on which the gateway was first told of the Disconnect, or 0.
	disconnectedAt uint64
	// journeyAt is the tick on which scene-room is next asked for the player's journey.
	journeyAt uint64
	// gateway and session repeat the player's Connection, which is two pointers further away.
	gateway unique.Handle[string]
	// heard and applied are the ticks of the last sign of life and the last input.
	heard, applied uint64
	session        uint64
	// asking is set while scene-room has the journey.
	asking bool
	// fresh asks for an update at once, so that the gateway learns of an arrival.
	fresh bool
	// spoke is set when the client has been heard since the last look.
	spoke bool
	// disturbed is set from when a solid has come or gone at the player until their next step.
	disturbed bool
	// refused is set when the game has turned the login away.
	refused bool
	// ended is set while the player has a Logout or a Disconnect: their client no longer has a say.
	ended bool

	inputs inputQueue
}

func (ps *players) add(p *resident) {
	tick := ps.area.clock.Tick
	p.link.heard = tick
	p.link.applied = tick
	p.link.refused = turnedAway(p.Player)
	p.link.inputs.restart(p.Player.LastInput)
	p.noteConnection()
	// Another host's clock may have been ahead.
	p.Player.SpentTick = min(p.Player.SpentTick, tick)
	ps.list = insertByID(ps.list, p)
	ps.links[p.ID] = p.link
}

func (ps *players) remove(p *resident) {
	ps.list = deleteByID(ps.list, p)
	delete(ps.links, p.ID)
}

// run is the players' part of a tick.
func (ps *players) run() {
	a := ps.area
	ps.creditTicks = a.clock.Ticks(creditSeconds)
	ps.idleTicks = a.clock.Ticks(idleSeconds)
	a.core.Requests.ApplyPutOff()
	// Hooks cannot add or remove players, so the list holds still.
	for p := range ps.inOrder {
		ps.runOne(p)
	}
}

func (ps *players) runOne(p *resident) {
	a := ps.area
	a.Pace.Item()
	if p.Frozen || p.link.refused {
		return
	}
	if !a.solids.holdsUp(p) {
		ps.applyInputs(p)
	}
	if len(p.Requests) > 0 {
		a.core.Requests.Apply(&p.Resident)
	}
	a.journeys.pursue(p)
}

// receive queues a gateway's inputs and requests for the coming ticks.
func (ps *players) receive(batch *schemas.InputBatch) {
	for _, move := range batch.Moved {
		ps.area.logins.moved(move)
	}
	// The senders are all found and checked first. In loops so short, the processor waits for the memory of many at once.
	senders := ps.senders[:0]
	for _, id := range batch.Entities[:min(len(batch.Entities), len(batch.Sessions), len(batch.FromOldest))] {
		senders = append(senders, ps.links[id])
	}
	for i, link := range senders {
		if !link.accepts(batch.Sessions[i]) {
			senders[i] = nil
			continue
		}
		readahead.Value(&link.inputs)
	}
	runs := batch.Runs
	for i, link := range senders {
		var err error
		runs, err = wire.ReadRun(runs, &ps.inputRun)
		if err != nil {
			break
		}
		if link != nil {
			link.noteHeard(ps.area.clock.Tick)
			link.inputs.add(&ps.inputRun, batch.FromOldest[i])
		}
	}
	clear(senders)
	ps.senders = senders
	for _, request := range batch.Requests {
		if link := ps.links[request.Entity]; link.accepts(request.Session) {
			link.noteHeard(ps.area.clock.Tick)
			ps.area.core.Requests.Queue(ps.area.core.Find(request.Entity), request)
		}
	}
}

// accepts reports whether a session has a say over the player. The link may be nil.
func (link *playerLink) accepts(session uint64) bool {
	return link != nil && link.session == session && !link.refused && !link.ended
}

func (link *playerLink) noteHeard(tick uint64) {
	link.heard = tick
	link.spoke = true
}

// noteConnection follows a change to a player's Connection, Logout or Disconnect.
func (p *resident) noteConnection() {
	p.link.session = p.Player.Connection.GetSession()
	p.link.gateway = unique.Make(p.Player.Connection.GetGateway())
	p.link.ended = p.LoginEnded()
}

// applyInputs spends one tick of the room's clock on each input, so that no rate of sending
// moves a player faster than time passes.
func (ps *players) applyInputs(p *resident) {
	a := ps.area
	link, player := p.link, p.Player
	player.SpentTick = max(player.SpentTick, a.clock.Tick-min(a.clock.Tick, ps.creditTicks))
	used := 0
	for used < min(len(link.inputs.waiting), maxInputsPerTick) && player.SpentTick < a.clock.Tick && !link.ended {
		if used > 0 && len(link.inputs.waiting)-used < calmQueue {
			break
		}
		in := &link.inputs.waiting[used]
		used++
		player.SpentTick++
		p.Edit().Player.LastInput = in.sequence
		link.applied = a.clock.Tick
		link.disturbed = false
		if p.loading() && !onlyLooks(in.Input) {
			a.journeys.endLoading(p)
		}
		a.mounts.steer(p, in.Input)
		if p.Kind.Input != nil {
			_ = a.core.Hooks.Run(&p.Resident, "input", "", func(t *entity.Turn) error { return p.Kind.Input(t, &in.Input) })
		}
	}
	// With the credit spent, a backlog would stay for good, and show as lag. Its oldest part is skipped.
	if backlog := len(link.inputs.waiting) - used; player.SpentTick >= a.clock.Tick && backlog > calmQueue+int(ps.idleTicks) {
		used += backlog - calmQueue
		player.LastInput = link.inputs.waiting[used-1].sequence
	}
	link.inputs.drop(used)
	if link.ended {
		link.inputs.restart(player.LastInput)
	}
	unsettled := link.disturbed || p.Motion.Velocity != motion.Vec{} || p.Motion.Stance&motion.Airborne != 0
	if unsettled && p.Mount == nil && a.clock.Tick-link.applied > ps.idleTicks {
		link.disturbed = false
		a.actors.step(p, motion.Input{Yaw: p.Motion.Yaw, Pitch: p.Motion.Pitch, Crouch: p.Motion.Stance&motion.Crouched != 0})
	}
}
