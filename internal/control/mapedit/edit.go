// Package mapedit changes the rooms' maps in the store, and the journals that come and go with their areas.
// Package balance says what each edit does to a map, and package catalog reads the maps.
package mapedit

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Edit changes a room's map by compare-and-set. edit reports whether it changed anything,
// and may be shown its own earlier result. A room that is gone is left so.
func Edit(ctx context.Context, areas store.Bucket, room string, edit func(*pb.RoomMap) bool) (revision uint64, err error) {
	entry, err := store.Update(ctx, areas, room, func(current store.Entry) ([]byte, error) {
		m, err := catalog.Decode[pb.RoomMap](current)
		if err != nil || current.Value == nil || !edit(m) {
			return nil, err
		}
		shedSuspicions(m)
		return proto.Marshal(m)
	})
	return entry.Revision, err
}

// Try is Edit for an edit that may refuse. It writes only if the edit changed something, and the map still fits.
func Try(ctx context.Context, areas store.Bucket, room string, edit func(*pb.RoomMap) error) (revision uint64, err error) {
	var refused error = refusal.New(refusal.NotFound, "there is no room %q", room)
	revision, err = Edit(ctx, areas, room, func(m *pb.RoomMap) bool {
		before := proto.CloneOf(m)
		refused = edit(m)
		if refused == nil {
			refused = CheckGrowth(before, m)
		}
		return refused == nil && !proto.Equal(before, m)
	})
	if err != nil {
		return 0, err
	}
	return revision, refused
}
