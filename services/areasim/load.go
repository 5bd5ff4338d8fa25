package areasim

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// tickTimes is what an area's ticks took over some span.
type tickTimes struct {
	ticks       uint64
	total, peak time.Duration
}

func (t *tickTimes) add(ticks uint64, took time.Duration) {
	t.ticks, t.total, t.peak = t.ticks+ticks, t.total+took, max(t.peak, took/time.Duration(ticks))
}

func (t tickTimes) milliseconds() (mean, peak float64) {
	return t.total.Seconds() * 1000 / float64(max(t.ticks, 1)), t.peak.Seconds() * 1000
}

// timing holds tick times since the takeover, over the last span that load was measured for, and since then.
type timing struct {
	began                    time.Duration
	overall, recent, running tickTimes
	counted                  uint64
}

// noteTicks shares a turn of the host's loop among the ticks that it ran.
func (a *hosted) noteTicks(took time.Duration) {
	t := &a.timing
	if ticks := a.Ticks() - t.counted; ticks > 0 {
		t.counted += ticks
		t.overall.add(ticks, took)
		t.running.add(ticks, took)
	}
}

func (h *host) report(now time.Duration) {
	var loads []*pb.AreaLoad
	for _, room := range h.rooms {
		for _, a := range room {
			if a.stopped {
				continue
			}
			load := &pb.AreaLoad{Id: a.id, Epoch: a.epoch, Running: a.Area != nil}
			if a.Area != nil {
				players, entities := a.Population()
				load.Players, load.Entities, load.Room = uint32(players), uint32(entities), a.Room()
				load.Arrived, load.Departed = a.Traffic()
				load.Load = a.measure(now)
				load.TickMeanMs, load.TickPeakMs = a.timing.recent.milliseconds()
			}
			loads = append(loads, load)
		}
	}
	h.reportedAt = now
	h.reportSoon = false
	h.ReportAreas(loads)
	h.spans.expire(now)
}

// measure returns the share of time that the area's ticks took, over at least half a second.
func (a *hosted) measure(now time.Duration) float64 {
	if elapsed := now - a.measuredAt; elapsed >= time.Second/2 {
		a.load = float64(a.busy) / float64(elapsed)
		a.busy = 0
		a.measuredAt = now
		a.timing.recent = a.timing.running
		a.timing.running = tickTimes{}
	}
	return a.load
}
