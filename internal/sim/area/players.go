package area

import (
	"unique"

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
	// list is sorted by id. byID finds a player without reading the resident, which may not be in the cache yet.
	list []*resident
	byID map[uint64]*resident
	// These are reused from batch to batch.
	inputRun wire.Run
	senders  []*resident
}

// playerLink is what the area knows of a player's connection. None of it is stored:
// the gateway keeps inputs and requests until they are acknowledged.
type playerLink struct {
	// session and gateway repeat the player's Connection, which is two pointers further away.
	session uint64
	gateway unique.Handle[string]
	inputs  []numberedInput
	// heard and applied are the ticks of the last sign of life and the last input.
	heard, applied uint64
	// reportAt is the first tick on which the player may be reported as silent again.
	reportAt uint64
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
	// disconnectedAt is the tick on which the gateway was first told of the Disconnect, or 0.
	disconnectedAt uint64
	// asking is set while scene-room has the player's journey, which is next asked for at journeyAt.
	asking    bool
	journeyAt uint64
}

type numberedInput struct {
	sequence uint64
	motion.Input
}

func (ps *players) add(p *resident) {
	tick := ps.area.clock.Tick
	p.link = &playerLink{heard: tick, applied: tick, refused: turnedAway(p.Player)}
	p.noteConnection()
	// Another host's clock may have been ahead.
	p.Player.SpentTick = min(p.Player.SpentTick, tick)
	ps.list = insertByID(ps.list, p)
	ps.byID[p.ID] = p
}

func (ps *players) remove(p *resident) {
	ps.list = deleteByID(ps.list, p)
	delete(ps.byID, p.ID)
}

// run is the players' part of a tick.
func (ps *players) run() {
	a := ps.area
	warm := warmForTick
	if a.sendTick {
		warm = warmForSendTick
	}
	a.core.Requests.ApplyPutOff()
	// Hooks cannot add or remove players, so the list holds still.
	for _, p := range warmed(ps.list, warm) {
		a.Pace.Item()
		if !p.Frozen && !p.link.refused {
			if !a.solids.holdsUp(p) {
				ps.applyInputs(p)
			}
			a.core.Requests.Apply(&p.Resident)
			a.journeys.pursue(p)
		}
	}
}

// receive queues a gateway's inputs and requests for the coming ticks.
func (ps *players) receive(batch *schemas.InputBatch) {
	for _, move := range batch.Moved {
		ps.area.logins.moved(move)
	}
	senders := ps.senders[:0]
	for _, id := range batch.Entities[:min(len(batch.Entities), len(batch.Sessions), len(batch.FromOldest))] {
		senders = append(senders, ps.byID[id])
	}
	runs := batch.Runs
	for i, p := range warmed(senders, warmForInputs) {
		var err error
		runs, err = wire.ReadRun(runs, &ps.inputRun)
		if err != nil {
			break
		}
		if ps.hears(p, batch.Sessions[i]) {
			p.queueInputs(ps.inputRun, batch.FromOldest[i])
		}
	}
	clear(senders)
	ps.senders = senders
	for _, request := range batch.Requests {
		if p := ps.byID[request.Entity]; ps.hears(p, request.Session) {
			ps.area.core.Requests.Queue(&p.Resident, request)
		}
	}
}

// hears reports whether p is a player whose session that is, and notes that they are alive.
func (ps *players) hears(p *resident, session uint64) bool {
	if p == nil || p.link.session != session || p.link.refused || p.link.ended {
		return false
	}
	p.link.heard = ps.area.clock.Tick
	p.link.spoke = true
	return true
}

// noteConnection follows a change to a player's Connection, Logout or Disconnect.
func (p *resident) noteConnection() {
	p.link.session = p.Player.Connection.GetSession()
	p.link.gateway = unique.Make(p.Player.Connection.GetGateway())
	p.link.ended = p.LoginEnded()
}

func (p *resident) queueInputs(run wire.Run, maySkip bool) {
	queue := p.link.inputs
	next := p.Player.LastInput + 1
	if len(queue) > 0 {
		next = queue[len(queue)-1].sequence + 1
	}
	if run.First > next && !maySkip {
		return
	}
	for i, in := range run.Inputs {
		if sequence := run.First + uint64(i); sequence >= next && len(queue) < wire.MaxRun {
			queue = append(queue, numberedInput{sequence, in})
		}
	}
	p.link.inputs = queue
}

// applyInputs spends one tick of the room's clock on each input, so that no rate of sending
// moves a player faster than time passes.
func (ps *players) applyInputs(p *resident) {
	a := ps.area
	link, player := p.link, p.Player
	player.SpentTick = max(player.SpentTick, a.clock.Tick-min(a.clock.Tick, a.clock.Ticks(creditSeconds)))
	used := 0
	for used < min(len(link.inputs), maxInputsPerTick) && player.SpentTick < a.clock.Tick && !link.ended {
		if used > 0 && len(link.inputs)-used < calmQueue {
			break
		}
		in := &link.inputs[used]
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
	if backlog := len(link.inputs) - used; player.SpentTick >= a.clock.Tick && backlog > calmQueue+int(a.clock.Ticks(idleSeconds)) {
		used += backlog - calmQueue
		player.LastInput = link.inputs[used-1].sequence
	}
	if link.ended {
		used = len(link.inputs)
	}
	link.inputs = wire.DropInputs(link.inputs, used)
	unsettled := link.disturbed || p.Motion.Velocity != motion.Vec{} || p.Motion.Stance&motion.Airborne != 0
	if unsettled && p.Mount == nil && a.clock.Tick-link.applied > a.clock.Ticks(idleSeconds) {
		link.disturbed = false
		a.actors.step(p, motion.Input{Yaw: p.Motion.Yaw, Pitch: p.Motion.Pitch, Crouch: p.Motion.Stance&motion.Crouched != 0})
	}
}
