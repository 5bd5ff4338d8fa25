package areasim

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/telemetry"
)

// allClones stands for the area of every clone of a scene. A host may run a thousand of them.
const allClones = "*"

type meters struct {
	ticks, appends *telemetry.Histogram
}

// startMeters needs the atlas.
func (h *host) startMeters() {
	t := h.Telemetry
	h.meters = meters{
		ticks:   t.Histogram("tick", "Time that a host takes to tick all its awake areas once."),
		appends: t.Histogram("journal.append", "Time until a journal entry is acknowledged."),
	}
	h.Expect("ticks_skipped", "hooks_failed", "journal_stalls")
	perArea := func(name, help string, value func(*pb.AreaLoad) float64) {
		t.Gauge(telemetry.Metric{Name: name, Help: help, Labels: []string{"scene", "area"}}, func(report telemetry.Report) {
			for label, sum := range sumByArea(h.atlas.Values(), h.ReportedAreas(), value) {
				report(sum, label.scene, label.area)
			}
		})
	}
	perArea("area.copies", "Running areas: 1, or the number of a scene's clones.", func(*pb.AreaLoad) float64 { return 1 })
	perArea("area.load", "The share of time that an area's ticks take.", (*pb.AreaLoad).GetLoad)
	perArea("area.players", "Players in an area.", func(load *pb.AreaLoad) float64 { return float64(load.Players) })
	perArea("area.entities", "Entities in an area.", func(load *pb.AreaLoad) float64 { return float64(load.Entities) })
}

type areaLabel struct{ scene, area string }

func sumByArea(rooms []*pb.RoomMap, loads []*pb.AreaLoad, value func(*pb.AreaLoad) float64) map[areaLabel]float64 {
	labels := map[string]areaLabel{}
	for _, room := range rooms {
		for _, a := range room.Areas {
			// A normal room is named after its scene.
			labels[a.Id] = (areaLabel{room.Scene, allClones})
			if room.Room == room.Scene {
				labels[a.Id] = areaLabel{room.Scene, a.Name}
			}
		}
	}
	sums := map[areaLabel]float64{}
	for _, load := range loads {
		if label, known := labels[load.Id]; known && load.Running {
			sums[label] += value(load)
		}
	}
	return sums
}

// timedTick leaves out the passes of an idle host, which would hide the others.
func (h *host) timedTick() {
	began, idle := time.Now(), len(h.awake) == 0
	h.tick()
	if !idle {
		h.meters.ticks.Since(began)
	}
}

func (h *host) timedAppend(ctx context.Context, a *hosted, payload []byte, checkpoint bool) error {
	defer h.meters.appends.Since(time.Now())
	return a.writer.Append(ctx, payload, checkpoint)
}
