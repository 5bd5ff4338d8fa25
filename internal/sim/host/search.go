package host

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// searchTimeout is how long a dead balancer can keep an area from asking another.
	searchTimeout = 5 * time.Second
	// retiredLife is how long a retired area still reports, for the searches that were under way.
	retiredLife = 5 * time.Second
)

// retiredArea is an area that has lately retired on this host.
type retiredArea struct {
	*area.Area
	until time.Duration
}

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

func (h *Host) rememberRetired(a *hostedArea) {
	h.forgetOldRetired()
	h.retired = append(h.retired, retiredArea{a.Area, h.Clock.Uptime() + retiredLife})
}

func (h *Host) forgetOldRetired() {
	now := h.Clock.Uptime()
	h.retired = slices.DeleteFunc(h.retired, func(r retiredArea) bool { return r.until < now })
}

// serveReport answers a search for all of the host's areas at once. It wakes none, and writes nothing.
func (h *Host) serveReport(ctx context.Context, question *pb.Search) (*pb.HostReport, error) {
	wanted := map[uint64]bool{}
	for _, id := range question.Entities {
		wanted[id] = true
	}
	report := &pb.HostReport{}
	err := h.onLoop(ctx, func() {
		for _, a := range h.running {
			report.Areas = append(report.Areas, a.Report(wanted))
		}
		h.forgetOldRetired()
		for _, a := range h.retired {
			report.Areas = append(report.Areas, a.Report(wanted))
		}
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}
