package clientcore

import (
	"math"
	"time"

	"github.com/areamesh/areamesh/schemas"
)

const (
	// maxExtrapolation is how far past the newest snapshot others are drawn, in seconds.
	maxExtrapolation = 0.25
	// maxSlew is how much faster or slower than real time others may be drawn.
	maxSlew = 0.1
)

// timeline maps the client's clock to the room's ticks. All its figures are in ticks.
type timeline struct {
	// Tick is the newest snapshot's.
	Tick uint64
	rate float64
	// offset is the tick of a snapshot arriving at time 0, and jitter how far arrivals stray from it.
	offset, jitter float64
	// shown is the offset at which others were drawn at shownAt. It slews towards target.
	shown, target float64
	shownAt       time.Duration
}

func (t *timeline) observe(now time.Duration, tick uint64, scene *schemas.SceneChanged) {
	rate := float64(scene.TickRate)
	period := rate / float64(scene.SendRate)
	sample := float64(tick) - now.Seconds()*rate
	if t.rate == 0 || math.Abs(sample-t.offset) > rate {
		*t = timeline{rate: rate, offset: sample, shown: sample - 1.5*period, shownAt: now}
	} else {
		t.shown = t.shownOffset(now)
		t.shownAt = now
	}
	t.Tick = tick
	t.jitter += (math.Abs(sample-t.offset) - t.jitter) / 16
	t.offset += (sample - t.offset) / 16
	t.target = t.offset - min(1.25*period+3*t.jitter, period+rate/2)
}

func (t *timeline) shownOffset(now time.Duration) float64 {
	reach := (now - t.shownAt).Seconds() * t.rate * maxSlew
	return t.shown + min(max(t.target-t.shown, -reach), reach)
}

// ViewTick returns the tick at which others are drawn now: far enough back that the next
// snapshot has usually arrived.
func (t *timeline) ViewTick(now time.Duration) float64 {
	return min(now.Seconds()*t.rate+t.shownOffset(now), float64(t.Tick)+maxExtrapolation*t.rate)
}

// Delay returns how far behind arriving snapshots others are drawn.
func (t *timeline) Delay() time.Duration {
	if t.rate == 0 {
		return 0
	}
	return time.Duration((t.offset - t.shown) / t.rate * float64(time.Second))
}

// ServerTick estimates the tick that the server is at now.
func (r *Replica) ServerTick(now time.Duration) float64 {
	return (now+r.Link.RTT()/2).Seconds()*r.rate + r.offset
}
