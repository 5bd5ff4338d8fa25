package lockstep

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// serveSearch stands in for the balancer.
func (w *World) serveSearch(ctx context.Context, question *pb.Search) (*pb.SearchResult, error) {
	// An error only says why nothing was proven.
	result, _ := search.Finder{World: searchedWorld{w}, Vault: w.vault}.Find(ctx, question.Entities)
	for _, found := range result.Entities {
		w.fail(w.reopen(found.Holder.GetRoom()))
	}
	return result, nil
}

// searchedWorld implements search.World.
type searchedWorld struct{ w *World }

func (s searchedWorld) Hosts() []string     { return []string{s.w.host.ID} }
func (searchedWorld) Pause(context.Context) {}

// Expected reads the host's loads itself.
func (s searchedWorld) Expected(ctx context.Context, entities []uint64) (search.Expectation, error) {
	rooms, err := catalog.ListMaps(ctx, s.w.node.Store.Areas)
	loads := s.w.host.Loads()
	expected := map[string]*pb.SecondRound{}
	var stowed search.Stowed
	for _, room := range rooms {
		stowed.SetMap(room.Room, room)
		for _, area := range room.Areas {
			if !balance.NeedsHost(area) || area.Epoch == 0 {
				continue
			}
			if expected[area.Host] == nil {
				expected[area.Host] = &pb.SecondRound{LoadsVersion: loads.Version(), Unconfirmed: map[string]uint64{}}
			}
			if !loads.Of(area).GetRunning() {
				expected[area.Host].Unconfirmed[area.Id] = area.Epoch
			}
		}
	}
	return search.Expectation{Hosts: expected, Stowed: stowed.Find(entities)}, err
}

// Ask leaves out the areas that mail does not reach, and nobody vouches for those.
func (s searchedWorld) Ask(ctx context.Context, host string, question *pb.Search) *pb.HostReport {
	w := s.w
	report := &pb.HostReport{}
	w.fail(bus.Call(ctx, w.node.Bus, w.node.Subjects.Report(host), requestTimeout, question, report))
	for a := range w.host.Areas {
		if w.Faults.LoseMail != nil && w.Faults.LoseMail(a.ID, &pb.Mail{}) {
			report.Areas = slices.DeleteFunc(report.Areas, func(r *pb.AreaReport) bool { return r.Area.GetArea() == a.ID })
			report.Vouches = false
		}
	}
	return report
}
