package mapedit

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// An area is in its room's map from before its journal exists until after that is purged.
// So whoever dies halfway, the map shows what is left to clear away.
// Only a first entry that lands late escapes that, and PurgeUnmapped deals with it.

// maxCollected bounds one call of Collect, so that it ends in time and shows progress.
const maxCollected = 512

// retire reports whether it changed the area.
func retire(a *pb.MapArea) bool {
	if a.State == pb.MapArea_RETIRED {
		return false
	}
	a.State = pb.MapArea_RETIRED
	a.Host = ""
	return true
}

// Abandon retires those of a room's areas that are still opening, so that they never will.
func Abandon(ctx context.Context, areas store.Bucket, room string, ids ...string) error {
	_, err := Edit(ctx, areas, room, func(m *pb.RoomMap) (changed bool) {
		byID := geo.AreasByID(m)
		for _, id := range ids {
			if a := byID[id]; a.GetState() == pb.MapArea_OPENING {
				changed = retire(a)
			}
		}
		return changed
	})
	return err
}

// Collect purges a room's retired areas and takes them off the map, and the map with its last area.
// It leaves an area while a committed migration names it, whose router needs to see it retired.
// Whatever it leaves, a later call may take.
func Collect(ctx context.Context, s *store.Store, room string) error {
	m, _, err := read(ctx, s.Areas, room)
	if err != nil {
		return ignore(err, store.ErrNotFound)
	}
	var retired []string
	for _, a := range m.Areas {
		if a.State == pb.MapArea_RETIRED {
			retired = append(retired, a.Id)
		}
	}
	if len(retired) == 0 {
		return nil
	}
	// The migrations are read after the map, so none that was committed before an area retired is missed.
	named, err := namedByCommits(ctx, s.Migrations)
	if err != nil {
		return err
	}
	retired = slices.DeleteFunc(retired, func(id string) bool { return named[id] })
	retired = retired[:min(len(retired), maxCollected)]
	if err := ForEachJournal(ctx, retired, func(id string) error { return s.Journal.Purge(ctx, id, 0) }); err != nil {
		return err
	}
	return ignore(ignore(takeOffMap(ctx, s.Areas, room, retired), store.ErrNotFound), store.ErrConflict)
}

func read(ctx context.Context, areas store.Bucket, room string) (m *pb.RoomMap, revision uint64, err error) {
	entry, err := areas.Get(ctx, room)
	if err != nil {
		return nil, 0, err
	}
	m, err = catalog.Decode[pb.RoomMap](entry)
	return m, entry.Revision, err
}

// namedByCommits returns the areas that take part in committed migrations.
func namedByCommits(ctx context.Context, migrations store.Bucket) (map[string]bool, error) {
	records, err := migrations.List(ctx, "")
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, record := range records {
		m, err := migration.Decode(record)
		if err != nil {
			return nil, err
		}
		if m.Status != pb.Migration_COMMITTED {
			continue
		}
		named[m.Target.GetArea()] = true
		for _, source := range m.Sources {
			named[source.Holder.GetArea()] = true
		}
	}
	return named, nil
}

func takeOffMap(ctx context.Context, areas store.Bucket, room string, ids []string) error {
	m, revision, err := read(ctx, areas, room)
	if err != nil {
		return err
	}
	purged := map[string]bool{}
	for _, id := range ids {
		purged[id] = true
	}
	before := len(m.Areas)
	m.Areas = slices.DeleteFunc(m.Areas, func(a *pb.MapArea) bool { return purged[a.Id] })
	switch len(m.Areas) {
	case before:
		return nil
	case 0:
		return areas.Remove(ctx, room, revision)
	}
	value, err := proto.Marshal(m)
	if err == nil {
		_, err = areas.Swap(ctx, room, value, revision)
	}
	return err
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
