package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/ops/cut"
)

// buckets is one read of the state that is not part of the journals' cut.
type buckets struct{ maps, characters, migrations []store.Entry }

func read(ctx context.Context, s *store.Store, reader *cut.Reader) (snapshot, error) {
	var before, after buckets
	var histories map[string]journal.History
	list := func(into *[]store.Entry, bucket store.Bucket, filter string) func() error {
		return func() (err error) {
			*into, err = bucket.List(ctx, filter)
			return err
		}
	}
	readJournals := func() (err error) {
		if err := reader.CatchUp(ctx); err != nil {
			return err
		}
		histories, err = reader.Histories(ctx)
		return err
	}
	// What changes fastest is read closest to the cut.
	for _, step := range []func() error{
		list(&before.maps, s.Areas, ""),
		list(&before.characters, s.Players, vault.KeyPrefix+">"),
		list(&before.migrations, s.Migrations, ""),
		readJournals,
		list(&after.migrations, s.Migrations, ""),
		list(&after.characters, s.Players, vault.KeyPrefix+">"),
		list(&after.maps, s.Areas, ""),
	} {
		if err := step(); err != nil {
			return snapshot{}, fmt.Errorf("reading the world: %w", err)
		}
	}
	return assemble(before, histories, after)
}

func assemble(before buckets, histories map[string]journal.History, after buckets) (snapshot, error) {
	var s snapshot
	if err := s.setAreas(before.maps, after.maps, histories); err != nil {
		return s, err
	}
	if err := s.setShards(after.maps); err != nil {
		return s, err
	}
	if err := s.setCharacters(before.characters, after.characters); err != nil {
		return s, err
	}
	return s, s.setMigrations(slices.Concat(before.migrations, after.migrations))
}

// setAreas keeps the areas that are still in a map, and not retired, after the reading. Any other area's journal
// may have been purged halfway through the read, and would then show an earlier moment than the cut.
func (s *snapshot) setAreas(before, after []store.Entry, histories map[string]journal.History) error {
	earlier, err := unretired(before)
	if err != nil {
		return err
	}
	later, err := unretired(after)
	if err != nil {
		return err
	}
	s.areas = map[string]saved.State{}
	for id := range later {
		if history, ok := histories[id]; ok {
			s.areas[id], err = saved.Replay(history.Payloads())
			if err != nil {
				return fmt.Errorf("area %s: %w", id, err)
			}
		} else if state, known := earlier[id]; known && state != pb.MapArea_OPENING {
			s.noJournal = append(s.noJournal, id)
		}
	}
	return nil
}

func unretired(maps []store.Entry) (map[string]pb.MapArea_State, error) {
	states := map[string]pb.MapArea_State{}
	for _, entry := range maps {
		room, err := catalog.Decode[pb.RoomMap](entry)
		if err != nil {
			return nil, err
		}
		for _, a := range room.Areas {
			if a.State != pb.MapArea_RETIRED {
				states[a.Id] = a.State
			}
		}
	}
	return states, nil
}

func (s *snapshot) setShards(maps []store.Entry) error {
	i := slices.IndexFunc(maps, func(entry store.Entry) bool { return entry.Key == entity.ShardRoom })
	if i < 0 {
		return nil
	}
	room, err := catalog.Decode[pb.RoomMap](maps[i])
	s.shards = room.GetShards()
	return err
}

func (s *snapshot) setCharacters(before, after []store.Entry) error {
	revisions := map[string]uint64{}
	for _, entry := range before {
		revisions[entry.Key] = entry.Revision
	}
	s.steady = map[string]*pb.Character{}
	s.changed = map[string]*pb.Character{}
	for _, entry := range after {
		character, err := vault.Decode(entry)
		if err != nil {
			return err
		}
		if character.Erasing {
			// It may rightly be nowhere.
			continue
		}
		if player := strings.TrimPrefix(entry.Key, vault.KeyPrefix); revisions[entry.Key] == entry.Revision {
			s.steady[player] = character
		} else {
			s.changed[player] = character
		}
	}
	return nil
}

func (s *snapshot) setMigrations(bothReads []store.Entry) error {
	s.migrations = map[string]*pb.Migration{}
	for _, entry := range bothReads {
		m, err := migration.Decode(entry)
		if err != nil {
			return err
		}
		// A late holder can write an abort where a finished record was; the commit is what happened.
		if s.migrations[entry.Key].GetStatus() != pb.Migration_COMMITTED {
			s.migrations[entry.Key] = m
		}
	}
	return nil
}
