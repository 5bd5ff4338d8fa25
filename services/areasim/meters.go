package areasim

import (
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// allClones stands for the area of every clone of a scene. A host may run a thousand of them.
const allClones = "*"

// meters implements host.Observer.
type meters struct {
	ticks, appends *telemetry.Histogram
}

func newMeters(p *proc.Process) meters {
	p.Expect("ticks_skipped", "hooks_failed", "journal_stalls")
	return meters{
		ticks:   p.Telemetry.Histogram("tick", "Time that a host takes to tick all its awake areas once."),
		appends: p.Telemetry.Histogram("journal.append", "Time until a journal entry is acknowledged."),
	}
}

func (m meters) Ticked(took time.Duration)   { m.ticks.Record(took) }
func (m meters) Appended(took time.Duration) { m.appends.Record(took) }

// HookFailed has nothing to add: the host counts and logs failures itself.
func (meters) HookFailed(string, area.Failure) {}

func addAreaGauges(p *proc.Process, maps *catalog.Maps) {
	perArea := func(name, help string, value func(*pb.AreaLoad) float64) {
		p.Telemetry.Gauge(telemetry.Metric{Name: name, Help: help, Labels: []string{"scene", "area"}}, func(report telemetry.Report) {
			for label, sum := range sumByArea(maps.Values(), p.ReportedAreas(), value) {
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
			labels[a.Id] = areaLabel{room.Scene, allClones}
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
