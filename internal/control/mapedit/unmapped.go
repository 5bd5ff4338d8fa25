package mapedit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// PurgeUnmapped purges those of the named journals that no host has run and no map names. One comes about when
// an area's first entry lands after Collect. room is any room that is open.
//
// An area is on its map before its journal is written, and never comes back once it is off. So a journal is
// of no use if the maps lack it at any moment after it was seen.
func PurgeUnmapped(ctx context.Context, s *store.Store, room string, areas []string) error {
	ends := map[string]uint64{}
	for _, area := range areas {
		end, unused, err := journal.Unused(ctx, s.Journal, area)
		if err != nil {
			return err
		} else if unused {
			ends[area] = end
		}
	}
	if len(ends) == 0 {
		return nil
	}
	rooms, err := listFreshMaps(ctx, s.Areas, room)
	if err != nil {
		return err
	}
	for _, m := range rooms {
		for _, a := range m.Areas {
			delete(ends, a.Id)
		}
	}
	for _, area := range slices.Sorted(maps.Keys(ends)) {
		if err := s.Journal.Purge(ctx, area, ends[area]+1); err != nil {
			return err
		}
	}
	return nil
}

// listFreshMaps returns maps that are no older than the call. A read may be stale, so it
// stores one room's map again unchanged, and accepts only a list that shows this write.
func listFreshMaps(ctx context.Context, areas store.Bucket, room string) ([]*pb.RoomMap, error) {
	current, err := areas.Get(ctx, room)
	if err != nil {
		return nil, err
	}
	written, err := areas.Swap(ctx, room, current.Value, current.Revision)
	if err != nil {
		return nil, err
	}
	entries, err := areas.List(ctx, "")
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Revision >= written }) {
		return nil, errors.New("the list of maps is out of date")
	}
	return catalog.DecodeMaps(entries)
}
