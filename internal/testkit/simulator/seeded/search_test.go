package seeded

import (
	"context"
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
)

// keepSearching asks the balancer for every crate there has been. A search must not call one gone
// that any journal has, even in an escrow.
func (r *run) keepSearching(ctx context.Context) {
	for task.Sleep(ctx, r.Between(50*time.Millisecond, time.Second)) == nil && !r.playIsOver {
		crates := r.census.everSeen[crateType]
		var result pb.SearchResult
		// A search that fails has proven nothing.
		if len(crates) == 0 || bus.Call(ctx, r.Operator.Bus, r.Subjects.Search(), 3*time.Second, &pb.Search{Entities: crates}, &result) != nil {
			continue
		}
		for _, whereabouts := range result.Entities {
			if whereabouts.Holder == nil {
				r.searchCalledGone(whereabouts.Entity)
			}
		}
	}
}

// keepSearchesFresh gives a search the one thing that docs/guarantees.md assumes of reads: that it sees the vault as it is.
func keepSearchesFresh(request *simulator.Request, serve func()) {
	request.Fresh = request.Stream == simulator.Players && request.By.Service == string(simulator.Balancer)
	serve()
}

func (r *run) searchCalledGone(crate uint64) {
	r.reach("a search proved a crate gone")
	r.calledGone[crate] = "a search"
	for _, h := range r.census.holdings {
		if h.entities[crate] != nil {
			r.fail(fmt.Errorf("%w: crate %d, by a search, while a journal has it", errGivenUp, crate))
		}
	}
	r.fail(r.checkAddressees())
}
