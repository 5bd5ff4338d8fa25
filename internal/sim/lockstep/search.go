package lockstep

import (
	"context"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// queueSearch stands in for the balancer.
func (w *World) queueSearch(core *area.Area, question *pb.Search) {
	w.errands = append(w.errands, func() {
		// An error only says why nothing was proven.
		result, _ := search.Finder{World: searchedWorld{w}, Vault: w.vault}.Find(context.Background(), question.Entities)
		core.Step(area.Searched(result))
	})
}

// searchedWorld implements search.World.
type searchedWorld struct{ w *World }

func (searchedWorld) Hosts() []string       { return []string{hostName} }
func (searchedWorld) Pause(context.Context) {}

func (s searchedWorld) Maps(context.Context) ([]*pb.RoomMap, error) {
	return slices.Collect(maps.Values(s.w.maps)), nil
}

// Ask leaves out the areas that mail does not reach.
func (s searchedWorld) Ask(_ context.Context, _ []string, question *pb.Search) (reports []*pb.AreaReport) {
	wanted := map[uint64]bool{}
	for _, id := range question.Entities {
		wanted[id] = true
	}
	for _, h := range s.w.hosts {
		if lose := s.w.Faults.LoseMail; lose == nil || !lose(h.ID, &pb.Mail{}) {
			reports = append(reports, h.Report(wanted))
		}
	}
	return reports
}
