package clientcore

import (
	"math"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// maxBurst bounds the ticks that are made up after the client itself was held up.
	maxBurst = 15
	// inputBytes bounds the inputs of one packet.
	inputBytes = 900
	// smoothing is how long a correction takes to fade to 1/e on screen.
	smoothing = 80 * time.Millisecond
	// snapDistance is the correction, in metres, beyond which sliding would look worse than a jump.
	snapDistance = 4
)

// predictor runs the player's inputs ahead of the server.
type predictor struct {
	started bool
	// Confirmed is the server's latest word, and Predicted that with the pending inputs applied.
	Confirmed, Predicted motion.State
	pending              []pendingInput
	next                 uint64
	correction           fade

	tickAt         time.Duration
	ticksUntilSend int
	// queued is the smoothed length of the server's input queue.
	queued float64

	run    wire.Run
	body   []byte
	delays []time.Duration
}

type pendingInput struct {
	input  motion.Input
	result motion.State
	// sentAt is 0 until the input has been sent.
	sentAt time.Duration
}

// fade is an offset that dies away.
type fade struct {
	offset motion.Vec
	since  time.Duration
}

func (f fade) at(now time.Duration) motion.Vec {
	if f.offset == (motion.Vec{}) {
		return f.offset
	}
	return f.offset.Scale(math.Exp(-float64(now-f.since) / float64(smoothing)))
}

// add hides a jump from one position to another.
func (f *fade) add(now time.Duration, from, to motion.State) {
	offset := f.at(now).Add(from.Position.Sub(to.Position))
	if from.Teleports != to.Teleports || offset.Length() > snapDistance {
		offset = motion.Vec{}
	}
	f.offset = offset
	f.since = now
}

// Inputs counts the inputs made so far.
func (p *predictor) Inputs() uint64 { return p.next - 1 }

func (r *Replica) tickLength() time.Duration { return time.Second / time.Duration(r.Scene.TickRate) }

// pace stretches ticks while the server's queue is long, and shortens them while it runs dry.
func (r *Replica) pace() time.Duration {
	// A queue that runs dry makes the player stutter for everyone else, so it grows with jitter.
	target := 0.5 + min(4*r.jitter, 3.5)
	return time.Duration(float64(r.tickLength()) * (1 + min(max((r.queued-target)*0.01, -0.005), 0.05)))
}

func (r *Replica) runTicks(input func() motion.Input) {
	r.tickAt = max(r.tickAt, r.now-maxBurst*r.tickLength())
	for ; r.tickAt <= r.now; r.tickAt += r.pace() {
		r.ticksUntilSend--
		// With this many unacknowledged the server is out of reach, and the player waits for it.
		if len(r.pending) == wire.MaxRun {
			continue
		}
		// The server would move them where the client cannot follow, so they make no input until the files have come.
		if r.waiting || !r.canPredict(r.Predicted) {
			continue
		}
		in := input()
		if in.ViewTick == 0 && (in.Fire || in.Buttons != 0) {
			in.ViewTick = r.ViewTick(r.now)
		}
		in, _ = in.Normalize()
		r.Predicted = r.step(r.Predicted, in)
		r.pending = append(r.pending, pendingInput{input: in, result: r.Predicted})
		r.next++
	}
}

func (r *Replica) step(s motion.State, in motion.Input) motion.State {
	if s.Stance&motion.Attached != 0 {
		// A passenger can only guess that the carrier goes on as it is.
		s.Position = s.Position.Add(s.Velocity.Scale(1 / float64(r.Scene.TickRate)).Snap())
		s.Yaw = in.Yaw
		s.Pitch = in.Pitch
		return s
	}
	geometry := r.solids.addTo(r.Geometry)
	if r.Area.GetNoPhysics() {
		geometry = geometry.WithoutPhysics()
	}
	if r.Step == nil {
		return motion.Step(s, in, int(r.Scene.TickRate), geometry)
	}
	return r.Step(s, in, int(r.Scene.TickRate), geometry).Snap()
}

// encodeInputs repeats every unacknowledged input, or the newest that fit.
func (r *Replica) encodeInputs() []byte {
	for pending := r.pending; ; pending = pending[(len(pending)+3)/4:] {
		r.run.First = r.next - uint64(len(pending))
		r.run.Inputs = r.run.Inputs[:0]
		for i := range pending {
			r.run.Inputs = append(r.run.Inputs, pending[i].input)
			if pending[i].sentAt == 0 {
				pending[i].sentAt = r.now
			}
		}
		r.body = wire.AppendInputs(r.body[:0], uint8(r.Scene.Visit), r.run)
		if len(r.body) <= inputBytes {
			return r.body
		}
	}
}

func (r *Replica) reconcile(header wire.Header, own motion.State, snapshot *Snapshot) {
	r.queued += (float64(header.QueuedInputs) - r.queued) / 8
	if !r.started {
		r.started = true
		r.tickAt = r.now
		r.Confirmed = own
		r.Predicted = own
		return
	}
	expected, first := r.Confirmed, r.next-uint64(len(r.pending))
	applied := int(min(max(header.LastInput+1, first)-first, uint64(len(r.pending))))
	r.delays = r.delays[:0]
	for _, p := range r.pending[:applied] {
		expected = p.result
		r.delays = append(r.delays, r.now-p.sentAt)
	}
	r.pending = r.pending[:copy(r.pending, r.pending[applied:])]
	r.Confirmed = own
	snapshot.InputDelays = r.delays
	if own == expected {
		return
	}
	// The server stops a player whose inputs are late. That alone changes no later position.
	snapshot.Corrected = own.Position != expected.Position || own.Predicted != expected.Predicted
	// A player who waits for files may be falling, and nothing has been predicted of that.
	snapshot.Corrected = snapshot.Corrected && (applied > 0 || !r.waiting && r.Ready())
	r.predictAgain()
}

// predictAgain runs the pending inputs from the server's latest word, and smooths the difference that this makes.
func (r *Replica) predictAgain() {
	r.solids.changed = false
	before := r.Predicted
	r.Predicted = r.Confirmed
	for i := range r.pending {
		r.Predicted = r.step(r.Predicted, r.pending[i].input)
		r.pending[i].result = r.Predicted
	}
	r.correction.add(r.now, before, r.Predicted)
}

// Shown returns the player's motion for drawing: predicted, carried on between ticks, and with
// corrections smoothed.
func (r *Replica) Shown(now time.Duration) motion.State {
	shown := r.Predicted
	if r.started && len(r.pending) < wire.MaxRun && !r.waiting {
		untilTick := min(max(r.tickAt-now, 0), r.tickLength())
		shown.Position = shown.Position.Sub(shown.Velocity.Scale(untilTick.Seconds()))
	}
	shown.Position = shown.Position.Add(r.correction.at(now))
	return shown
}
