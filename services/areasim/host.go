package areasim

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/packedpb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// maxCatchUp bounds the ticks that an area runs in a row after a delay. The rest are skipped.
	maxCatchUp = 5
)

// host runs all its areas from one goroutine, so that they need no locks and their output leaves
// in one burst. Whatever waits for NATS runs elsewhere and reports back through post.
type host struct {
	*proc.Process
	edition
	grace    time.Duration
	ids      *catalog.IDs
	atlas    *catalog.Atlas
	roster   *catalog.Roster
	changes  *catalog.Changes
	data     bus.Publisher
	dataConn *nats.Conn
	deck     *replay.Recorders

	// rooms holds every area that the maps give this host; running, those that are ticking.
	rooms   map[string][]*hosted
	running []*hosted
	// awake is those of running that are not idle.
	awake []*hosted
	// retired holds the areas that have lately retired here.
	retired []retiredArea
	scenes  map[string]area.Setting
	// routes says what to do with each subscription's messages.
	routes map[*nats.Subscription]func(*nats.Msg)
	// calls is served at once; traffic waits for the next tick, which saves a wake-up per message.
	calls, traffic chan *nats.Msg
	posted         chan func()
	stopped        chan struct{}
	batch          schemas.InputBatch
	batchRest      []byte
	frames         feed.Decoder
	second         int64
	activeAt       time.Duration
	// draining is set once the host gives its areas away, and handing counts those whose maps are being changed.
	draining   bool
	handing    int
	reportedAt time.Duration
	reportSoon bool
	hookLog    *hookLog
	meters     meters
	spans      openSpans
}

func newHost(p *proc.Process, grace time.Duration) *host {
	return &host{
		Process: p, grace: grace, changes: catalog.NewChanges(),
		rooms: map[string][]*hosted{}, scenes: map[string]area.Setting{}, routes: map[*nats.Subscription]func(*nats.Msg){},
		calls: make(chan *nats.Msg, 4096), traffic: make(chan *nats.Msg, 16384),
		posted: make(chan func(), 1024), stopped: make(chan struct{}), hookLog: newHookLog(p.Log),
	}
}

// post runs a function on the host's goroutine.
func (h *host) post(f func()) {
	select {
	case h.posted <- f:
	case <-h.stopped:
	}
}

func (h *host) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var deadline <-chan time.Time
	for stop := ctx.Done(); stop != nil || !h.holdsNothing(); {
		wasIdle := len(h.awake) == 0
		select {
		case <-timer.C:
			h.timedTick()
			timer.Reset(h.untilNextTick())
		case msg := <-h.calls:
			h.noticePause()
			h.route(msg)
		case f := <-h.posted:
			h.noticePause()
			f()
		case <-h.changes.Wake():
			h.noticePause()
			for _, room := range h.changes.Take(h.atlas.Keys) {
				h.followMap(room)
			}
		case <-stop:
			h.noticePause()
			stop, deadline = nil, time.After(stopDeadline)
			h.startDraining()
		case <-deadline:
			h.Log.Warn("stopping before every journal has answered; up to a second of motion may be lost")
			return
		}
		if h.draining && len(h.running) > 0 {
			h.shed(stop == nil)
		}
		// With nothing awake the timer was set for much later.
		if wasIdle && len(h.awake) > 0 {
			timer.Reset(h.untilNextTick())
		}
	}
}

func (h *host) route(msg *nats.Msg) {
	if handle := h.routes[msg.Sub]; handle != nil {
		handle(msg)
	}
}

func (h *host) untilNextTick() time.Duration {
	now := h.Clock.Now()
	wait, lastRate := catalog.UntilTick(10, now), 0
	for _, a := range h.awake {
		if rate := a.Scene.TickRate; rate != lastRate {
			wait, lastRate = min(wait, catalog.UntilTick(rate, now)), rate
		}
	}
	return wait
}

func (h *host) tick() {
	h.noticePause()
	for range len(h.traffic) {
		h.route(<-h.traffic)
	}
	now, began := h.Clock.Now(), h.Clock.Uptime()
	newSecond := now.Unix() != h.second
	h.second = now.Unix()
	if newSecond {
		h.wakeAll()
	}
	for _, a := range h.awake {
		if a.doubts > 0 {
			continue
		}
		h.advance(a, catalog.TickAt(a.Map, a.Scene.TickRate, now))
		h.publishFeed(a)
		ended := h.Clock.Uptime()
		a.noteTicks(ended - began)
		a.busy = a.busy + ended - began
		began = ended
	}
	// Every area's frames go before any update, since an update sets snapshots off.
	for _, a := range h.awake {
		h.drain(a)
	}
	if newSecond {
		h.putIdleToSleep()
	}
	// A long list is worth fewer reports.
	soon := 50*time.Millisecond + time.Duration(len(h.running))*time.Millisecond
	if since := began - h.reportedAt; since >= node.BeatInterval*9/10 || h.reportSoon && since >= soon {
		h.report(began)
	}
}

func (h *host) advance(a *hosted, to uint64) {
	from := a.Now() + 1
	if to >= from+maxCatchUp {
		h.Count("ticks_skipped", int(to+1-maxCatchUp-from))
		from = to + 1 - maxCatchUp
	}
	for tick := from; tick <= to; tick++ {
		a.Step(area.Tick(tick))
	}
}

func (h *host) publishFeed(a *hosted) {
	if a.doubts > 0 {
		return
	}
	published := a.Ready(area.WantFeed)
	for _, f := range published.Frames {
		h.data.Publish(h.Subjects.Feed(a.Map.Room, f.Cell), f.Frame)
	}
	if beacon := published.Beacon; beacon != nil {
		h.data.Publish(h.Subjects.Beacon(a.Map.Room), beacon)
	}
}

func (h *host) receiveInputs(a *hosted, msg *nats.Msg) {
	b := &h.batch
	b.Entities = b.Entities[:0]
	b.Sessions = b.Sessions[:0]
	b.FromOldest = b.FromOldest[:0]
	b.Runs = nil
	b.Requests = nil
	h.batchRest = packedpb.Peel(h.batchRest[:0], msg.Data, func(field protowire.Number, value []byte) bool {
		if field == 4 {
			b.Runs = value
		}
		return field == 4 || field == 1 && packedpb.Fixed64s(&b.Entities, value) || field == 2 && packedpb.Varints(&b.Sessions, value)
	})
	if (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(h.batchRest, b) == nil {
		a.Step(area.Inputs(b))
	}
}
