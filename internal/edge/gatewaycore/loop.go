package gatewaycore

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// hostLead is how long before a tick a poll should end, for its inputs to reach the hosts.
	hostLead = 3 * time.Millisecond
	// maxPollLead bounds how long before a tick a poll begins.
	maxPollLead = 8 * time.Millisecond
	// feedLead is how long snapshots wait for the frames of the same tick from other hosts.
	feedLead = 2 * time.Millisecond
	// evacuationTimeout is how long a stopping gateway moves its players to others. stopTimeout is how long
	// it then waits for the rest to hear why.
	evacuationTimeout = 10 * time.Second
	stopTimeout       = 2 * time.Second
)

// Turn describes one turn of the loop.
type Turn struct {
	Took           time.Duration
	Received, Sent Traffic
}

// Traffic counts datagrams and their bytes.
type Traffic struct{ Packets, Bytes int }

func (t *Traffic) add(datagram []byte) {
	t.Packets++
	t.Bytes += len(datagram)
}

// Run takes turns until ctx ends, and then moves the clients to other gateways, or tells them to resume.
func (g *Gateway) Run(ctx context.Context) {
	// No wait is longer than a poll's interval, so none needs to be cut short.
	waiting := context.WithoutCancel(ctx)
	snapshotsDue := func() bool {
		g.ports.deliver()
		return g.Hub.SnapshotsDue()
	}
	awaitAndTurn := func() {
		g.await(waiting, snapshotsDue)
		g.turn()
	}
	for ctx.Err() == nil {
		awaitAndTurn()
	}
	g.stopping.Store(true)
	why := refusal.New(refusal.Restarting, "the gateway is stopping; resume to go on")
	deadline := g.node.Clock.Uptime() + evacuationTimeout
	for g.Hub.Evacuate(why) > 0 && g.node.Clock.Uptime() < deadline {
		awaitAndTurn()
	}
	deadline = g.node.Clock.Uptime() + stopTimeout
	for g.Hub.Len() > 0 && g.node.Clock.Uptime() < deadline {
		g.Hub.DisconnectAll(why)
		awaitAndTurn()
	}
}

// await returns when a poll is due, or snapshots are. A datagram does not end the wait, since
// waking for it would cost more than handling it.
func (g *Gateway) await(ctx context.Context, snapshotsDue func() bool) {
	// What arrived during the last turn has waited long enough.
	if snapshotsDue() {
		return
	}
	if g.ports.inbox.DeliverUntil(g.untilPoll(), snapshotsDue) && g.Hub.FramesMayFollow() {
		_ = task.Sleep(ctx, min(feedLead, g.untilPoll()))
	}
}

func (g *Gateway) untilPoll() time.Duration { return g.pollAt - g.node.Clock.Uptime() }

// turn forwards what clients have sent, sends them snapshots, and does the hub's periodic work.
func (g *Gateway) turn() {
	began := g.node.Clock.Now()
	g.meter.begin(g.pollAt)
	defer g.meter.end()
	g.setTime()
	g.pollIfDue()
	g.ports.deliver()
	g.Hub.SendSnapshots()
	if g.tickOwed {
		g.tick()
	}
	g.config.Socket.Flush()

	g.traffic.Took = g.node.Clock.Now().Sub(began)
	if g.config.Turned != nil {
		g.config.Turned(g.traffic)
	}
	g.traffic = Turn{}
	g.node.Platform.LoopTurned()
}

func (g *Gateway) setTime() {
	g.now = g.node.Clock.Now()
	g.Hub.SetTime(g.node.Clock.Uptime())
}

// pollIfDue reads what clients have sent, and forwards it to their areas. It also interrupts a long
// round of snapshots: late inputs would make players stutter, and their stutter the next round longer still.
func (g *Gateway) pollIfDue() {
	began := g.node.Clock.Uptime()
	if began < g.pollAt {
		return
	}
	g.setTime()
	g.Hub.BeginPoll(g.pollAt)
	g.pollAt = began + g.untilNextPoll()
	g.tickOwed = true
	g.server.Update(g.now)
	g.setTime()
	g.drainDatagrams()
	if g.config.PollStreams != nil {
		g.setTime()
		g.config.PollStreams()
	}
	g.Hub.Forward()
	ended := g.node.Clock.Uptime()
	g.pollTakes += (min(ended-began, maxPollLead) - g.pollTakes) / 64
	// A flood gets half the time at most, or a round of snapshots would never end.
	g.pollAt = max(g.pollAt, ended+(ended-began))
	if g.config.Forwarded != nil {
		g.config.Forwarded()
	}
}

// untilNextPoll returns the wait, from the start of a poll, for the poll that leads the tick after this one's.
func (g *Gateway) untilNextPoll() time.Duration {
	lead := min(hostLead+g.pollTakes, maxPollLead)
	// The lead may have shrunk since this poll was planned, by far less than this.
	const past = 250 * time.Microsecond
	return past + catalog.UntilTick(g.config.PollRate, g.now.Add(lead+past))
}

func (g *Gateway) tick() {
	g.tickOwed = false
	g.Hub.Tick()
	g.rotateKeyIfDue()
	g.cells.Store(int64(g.Hub.Cells()))
	if received := g.Hub.TakeFeedBytes(); received > 0 {
		g.node.Count("feed_bytes_received", received)
	}
	g.clients.Store(int64(g.Hub.Len()))
	g.measureIfDue()
}
