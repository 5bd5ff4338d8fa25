package host

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/loads"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/headroom"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	// shortestSpan is the least time that a load is measured over.
	shortestSpan = time.Second / 2
	// restingLoad is the least load that is reported of a sleeping area.
	restingLoad = 0.001
	// In metrics, manyAreas stands for all of a scene's clones, and for all areas of a room that has more than maxLabelledAreas.
	manyAreas        = "*"
	maxLabelledAreas = 256
)

// tickTimes is what an area's ticks took over some span.
type tickTimes struct {
	ticks       uint64
	total, peak time.Duration
}

func (t *tickTimes) add(ticks uint64, took time.Duration) {
	t.ticks += ticks
	t.total += took
	t.peak = max(t.peak, took/time.Duration(ticks))
}

func (t tickTimes) milliseconds() (mean, peak float64) {
	return t.total.Seconds() * 1000 / float64(max(t.ticks, 1)), t.peak.Seconds() * 1000
}

// tickMeter measures what an area costs the loop, in spans of time that follow each other.
type tickMeter struct {
	startedAt, spanBeganAt time.Duration
	// overall is since the area started, lastSpan the last whole span, and thisSpan the one under way.
	overall, lastSpan, thisSpan tickTimes
	// busy is the loop's time for the area in this span, and load its share of the last.
	busy time.Duration
	load float64
}

func newTickMeter(now time.Duration) tickMeter { return tickMeter{startedAt: now, spanBeganAt: now} }

// addTicks shares a time among the ticks that the area has run since the last call.
func (m *tickMeter) addTicks(ticksSoFar uint64, took time.Duration) {
	if ticks := ticksSoFar - m.overall.ticks; ticks > 0 {
		m.overall.add(ticks, took)
		m.thisSpan.add(ticks, took)
	}
}

// endSpan does nothing while the span is too short.
func (m *tickMeter) endSpan(now time.Duration) {
	elapsed := now - m.spanBeganAt
	if elapsed < shortestSpan {
		return
	}
	m.load = float64(m.busy) / float64(elapsed)
	m.busy = 0
	m.spanBeganAt = now
	m.lastSpan = m.thisSpan
	m.thisSpan = tickTimes{}
}

// resume lets the span of an area that has slept for long begin no earlier than the others'.
func (m *tickMeter) resume(now time.Duration) { m.spanBeganAt = max(m.spanBeganAt, now-shortestSpan) }

// loadReports is what the host tells others of its areas. Only the areas that have done something are measured.
type loadReports struct {
	// ledger may be used by any task.
	ledger loads.Ledger
	// active holds the areas whose loads may differ from the ledger's.
	active     []*hostedArea
	reportedAt time.Duration
	// soon is set when an area has come, started or gone.
	soon bool
}

// areaReport is an area's part in loadReports.
type areaReport struct {
	active bool
	// load and label are what the ledger has.
	load  *pb.AreaLoad
	label loads.Label
}

// Loads returns the host's ledger. Any task may use it.
func (h *Host) Loads() *loads.Ledger { return &h.reports.ledger }

func (h *Host) serveLoads(_ context.Context, request *pb.LoadRequest) (*pb.LoadPage, error) {
	return h.reports.ledger.Page(request.After), nil
}

// noteActivity has an area measured for the next report.
func (h *Host) noteActivity(a *hostedArea) {
	if !a.report.active {
		a.report.active = true
		a.meter.resume(h.Clock.Uptime())
		h.reports.active = append(h.reports.active, a)
	}
}

// reportChange tells others soon that an area has come, started or gone.
func (h *Host) reportChange(a *hostedArea) {
	h.reports.soon = true
	if a.stage == stageStopped {
		h.reports.ledger.Remove(a.id)
		return
	}
	h.noteActivity(a)
	h.updateLedger(a)
}

// reportIfDue brings the ledger and the heartbeat up to date: for every beat, and soon after a change.
func (h *Host) reportIfDue() {
	r := &h.reports
	now := h.Clock.Uptime()
	interval := node.BeatInterval * 9 / 10
	if r.soon {
		// A long list is worth fewer reports.
		interval = min(interval, 50*time.Millisecond+time.Duration(len(r.active))*time.Millisecond)
	}
	if now-r.reportedAt < interval {
		return
	}
	r.reportedAt = now
	r.soon = false
	tickLoad := 0.0
	var room headroom.Host
	for _, a := range r.active {
		a.report.active = false
		if a.stage == stageRestoring || a.stage == stageStopped {
			continue
		}
		a.meter.endSpan(now)
		tickLoad += a.meter.load
		h.updateLedger(a)
		room.Add(int(a.report.load.Players), a.meter.load)
		a.report.active = a.meter.busy > 0 || !a.isResting()
	}
	r.active = slices.DeleteFunc(r.active, func(a *hostedArea) bool { return !a.report.active })
	shards := h.countShards()
	h.ReportHeadroom(node.Headroom{Players: room.Estimate(), Busy: room.Busy()}, false)
	h.ReportAreas(node.HostSummary{Areas: r.ledger.Len() - shards, Shards: shards, TickLoad: tickLoad, LoadsVersion: r.ledger.Version()})
	h.spans.expire(now)
}

func (h *Host) updateLedger(a *hostedArea) {
	load, label := a.describeLoad(), a.label()
	if label != a.report.label || !proto.Equal(load, a.report.load) {
		a.report.load = load
		a.report.label = label
		h.reports.ledger.Put(load, label)
	}
}

// isResting reports whether an area costs too little to tell. Its times are then given as 0, since
// the odd tick of a sleeping area would otherwise make news of every one.
func (a *hostedArea) isResting() bool { return a.asleep && a.meter.load < restingLoad }

func (a *hostedArea) describeLoad() *pb.AreaLoad {
	if a.stage == stageRestoring {
		return &pb.AreaLoad{Id: a.id, Epoch: a.epoch, AwaitsLevel: a.awaitedLevel != nil}
	}
	players, entities := a.Population()
	load := &pb.AreaLoad{Id: a.id, Epoch: a.epoch, Running: true, Room: a.Room(), Players: uint32(players), Entities: uint32(entities)}
	load.AwaitsLevel = a.awaitedLevel != nil
	load.Arrived, load.Departed = a.Traffic()
	load.Awake, load.Resting = a.CountKeyed()
	if !a.isResting() {
		load.Load = a.meter.load
		load.TickMeanMs, load.TickPeakMs = a.meter.lastSpan.milliseconds()
	}
	return load
}

// label names the series of metrics that an area counts towards.
func (a *hostedArea) label() loads.Label {
	if a.stage == stageRestoring {
		return loads.Label{}
	}
	// A normal room is named after its scene.
	if a.room != a.Map.Scene || len(a.Map.Areas) > maxLabelledAreas {
		return loads.Label{Scene: a.Map.Scene, Area: manyAreas}
	}
	return loads.Label{Scene: a.Map.Scene, Area: geo.AreaByID(a.Map, a.id).GetName()}
}
