package balancing

import (
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/schemas"
)

// Shards are placed and moved as areas are. The console and the events keep the two apart.

// listShards describes the shards, in order of number.
func (s *Service) listShards() (shards []*schemas.AreaInfo) {
	room, describe := s.maps.Get(entity.ShardRoom), s.describer()
	for _, area := range room.GetAreas() {
		shards = append(shards, describe(room, area))
	}
	return shards
}

// CountShards returns how many shards the world has, and how many of those are online.
func (s *Service) CountShards() (all, online int) {
	shards := s.listShards()
	for _, shard := range shards {
		if shard.Online {
			online++
		}
	}
	return len(shards), online
}

// CountRooms leaves the shards' room out.
func (s *Service) CountRooms() int { return catalog.CountRooms(s.maps) - s.placements.countStowed() }

// subjectOf finds the area or the shard that a command is about.
func (s *Service) subjectOf(command *schemas.AreaCommand) (*pb.RoomMap, *pb.MapArea, error) {
	if command.Shard == nil {
		return catalog.FindArea(s.maps.Values(), command.Area, "")
	}
	room := s.maps.Get(entity.ShardRoom)
	if shard := geo.AreaByID(room, entity.ShardID(int(command.GetShard()))); shard != nil {
		return room, shard, nil
	}
	return nil, nil, refusal.New(refusal.NotFound, "there is no shard %d; the world has %d, counting from 0", command.GetShard(), len(room.GetAreas()))
}
