package gateway

import (
	"context"
	"runtime"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	pollRate = 60
	// pollLead is how long before a tick the clients are polled, for their inputs to reach the hosts.
	pollLead = 5 * time.Millisecond
	// feedLead is how long snapshots wait for the frames of the same tick from other hosts.
	feedLead = 2 * time.Millisecond
)

func (g *gateway) run(ctx context.Context) {
	g.alarm = time.NewTimer(0)
	defer g.alarm.Stop()
	for ctx.Err() == nil {
		g.turn()
	}
	g.stopping.Store(true)
	for until := g.Clock.Uptime() + 2*time.Second; g.hub.Len() > 0 && g.Clock.Uptime() < until; g.turn() {
		g.hub.DisconnectAll(refusal.New(refusal.Restarting, "the gateway is stopping; resume to go on"))
	}
}

// turn does its work in one go, since a datagram that woke the gateway would cost more than its handling.
func (g *gateway) turn() {
	g.await()
	began := g.Clock.Now()
	g.setTime()
	g.pollIfDue()
	g.deliver()
	g.hub.SendSnapshots()
	if g.tickOwed {
		g.tick()
	}
	g.socket.Flush()
	g.turned(g.Clock.Now().Sub(began))
}

func (g *gateway) setTime() {
	g.now = g.Clock.Now()
	g.hub.SetTime(g.Clock.Uptime())
}

// await returns when a poll is due, or snapshots are.
func (g *gateway) await() {
	// What arrived during the last turn has waited long enough.
	g.deliver()
	if g.hub.SnapshotsDue() {
		return
	}
	g.alarm.Reset(g.pollAt - g.Clock.Uptime())
	for !g.hub.SnapshotsDue() {
		select {
		case <-g.alarm.C:
			return
		case msg := <-g.messages:
			g.route(msg)
			g.deliver()
		}
	}
	time.Sleep(min(feedLead, g.pollAt-g.Clock.Uptime()))
}

// pollIfDue also interrupts a long round of snapshots. Late inputs would make players stutter,
// and their stutter the next round longer still.
func (g *gateway) pollIfDue() {
	now := g.Clock.Uptime()
	if now < g.pollAt {
		return
	}
	g.setTime()
	g.pollAt = now + catalog.UntilTick(pollRate, g.now.Add(pollLead))
	g.tickOwed = true
	g.server.Update(g.now)
	g.drainDatagrams()
	g.drainWebSockets()
	g.hub.Forward()
	// A flood gets half the time at most, or a round of snapshots would never end.
	g.pollAt = max(g.pollAt, 2*g.Clock.Uptime()-now)
	// NATS's client writes from a goroutine of its own, which on one core has to be let in.
	runtime.Gosched()
}

func (g *gateway) tick() {
	g.tickOwed = false
	g.hub.Tick()
	g.rotateKeyIfDue()
	g.clients.Store(int64(g.hub.Len()))
	if overloaded := g.hub.Overloaded(); g.overloaded.Swap(overloaded) != overloaded {
		g.Log.Warn("the refusal of logins for overload has changed", "refusing", overloaded, "clients", g.hub.Len())
	}
}
