package host

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// searchTimeout is how long a dead balancer can keep an area from asking another.
const searchTimeout = 5 * time.Second

// askForSearch asks the balancer where the addressees of an area's parcels are.
func (h *Host) askForSearch(a *hostedArea, question *pb.Search) {
	h.background(a, func(ctx context.Context) {
		result := &pb.SearchResult{}
		if bus.Call(ctx, h.Bus, h.Subjects.Search(), searchTimeout, question, result) != nil {
			// The parcels go on waiting, and ask again.
			result = &pb.SearchResult{}
		}
		h.resume(a, func() { a.step(area.Searched(result)) })
	})
}

// serveReport answers a search for all of the host's areas at once. It wakes none, and writes nothing.
func (h *Host) serveReport(ctx context.Context, question *pb.Search) (*pb.HostReport, error) {
	var report *pb.HostReport
	err := h.onLoop(ctx, func() {
		var sleepers []*search.Entry
		for _, a := range h.addressBook.holders(question.Entities) {
			sleepers = append(sleepers, a.searchEntry)
		}
		report = h.reporter.Answer(question, sleepers, h.Clock.Uptime())
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}
