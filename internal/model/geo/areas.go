package geo

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// NearestAreas returns a room's active areas, those nearest to a point first.
func NearestAreas(room *pb.RoomMap, p motion.Vec) []*pb.MapArea {
	areas := slices.DeleteFunc(slices.Clone(room.GetAreas()), func(a *pb.MapArea) bool { return a.State != pb.MapArea_ACTIVE })
	distance := func(a *pb.MapArea) float64 { return Box(a.Box).Clamp(p).Distance(p) }
	slices.SortStableFunc(areas, func(a, b *pb.MapArea) int { return cmp.Compare(distance(a), distance(b)) })
	return areas
}

// AreaAt returns the active area that holds a point, or nil.
func AreaAt(room *pb.RoomMap, p motion.Vec) *pb.MapArea {
	for _, area := range room.GetAreas() {
		if area.State == pb.MapArea_ACTIVE && Box(area.Box).Contains(p) {
			return area
		}
	}
	return nil
}

// AreaByID returns an area of the map, or nil.
func AreaByID(room *pb.RoomMap, id string) *pb.MapArea {
	for _, area := range room.GetAreas() {
		if area.Id == id {
			return area
		}
	}
	return nil
}
