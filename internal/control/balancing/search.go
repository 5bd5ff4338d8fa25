package balancing

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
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
func (s *Service) serveSearches() error {
	world := searchedWorld{s}
	finder := search.Finder{World: world, Vault: s.vault()}
	s.searches = search.NewBatcher(func(ctx context.Context, ids []uint64) *pb.SearchResult {
		ctx, cancel := task.WithTimeout(ctx, searchTimeout)
		defer cancel()
		result, err := finder.Find(ctx, ids)
		if err != nil {
			s.node.Log.Debug("a search could prove no entity gone", "error", err)
		}
		s.reopenFound(ctx, result)
		return result
	})
	s.node.Go(func(ctx context.Context) { s.searches.Run(ctx, world.Pause) })
	return node.Handle(s.node, "search", s.node.Subjects.Search(), s.searches.Search)
}

// reopenFound gives a host to each stowed room in which a search has found an entity, since something is on its way there.
// If that fails, the entity is searched for again.
func (s *Service) reopenFound(ctx context.Context, result *pb.SearchResult) {
	hosts := balance.Weigh(catalog.Hosts(s.beats, s.node.Clock.Now())...)
	edits := task.Group{Limit: editsAtOnce}
	begun := map[string]bool{}
	for _, found := range result.Entities {
		room := found.Holder.GetRoom()
		if begun[room] || !balance.IsStowed(s.maps.Get(room)) {
			continue
		}
		begun[room] = true
		host := hosts.Give(0)
		edits.Go(ctx, func() error {
			_, err := mapedit.Reopen(ctx, s.node.Store.Areas, found.Holder, host)
			return err
		})
	}
	if err := edits.Wait(ctx); err != nil {
		s.node.Log.Debug("a stowed room could not be opened for a message", "error", err)
	}
}

func (s *Service) vault() vault.Vault {
	return vault.Vault{Players: s.node.Store.Players, Migrations: s.node.Store.Migrations}
}

// locate returns the area that has an entity.
func (s *Service) locate(ctx context.Context, entity uint64) (*pb.Holder, error) {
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
type searchedWorld struct{ s *Service }

func (w searchedWorld) Hosts() []string { return w.s.placements.Hosts() }

func (w searchedWorld) Expected(ctx context.Context, entities []uint64) (search.Expectation, error) {
	if err := w.s.maps.CatchUp(ctx, w.s.node.Store.Areas); err != nil {
		return search.Expectation{}, err
	}
	// The versions are read first, so that the placements are at least as new.
	versions := map[string]uint64{}
	for _, host := range w.s.placements.Hosts() {
		versions[host] = w.s.loads.Version(host)
	}
	expected := map[string]*pb.SecondRound{}
	unconfirmed, stowed := w.s.placements.unconfirmed(entities)
	for host, areas := range unconfirmed {
		if host != "" || len(areas) > 0 {
			expected[host] = &pb.SecondRound{LoadsVersion: versions[host], Unconfirmed: areas}
		}
	}
	return search.Expectation{Hosts: expected, Stowed: stowed}, nil
}

func (w searchedWorld) Ask(ctx context.Context, host string, question *pb.Search) *pb.HostReport {
	report := &pb.HostReport{}
	if bus.Call(ctx, w.s.node.Bus, w.s.node.Subjects.Report(host), reportTimeout, question, report) != nil {
		return nil
	}
	return report
}

func (searchedWorld) Pause(ctx context.Context) { _ = task.Sleep(ctx, searchPause) }
