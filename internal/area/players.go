package area

import (
	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/refusal"
	"github.com/areamesh/areamesh/internal/wire"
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
	inputs   []numberedInput
	requests []*schemas.NumberedRequest
	// heard and applied are the ticks of the last sign of life and the last input.
	heard, applied uint64
	reportAt       uint64
	// fresh asks for an update at once, so that the gateway learns of an arrival.
	fresh bool
}

type numberedInput struct {
	sequence uint64
	motion.Input
}

// Receive queues a gateway's inputs and requests for the coming ticks.
func (a *Area) Receive(batch *schemas.InputBatch) {
	runs := batch.Runs
	for i := range min(len(batch.Entities), len(batch.Sessions), len(batch.FromOldest)) {
		var err error
		if runs, err = wire.ReadRun(runs, &a.run); err != nil {
			break
		}
		if p := a.connected(batch.Entities[i], batch.Sessions[i]); p != nil {
			p.queueInputs(a.run, batch.FromOldest[i])
		}
	}
	for _, request := range batch.Requests {
		if p := a.connected(request.Entity, request.Session); p != nil {
			a.queueRequest(p, request)
		}
	}
}

// connected returns the player if the session is theirs, and notes that they are alive.
func (a *Area) connected(id, session uint64) *resident {
	p := a.residents[id]
	if p == nil || p.Player == nil || p.Player.Connection.GetSession() != session {
		return nil
	}
	p.link.heard = a.tick
	return p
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
	for used < min(len(link.inputs), maxInputsPerTick) && player.SpentTick < a.tick {
		if used > 0 && len(link.inputs)-used < calmQueue {
			break
		}
		in := &link.inputs[used]
		used++
		player.SpentTick++
		player.LastInput, link.applied = in.sequence, a.tick
		a.step(p, in.Input)
	}
	// With the credit spent, a backlog would stay for good, and show as lag. Its oldest part is skipped.
	if backlog := len(link.inputs) - used; player.SpentTick >= a.tick && backlog > calmQueue+int(a.ticks(idleSeconds)) {
		used += backlog - calmQueue
		player.LastInput = link.inputs[used-1].sequence
	}
	link.inputs = link.inputs[:copy(link.inputs, link.inputs[used:])]
	unsettled := p.Motion.Velocity != motion.Vec{} || p.Motion.Stance&motion.Airborne != 0
	if unsettled && a.tick-link.applied > a.ticks(idleSeconds) {
		a.step(p, motion.Input{Yaw: p.Motion.Yaw, Pitch: p.Motion.Pitch})
	}
}

func (a *Area) step(p *resident, in motion.Input) {
	p.encoded = nil
	if next := motion.Step(p.Motion, in, a.Scene.TickRate, a.Geometry); next != p.Motion {
		p.Motion = next
		a.changed(p, entity.ChangedMotion)
	}
}

// welcome readies a player who has just arrived.
func (a *Area) welcome(p *resident, connection *pb.Connection, sameClock bool) {
	if connection != nil {
		p.connect(connection)
	}
	if !sameClock {
		p.Player.SpentTick = a.tick - min(a.tick, a.ticks(idleSeconds))
	}
	p.link.fresh, a.freshPlayers = true, true
}

func (p *resident) connect(connection *pb.Connection) {
	if connection.Session > p.Player.Connection.GetSession() {
		p.Player.Connection, p.Player.LastInput, p.Player.LastRequest = connection, 0, 0
		p.link.inputs, p.link.requests = nil, nil
	}
}

func (a *Area) attach(call *pb.Attach) error {
	p := a.residents[call.Entity]
	switch {
	case p == nil || p.Player == nil:
		return refusal.New(refusal.NotHere, "player %d is not in %s", call.Entity, a.name())
	case p.frozen:
		return refusal.New(refusal.Busy, "player %d is migrating", call.Entity)
	case call.Connection == nil || call.Connection.Session < p.Player.Connection.GetSession():
		return refusal.New(refusal.Replaced, "this account has logged in elsewhere")
	}
	p.link.heard = a.tick
	a.welcome(p, call.Connection, true)
	a.noteUnsaved(p, entity.ChangedDurable)
	return nil
}

// findSilent reports players only after an append: a host that has been replaced, or cut off from
// NATS, hears nobody, and must not log anybody out.
func (a *Area) findSilent() {
	for _, p := range a.players {
		if a.silent(p) && a.tick >= p.link.reportAt {
			p.link.reportAt = a.tick + a.ticks(2)
			a.waiting.silent, a.urgent = append(a.waiting.silent, p), true
		}
	}
}

func (a *Area) silent(p *resident) bool {
	return !p.frozen && !p.gone && a.tick-p.link.heard >= a.ticks(a.GraceSeconds)
}

func (a *Area) reportSilent(players []*resident) {
	for _, p := range players {
		if a.silent(p) {
			a.effects.Silent = append(a.effects.Silent, &pb.Presence{Player: p.Owner, Connection: p.Player.Connection})
		}
	}
}

// forgiveSilence starts the grace again after a time in which the area itself could not hear.
func (a *Area) forgiveSilence() {
	for _, p := range a.players {
		p.link.heard = a.tick
	}
}
