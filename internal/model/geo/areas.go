package geo

import (
	"cmp"
	"iter"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// NearestAreas yields a room's active areas, those nearest to a point first. It sorts them only for a caller
// who goes on past the area that holds the point.
func NearestAreas(room *pb.RoomMap, p motion.Vec) iter.Seq[*pb.MapArea] {
	return func(yield func(*pb.MapArea) bool) {
		holder := AreaAt(room, p)
		if holder != nil && !yield(holder) {
			return
		}
		for _, area := range byDistance(room.GetAreas(), p) {
			if area != holder && !yield(area) {
				return
			}
		}
	}
}

// closeAreas is how many areas AreasToTry takes strictly by distance.
const closeAreas = 4

// AreasToTry is NearestAreas for a caller who asks each area in turn whether it has room. A crowd fills the areas
// around its point of arrival, so a newcomer would have to ask hundreds. After the closest, this therefore yields one of
// the next 4, one of the next 8, one of the next 16 and so on, and then starts again for the rest. Callers with
// different seeds get different ones.
func AreasToTry(room *pb.RoomMap, p motion.Vec, seed uint64) iter.Seq[*pb.MapArea] {
	return func(yield func(*pb.MapArea) bool) {
		var nearest []*pb.MapArea
		for area := range NearestAreas(room, p) {
			nearest = append(nearest, area)
			if len(nearest) <= closeAreas && !yield(area) {
				return
			}
		}
		for round := range len(nearest) / 2 {
			for first := closeAreas; first < len(nearest); first *= 2 {
				band := nearest[first:min(2*first, len(nearest))]
				if round < len(band) && !yield(band[(int(seed%uint64(len(band)))+round)%len(band)]) {
					return
				}
			}
		}
	}
}

// byDistance returns the active areas of a list, those nearest to a point first.
func byDistance(areas []*pb.MapArea, p motion.Vec) []*pb.MapArea {
	type measured struct {
		position int
		distance float64
	}
	var order []measured
	for i, area := range areas {
		if area.State == pb.MapArea_ACTIVE {
			order = append(order, measured{i, Box(area.Box).Clamp(p).Distance(p)})
		}
	}
	slices.SortFunc(order, func(a, b measured) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.position, b.position))
	})
	sorted := make([]*pb.MapArea, len(order))
	for i, m := range order {
		sorted[i] = areas[m.position]
	}
	return sorted
}

// AreasByID is for a caller who looks up many areas of a map that it is changing. Others can use an Index.
func AreasByID(room *pb.RoomMap) map[string]*pb.MapArea {
	byID := make(map[string]*pb.MapArea, len(room.GetAreas()))
	for _, area := range room.GetAreas() {
		byID[area.Id] = area
	}
	return byID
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
