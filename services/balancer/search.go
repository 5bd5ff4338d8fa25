package balancer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/search"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	// reportTimeout is how long a host has to answer a search, and searchTimeout bounds all of one.
	reportTimeout = 750 * time.Millisecond
	searchTimeout = 4 * time.Second
	// searchPause lies between two searches, and between two tries of one.
	searchPause = 100 * time.Millisecond
	// locateTries allows for an entity that is migrating.
	locateTries = 4
)

// serveSearches answers the areas whose durable messages and requests cannot find their addressee.
func (s *service) serveSearches() error {
	world := searchedWorld{s}
	finder := search.Finder{World: world, Vault: s.vault()}
	s.searches = search.NewBatcher(func(ctx context.Context, ids []uint64) *pb.SearchResult {
		ctx, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		result, err := finder.Find(ctx, ids)
		if err != nil {
			s.Log.Debug("a search could prove no entity gone", "error", err)
		}
		return result
	})
	s.Go(func(ctx context.Context) { s.searches.Run(ctx, world.Pause) })
	return node.Handle(s.Node, "search", s.Subjects.Search(), s.searches.Search)
}

func (s *service) vault() vault.Vault {
	return vault.Vault{Players: s.Store.Players, Migrations: s.Store.Migrations}
}

// locate returns the area that has an entity.
func (s *service) locate(ctx context.Context, entity uint64) (*pb.Holder, error) {
	for range locateTries {
		result, err := s.searches.Search(ctx, &pb.Search{Entities: []uint64{entity}})
		switch {
		case err != nil:
			return nil, err
		case len(result.Entities) == 0:
			continue
		case result.Entities[0].Holder.GetArea() == "":
			return nil, refusal.New(refusal.NotFound, "no area has entity %d", entity)
		}
		return result.Entities[0].Holder, nil
	}
	return nil, refusal.New(refusal.Unavailable, "entity %d cannot be found just now: it is migrating, or an area does not answer", entity)
}

// searchedWorld implements search.World.
type searchedWorld struct{ s *service }

func (w searchedWorld) Hosts() []string {
	hosts := map[string]bool{}
	for _, room := range w.s.atlas.Values() {
		for _, area := range room.Areas {
			hosts[area.Host] = true
		}
	}
	delete(hosts, "")
	return slices.Collect(maps.Keys(hosts))
}

func (w searchedWorld) Maps(ctx context.Context) ([]*pb.RoomMap, error) {
	entries, err := w.s.Store.Areas.List(ctx, "")
	if err != nil {
		return nil, err
	}
	rooms := make([]*pb.RoomMap, len(entries))
	for i, entry := range entries {
		rooms[i], err = catalog.Decode[pb.RoomMap](entry)
		if err != nil {
			return nil, err
		}
	}
	return rooms, nil
}

func (w searchedWorld) Ask(ctx context.Context, hosts []string, question *pb.Search) (reports []*pb.AreaReport) {
	var lock sync.Mutex
	var calls sync.WaitGroup
	for _, host := range hosts {
		calls.Go(func() {
			answer := &pb.HostReport{}
			if bus.Call(ctx, w.s.Bus, w.s.Subjects.Report(host), reportTimeout, question, answer) != nil {
				// The search notices which areas are missing.
				return
			}
			lock.Lock()
			defer lock.Unlock()
			for _, report := range answer.Areas {
				report.Host = host
				reports = append(reports, report)
			}
		})
	}
	calls.Wait()
	return reports
}

func (searchedWorld) Pause(ctx context.Context) {
	select {
	case <-time.After(searchPause):
	case <-ctx.Done():
	}
}
