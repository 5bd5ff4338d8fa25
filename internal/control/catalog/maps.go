package catalog

import (
	"context"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Maps caches every room's map, by room id.
type Maps = Cache[pb.RoomMap]

// FollowMaps returns the maps once they are loaded. notify is as for Follow.
func FollowMaps(ctx context.Context, n *node.Node, notify func(room string)) (*Maps, error) {
	return Follow(ctx, n, n.Store.Areas, "", Decode[pb.RoomMap], notify)
}

// CountRooms leaves the shards' room out.
func CountRooms(maps *Maps) int {
	if maps.Get(entity.ShardRoom) != nil {
		return maps.Len() - 1
	}
	return maps.Len()
}

// FindArea resolves what an operator typed: an id, a name, or ROOM/NAME.
// Of areas with the same name, one in the preferred room wins. It finds no shard.
func FindArea(rooms []*pb.RoomMap, query, preferredRoom string) (*pb.RoomMap, *pb.MapArea, error) {
	var foundRoom *pb.RoomMap
	var found *pb.MapArea
	var choices []string
	for _, room := range rooms {
		if room.Shards != nil {
			continue
		}
		for _, area := range room.Areas {
			if area.State != pb.MapArea_ACTIVE && area.Id != query {
				continue
			}
			full := room.Room + "/" + area.Name
			if area.Id == query || full == query || area.Name == query && room.Room == preferredRoom {
				return room, area, nil
			}
			if area.Name == query {
				foundRoom, found, choices = room, area, append(choices, full)
			}
		}
	}
	switch {
	case len(choices) > 1:
		return nil, nil, refusal.New(refusal.Invalid, "%q could be any of %s", query, oneline.List(choices))
	case found == nil:
		return nil, nil, refusal.New(refusal.NotFound, "there is no area %q", query)
	}
	return foundRoom, found, nil
}

// ListMaps reads every room's map from the store.
func ListMaps(ctx context.Context, areas store.Bucket) ([]*pb.RoomMap, error) {
	entries, err := areas.List(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("the rooms' maps: %w", err)
	}
	return DecodeMaps(entries)
}

// DecodeMaps reads entries of the bucket of maps.
func DecodeMaps(entries []store.Entry) (rooms []*pb.RoomMap, err error) {
	rooms = make([]*pb.RoomMap, len(entries))
	for i, entry := range entries {
		rooms[i], err = Decode[pb.RoomMap](entry)
		if err != nil {
			return nil, fmt.Errorf("the map of room %s: %w", entry.Key, err)
		}
	}
	return rooms, nil
}

// HasEnded reports whether the map says that an area has retired, or was stowed at the end of an epoch or a later one.
// A stale read can only say no.
func HasEnded(ctx context.Context, areas store.Bucket, area *pb.Holder, epoch uint64) bool {
	entry, err := areas.Get(ctx, area.Room)
	if err != nil {
		return false
	}
	m, err := Decode[pb.RoomMap](entry)
	if err != nil {
		return false
	}
	placed := geo.AreaByID(m, area.Area)
	return placed.GetState() == pb.MapArea_RETIRED || placed.GetState() == pb.MapArea_STOWED && placed.Epoch > epoch
}
