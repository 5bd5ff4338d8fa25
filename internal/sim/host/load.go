package host

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/node"
)

// shortestSpan is the least time that a load is measured over.
const shortestSpan = time.Second / 2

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

// add shares a turn of the loop among the ticks that the area has run since the last.
func (m *tickMeter) add(ticksSoFar uint64, took time.Duration) {
	m.busy += took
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

// reportIfDue gives the heartbeat the list of areas and their loads: for every beat, and soon after a change.
func (h *Host) reportIfDue() {
	now := h.Clock.Uptime()
	interval := node.BeatInterval * 9 / 10
	if h.reportSoon {
		// A long list is worth fewer reports.
		interval = min(interval, 50*time.Millisecond+time.Duration(len(h.running))*time.Millisecond)
	}
	if now-h.reportedAt < interval {
		return
	}
	var loads []*pb.AreaLoad
	for _, room := range slices.Sorted(maps.Keys(h.rooms)) {
		for _, a := range h.rooms[room] {
			if a.stage != stageStopped {
				loads = append(loads, a.measureLoad(now))
			}
		}
	}
	h.reportedAt = now
	h.reportSoon = false
	h.ReportAreas(loads)
	h.spans.expire(now)
}

func (a *hostedArea) measureLoad(now time.Duration) *pb.AreaLoad {
	if a.stage == stageRestoring {
		return &pb.AreaLoad{Id: a.id, Epoch: a.epoch}
	}
	a.meter.endSpan(now)
	players, entities := a.Population()
	load := &pb.AreaLoad{
		Id: a.id, Epoch: a.epoch, Running: true, Room: a.Room(),
		Players: uint32(players), Entities: uint32(entities), Load: a.meter.load,
	}
	load.Arrived, load.Departed = a.Traffic()
	load.TickMeanMs, load.TickPeakMs = a.meter.lastSpan.milliseconds()
	return load
}
