package gatewaycore

import (
	"maps"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/headroom"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	// stepsPerEstimate spreads an estimate over several measures, which so see what its logins cost.
	stepsPerEstimate = 3
	// maxStep is how many clients an idle loop lets in between two measures.
	maxStep = 128
	// tokenPatience is how long an unused token counts as a client. Most are used within a round trip, and some never.
	tokenPatience = 2 * time.Second
)

// step returns how many clients may be let in before the next measure. There must be time for their play, and
// also for their logins, each of which costs as much as some seconds of it. Those costs are felt a measure or
// two later, so the step falls faster than the spare time does.
func step(clients int, busy float64) int {
	spare := max(0, 1-busy/headroom.Saturated)
	return min(headroom.Estimate(clients, busy)/stepsPerEstimate, int(maxStep*spare*(1+spare)/2))
}

// intake rations connect tokens by what the loop has measured. Any goroutine may use it.
type intake struct {
	limit int

	lock sync.Mutex
	// left is what the last measure allowed, less the tokens that were issued since.
	left node.Headroom
	// promised is what is left of the measure before. Session has begun logins on the strength of that,
	// and to refuse them would waste their cost just when time is short.
	promised int
	// unused holds, by session, the uptime at which each token was issued that has not yet led to a connection.
	unused map[uint64]time.Duration
	// announced is the headroom of the last urgent heartbeat, and issued counts the tokens since.
	announced, issued int
}

// take counts a token. It refuses if there is no room, unless the token replaces a connection.
func (in *intake) take(session uint64, replaces bool, now time.Duration) error {
	in.lock.Lock()
	defer in.lock.Unlock()
	if in.left.Players == 0 && in.promised == 0 && !replaces {
		if in.left.Capped {
			return refusal.New(refusal.WorldFull, "the gateway is full: it takes %d clients", in.limit)
		}
		return refusal.New(refusal.WorldFull, "the gateway is too busy for more clients")
	}
	in.left.Players = max(0, in.left.Players-1)
	in.promised = max(0, in.promised-1)
	in.unused[session] = now
	in.issued++
	return nil
}

// renew sets the ration until the next measure. It is urgent if session must hear of it before the next regular heartbeat.
func (in *intake) renew(now time.Duration, busy float64, clients int, isConnected func(session uint64) bool) (_ node.Headroom, urgent bool) {
	in.lock.Lock()
	defer in.lock.Unlock()
	maps.DeleteFunc(in.unused, func(session uint64, issuedAt time.Duration) bool {
		return isConnected(session) || now-issuedAt > tokenPatience
	})
	// Session knows whether the whole world is small. A gateway only leaves room for that.
	measured := max(step(clients, busy), headroom.SmallWorld-clients)
	vacant := in.limit - clients
	in.promised = max(0, min(in.left.Players, vacant-len(in.unused)))
	in.left = node.Headroom{Players: max(0, min(measured, vacant)-len(in.unused)), Busy: busy, Capped: vacant <= measured}

	opensOrCloses := (in.left.Players == 0) != (in.announced == 0)
	urgent = opensOrCloses || in.issued > in.announced/4
	if urgent {
		in.announced = in.left.Players
		in.issued = 0
	}
	return in.left, urgent
}

// startMeasuring gives the first heartbeat a headroom.
func (g *Gateway) startMeasuring() {
	g.meter = loopMeter{clock: g.node.Clock, since: g.node.Clock.Uptime(), endedAt: g.node.Clock.Uptime()}
	g.ports.meter = &g.meter
	g.intake.limit = g.config.MaxClients
	g.intake.unused = map[uint64]time.Duration{}
	g.renewHeadroom(0)
}

// measureIfDue renews the headroom.
func (g *Gateway) measureIfDue() {
	now := g.node.Clock.Uptime()
	if now-g.meter.since < headroom.MeasureEvery {
		return
	}
	busy := g.meter.read()
	// Whatever the loop's share, clients who miss their snapshots show that there is no room.
	if g.Hub.Overloaded() {
		busy = 1
	}
	g.renewHeadroom(busy)
}

func (g *Gateway) renewHeadroom(busy float64) {
	g.node.ReportHeadroom(g.intake.renew(g.node.Clock.Uptime(), busy, g.Hub.Len(), g.Hub.Has))
}

// Headroom returns the last measure. Any goroutine may call it.
func (g *Gateway) Headroom() node.Headroom { return g.node.Headroom() }
