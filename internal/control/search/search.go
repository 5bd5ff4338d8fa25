// Package search finds entities anywhere in the world, or proves that they are gone.
// docs/architecture.md gives the proof.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	// secondRoundTries allows for areas that are only just starting.
	secondRoundTries = 4
	// maxUnconfirmed bounds the areas that a question names. More than that are starting only in a failover.
	maxUnconfirmed = 1024
)

// NoLoads is the version of a host's loads in a question that does not rely on them.
const NoLoads = math.MaxUint64

// World is what a search asks, besides the vault.
type World interface {
	// Hosts lists the hosts that seem to have areas. It may be behind.
	Hosts() []string
	// Expected goes by maps that are no older than the call.
	Expected(ctx context.Context, entities []uint64) (Expectation, error)
	// Ask returns a host's report, or nil if it does not answer.
	Ask(ctx context.Context, host string, question *pb.Search) *pb.HostReport
	// Pause waits a moment before hosts are asked again.
	Pause(ctx context.Context)
}

// Expectation is what the maps say at one moment.
type Expectation struct {
	// Hosts says which areas each host must have. It leaves FirstMark out. Areas that have had a host and wait for another are under "".
	Hosts map[string]*pb.SecondRound
	// Stowed has the areas of those of the entities that are in stowed rooms.
	Stowed map[uint64]*pb.Holder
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
	// first holds the areas' reports of the first round, and firstMarks the hosts' marks.
	first      map[run]*pb.AreaReport
	firstMarks map[string]uint64
}

// Find says where entities are, and which are gone. It leaves out those of which it can say neither.
// What it returns with an error is true all the same.
func (f Finder) Find(ctx context.Context, ids []uint64) (*pb.SearchResult, error) {
	s := &search{Finder: f, unseen: map[uint64]bool{}, found: map[uint64]*pb.Holder{}, first: map[run]*pb.AreaReport{}, firstMarks: map[string]uint64{}}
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

// ask puts the question to some hosts at once, and returns their reports in the same order. One that is silent has nil.
func (s *search) ask(ctx context.Context, hosts []string, secondRounds map[string]*pb.SecondRound) []*pb.HostReport {
	ids := s.unseenIDs()
	reports := make([]*pb.HostReport, len(hosts))
	var calls task.Group
	for i, host := range hosts {
		calls.Go(ctx, func() error {
			reports[i] = s.World.Ask(ctx, host, &pb.Search{Entities: ids, SecondRound: secondRounds[host]})
			return nil
		})
	}
	_ = calls.Wait(ctx)
	for _, report := range reports {
		for _, area := range report.GetAreas() {
			for _, id := range area.Present {
				s.note(id, area.Area)
			}
		}
	}
	return reports
}

func (s *search) firstRound(ctx context.Context) error {
	hosts := s.World.Hosts()
	for i, report := range s.ask(ctx, hosts, nil) {
		if report == nil {
			continue
		}
		s.firstMarks[hosts[i]] = report.Mark
		for _, area := range report.Areas {
			s.first[runOf(area)] = area
		}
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
			// A character ends only by an erasure, which the vault notes. The rest of the proof then applies to it.
			delete(s.unseen, id)
		}
	}
	return nil
}

// secondRound needs every host to vouch whose areas can have held an entity since the first.
func (s *search) secondRound(ctx context.Context) error {
	expected, err := s.World.Expected(ctx, s.unseenIDs())
	if err != nil {
		return fmt.Errorf("reading the maps: %w", err)
	}
	for id, holder := range expected.Stowed {
		s.note(id, holder)
	}
	if len(s.unseen) == 0 {
		return nil
	}
	awaited, err := s.planSecondRound(expected.Hosts)
	if err != nil {
		return err
	}
	for try := range secondRoundTries {
		if try > 0 {
			s.World.Pause(ctx)
		}
		hosts := slices.Sorted(maps.Keys(awaited))
		for i, report := range s.ask(ctx, hosts, awaited) {
			s.noteExits(report)
			if report.GetVouches() {
				delete(awaited, hosts[i])
			}
		}
		if len(awaited) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%d hosts did not vouch for their areas", len(awaited))
}

// planSecondRound gives the question for each host.
func (s *search) planSecondRound(awaited map[string]*pb.SecondRound) (map[string]*pb.SecondRound, error) {
	if awaited[""] != nil {
		return nil, errors.New("an area has no host")
	}
	for host, mark := range s.firstMarks {
		// A host that has left the maps may have had an area that retired, and passed an entity on.
		awaited[host] = cmp.Or(awaited[host], &pb.SecondRound{LoadsVersion: NoLoads})
		awaited[host].FirstMark = mark
	}
	for _, host := range slices.Sorted(maps.Keys(awaited)) {
		if round := awaited[host]; round.FirstMark == 0 {
			return nil, fmt.Errorf("host %s did not answer the first round", host)
		} else if len(round.Unconfirmed) > maxUnconfirmed {
			return nil, fmt.Errorf("host %s has yet to start %d areas", host, len(round.Unconfirmed))
		}
	}
	return awaited, nil
}

// noteExits sees the entities that have left an area since its first report. An exit that was not saved by then
// counts too, since a failover would undo it. So does every exit of an area that had nothing to report.
func (s *search) noteExits(report *pb.HostReport) {
	for _, area := range report.GetAreas() {
		saved := s.first[runOf(area)].GetSavedExits()
		for id, number := range area.Exits {
			if number > saved {
				delete(s.unseen, id)
			}
		}
	}
}
