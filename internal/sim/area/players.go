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

// playerLink is what the area knows of a player's connection. None of it is stored:
// the gateway keeps inputs and requests until they are acknowledged.
type playerLink struct {
	// session and gateway repeat the player's Connection, which is two pointers further away.
	session  uint64
	gateway  unique.Handle[string]
	inputs   []numberedInput
	requests []*schemas.NumberedRequest
	// heard and applied are the ticks of the last sign of life and the last input.
	heard, applied uint64
	reportAt       uint64
	// fresh asks for an update at once, so that the gateway learns of an arrival.
	fresh bool
	// spoke is set when the client has been heard since the last look.
	spoke bool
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

// receiveInputs queues a gateway's inputs and requests for the coming ticks.
func (a *Area) receiveInputs(batch *schemas.InputBatch) {
	senders := a.senders[:0]
	for _, id := range batch.Entities[:min(len(batch.Entities), len(batch.Sessions), len(batch.FromOldest))] {
		senders = append(senders, a.residents[id])
	}
	runs := batch.Runs
	for i, p := range warmed(senders, warmForInputs) {
		var err error
		runs, err = wire.ReadRun(runs, &a.run)
		if err != nil {
			break
		}
		if a.hears(p, batch.Sessions[i]) {
			p.queueInputs(a.run, batch.FromOldest[i])
		}
	}
	clear(senders)
	a.senders = senders
	for _, request := range batch.Requests {
		if p := a.residents[request.Entity]; a.hears(p, request.Session) {
			a.queueRequest(p, request)
		}
	}
}

// hears reports whether p is a player whose session that is, and notes that they are alive.
func (a *Area) hears(p *resident, session uint64) bool {
	if p == nil || p.link == nil || p.link.session != session || p.link.refused || p.link.ended {
		return false
	}
	p.link.heard = a.tick
	p.link.spoke = true
	return true
}

func (p *resident) noteConnection() {
	p.link.session, p.link.gateway = p.Player.Connection.GetSession(), unique.Make(p.Player.Connection.GetGateway())
	p.link.ended = p.Player.Logout != nil || p.Player.Disconnect != nil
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
func (a *Area) applyInputs(p *resident) {
	link, player := p.link, p.Player
	player.SpentTick = max(player.SpentTick, a.tick-min(a.tick, a.ticks(creditSeconds)))
	used := 0
	for used < min(len(link.inputs), maxInputsPerTick) && player.SpentTick < a.tick && !link.ended {
		if used > 0 && len(link.inputs)-used < calmQueue {
			break
		}
		in := &link.inputs[used]
		used++
		player.SpentTick++
		player.LastInput = in.sequence
		link.applied = a.tick
		p.encoded = nil
		if p.loading() && !onlyLooks(in.Input) {
			a.endLoading(p)
		}
		a.steer(p, in.Input)
		if p.kind.Input != nil {
			_ = a.runHook(p, "input", "", func(t *entity.Turn) error { return p.kind.Input(t, &in.Input) })
		}
	}
	// With the credit spent, a backlog would stay for good, and show as lag. Its oldest part is skipped.
	if backlog := len(link.inputs) - used; player.SpentTick >= a.tick && backlog > calmQueue+int(a.ticks(idleSeconds)) {
		used += backlog - calmQueue
		player.LastInput = link.inputs[used-1].sequence
	}
	if link.ended {
		used = len(link.inputs)
	}
	link.inputs = wire.DropInputs(link.inputs, used)
	unsettled := p.Motion.Velocity != motion.Vec{} || p.Motion.Stance&motion.Airborne != 0
	if unsettled && p.Mount == nil && a.tick-link.applied > a.ticks(idleSeconds) {
		a.step(p, motion.Input{Yaw: p.Motion.Yaw, Pitch: p.Motion.Pitch, Crouch: p.Motion.Stance&motion.Crouched != 0})
	}
}
