// Package search finds entities anywhere in the world, or proves that they are gone.
// docs/architecture.md gives the proof.
package search

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// secondRoundTries allows for areas that are only just starting.
const secondRoundTries = 4

// World is what a search asks, besides the vault.
type World interface {
	// Hosts lists the hosts that seem to have areas. It may be behind.
	Hosts() []string
	// Maps reads every room's map from the store.
	Maps(ctx context.Context) ([]*pb.RoomMap, error)
	// Ask returns the reports of the hosts that answer. A host also reports the areas that have lately retired on it.
	Ask(ctx context.Context, hosts []string, question *pb.Search) []*pb.AreaReport
	// Pause waits a moment before hosts are asked again.
	Pause(ctx context.Context)
}

// Finder searches. It keeps no state.
type Finder struct {
	World World
	Vault vault.Vault
}

// run is an area under one epoch.
type run struct {
	area  string
	epoch uint64
}

func runOf(report *pb.AreaReport) run { return run{report.Area.GetArea(), report.Epoch} }

// search is the state of one call of Find.
type search struct {
	Finder
	// unseen holds the entities of which there has been no sign so far.
	unseen map[uint64]bool
	found  map[uint64]*pb.Holder
	// first holds the reports of the first round.
	first map[run]*pb.AreaReport
}

// Find says where entities are, and which are gone. It leaves out those of which it can say neither.
// What it returns with an error is true all the same.
func (f Finder) Find(ctx context.Context, ids []uint64) (*pb.SearchResult, error) {
	s := &search{Finder: f, unseen: map[uint64]bool{}, found: map[uint64]*pb.Holder{}, first: map[run]*pb.AreaReport{}}
	for _, id := range ids {
		s.unseen[id] = true
	}
	err := s.lookEverywhere(ctx)
	result := &pb.SearchResult{}
	for _, id := range ids {
		if holder := s.found[id]; holder != nil || s.unseen[id] && err == nil {
			result.Entities = append(result.Entities, &pb.Whereabouts{Entity: id, Holder: holder})
		}
	}
	return result, err
}

// lookEverywhere returns nil only if what is still unseen is gone. The order of the steps is the proof.
func (s *search) lookEverywhere(ctx context.Context) error {
	for _, step := range []func(context.Context) error{s.firstRound, s.readMigrations, s.readVault, s.readMigrations, s.secondRound} {
		if len(s.unseen) == 0 {
			return nil
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) unseenIDs() []uint64 { return slices.Sorted(maps.Keys(s.unseen)) }

func (s *search) note(id uint64, holder *pb.Holder) {
	delete(s.unseen, id)
	s.found[id] = holder
}

func (s *search) ask(ctx context.Context, hosts []string) []*pb.AreaReport {
	reports := s.World.Ask(ctx, hosts, &pb.Search{Entities: s.unseenIDs()})
	for _, report := range reports {
		for _, id := range report.Present {
			s.note(id, report.Area)
		}
	}
	return reports
}

func (s *search) firstRound(ctx context.Context) error {
	for _, report := range s.ask(ctx, s.World.Hosts()) {
		s.first[runOf(report)] = report
	}
	return nil
}

// readMigrations sees the entities that have left one holder and not reached the next.
// A committed record stays until every holder has settled.
func (s *search) readMigrations(ctx context.Context) error {
	entries, err := s.Vault.Migrations.List(ctx, "")
	if err != nil {
		return fmt.Errorf("listing the migrations: %w", err)
	}
	for _, entry := range entries {
		if err := s.readMigration(entry); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) readMigration(entry store.Entry) error {
	m, err := migration.Decode(entry)
	for _, source := range m.GetSources() {
		for _, stored := range source.Release.GetState() {
			delete(s.unseen, entity.StoredID(stored))
		}
	}
	return err
}

func (s *search) readVault(ctx context.Context) error {
	for _, id := range s.unseenIDs() {
		presence, err := s.Vault.Find(ctx, id)
		switch {
		case err != nil:
			return fmt.Errorf("looking in the vault: %w", err)
		case presence.Resting:
			s.note(id, &pb.Holder{Vault: migration.VaultOf(id)})
		case presence.Character:
			// A character is never removed.
			delete(s.unseen, id)
		}
	}
	return nil
}

// secondRound needs a report from every area that can have held an entity since the first.
func (s *search) secondRound(ctx context.Context) error {
	rooms, err := s.World.Maps(ctx)
	if err != nil {
		return fmt.Errorf("reading the maps: %w", err)
	}
	awaited, err := s.runsToAsk(rooms)
	if err != nil {
		return err
	}
	for try := range secondRoundTries {
		if try > 0 {
			s.World.Pause(ctx)
		}
		hosts := slices.Compact(slices.Sorted(maps.Values(awaited)))
		for _, report := range s.ask(ctx, hosts) {
			if s.covers(report) {
				delete(awaited, runOf(report))
			}
		}
		if len(awaited) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%d areas did not answer twice", len(awaited))
}

// runsToAsk gives the host of each.
func (s *search) runsToAsk(rooms []*pb.RoomMap) (map[run]string, error) {
	awaited := map[run]string{}
	running := map[string]bool{}
	for _, room := range rooms {
		for _, area := range room.Areas {
			// An area that has never had a host holds nothing that anybody knows of.
			if area.State == pb.MapArea_RETIRED || area.Epoch == 0 {
				continue
			}
			current := run{area.Id, area.Epoch}
			// In its first epoch an area remembers its whole life, and so needs no first report.
			if area.Host == "" || s.first[current] == nil && area.Epoch > 1 {
				return nil, fmt.Errorf("area %s of room %s does not answer", area.Name, room.Room)
			}
			awaited[current] = area.Host
			running[area.Id] = true
		}
	}
	for earlier, report := range s.first {
		if !running[earlier.area] && !report.Retired {
			// It has retired since, and may have passed an entity on.
			awaited[earlier] = report.Host
		}
	}
	return awaited, nil
}

// covers notes the exits since an area's first report, and reports whether the area remembers them all.
// An exit that was not saved by then counts too, since a failover would undo it.
func (s *search) covers(report *pb.AreaReport) bool {
	saved := s.first[runOf(report)].GetSavedExits()
	for id, number := range report.Exits {
		if number > saved {
			delete(s.unseen, id)
		}
	}
	return report.ForgottenExits <= saved
}
