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

// MarkRetired notes that an area has journaled its retirement or, with onlyIfOpening, that it will never open.
func MarkRetired(ctx context.Context, areas store.Bucket, room, area string, onlyIfOpening bool) error {
	_, err := Edit(ctx, areas, room, func(m *pb.RoomMap) bool {
		a := geo.AreaByID(m, area)
		if a == nil || a.State == pb.MapArea_RETIRED || onlyIfOpening && a.State != pb.MapArea_OPENING {
			return false
		}
		a.State = pb.MapArea_RETIRED
		a.Host = ""
		return true
	})
	return err
}

// Collect purges a retired area and takes it off the map, and the map with its last area.
// It does nothing while a committed migration names the area, whose router needs to see it retired.
func Collect(ctx context.Context, s *store.Store, area *pb.Holder) error {
	if !catalog.IsRetired(ctx, s.Areas, area) {
		return nil
	}
	records, err := s.Migrations.List(ctx, "")
	if err != nil || slices.ContainsFunc(records, func(entry store.Entry) bool { return commits(entry, area.Area) }) {
		return err
	}
	if err := s.Journal.Purge(ctx, area.Area, 0); err != nil {
		return err
	}
	entry, err := s.Areas.Get(ctx, area.Room)
	m, decodeErr := catalog.Decode[pb.RoomMap](entry)
	if err != nil || decodeErr != nil || geo.AreaByID(m, area.Area) == nil {
		return ignore(errors.Join(err, decodeErr), store.ErrNotFound)
	}
	m.Areas = slices.DeleteFunc(m.Areas, func(a *pb.MapArea) bool { return a.Id == area.Area })
	if len(m.Areas) == 0 {
		return ignore(s.Areas.Remove(ctx, area.Room, entry.Revision), store.ErrConflict)
	}
	value, err := proto.Marshal(m)
	if err == nil {
		_, err = s.Areas.Swap(ctx, area.Room, value, entry.Revision)
	}
	return ignore(err, store.ErrConflict)
}

// commits reports whether a record is of a committed migration that names an area, or may be.
func commits(entry store.Entry, area string) bool {
	m, err := migration.Decode(entry)
	names := func(s *pb.Source) bool { return s.Holder.GetArea() == area }
	return err != nil || m.Status == pb.Migration_COMMITTED && (m.Target.GetArea() == area || slices.ContainsFunc(m.Sources, names))
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
