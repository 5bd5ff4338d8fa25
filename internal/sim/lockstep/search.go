package lockstep

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// serveSearch stands in for the balancer.
func (w *World) serveSearch(ctx context.Context, question *pb.Search) (*pb.SearchResult, error) {
	// An error only says why nothing was proven.
	result, _ := search.Finder{World: searchedWorld{w}, Vault: w.vault}.Find(ctx, question.Entities)
	return result, nil
}

// searchedWorld implements search.World.
type searchedWorld struct{ w *World }

func (s searchedWorld) Hosts() []string     { return []string{s.w.host.ID} }
func (searchedWorld) Pause(context.Context) {}

func (s searchedWorld) Maps(ctx context.Context) ([]*pb.RoomMap, error) {
	return catalog.ListMaps(ctx, s.w.node.Store.Areas)
}

// Ask leaves out the areas that mail does not reach.
func (s searchedWorld) Ask(ctx context.Context, _ []string, question *pb.Search) []*pb.AreaReport {
	w := s.w
	var report pb.HostReport
	w.fail(bus.Call(ctx, w.node.Bus, w.node.Subjects.Report(w.host.ID), requestTimeout, question, &report))
	return slices.DeleteFunc(report.Areas, func(r *pb.AreaReport) bool {
		return w.Faults.LoseMail != nil && w.Faults.LoseMail(r.Area.GetArea(), &pb.Mail{})
	})
}
