package geo

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// fewAreas are searched faster one by one than through a tree or a hash table.
const fewAreas = 8

// Index finds the areas of one version of a map without reading all of them. It never changes, so all
// the areas of a process can share one. For a single question, AreaByID and AreaAt are cheaper.
type Index struct {
	room *pb.RoomMap
	// byID is nil if the map has few areas.
	byID       map[string]*pb.MapArea
	root       branch
	notRetired int
}

// branch is a part of a tree of boxes. It has either entries or two halves.
type branch struct {
	bounds    motion.Box
	entries   []entry
	low, high *branch
}

// entry is an area's place in the map's list, and the box around all that it covers or has lately covered.
type entry struct {
	position int
	extent   motion.Box
}

// NewIndex indexes a map, which must not change afterwards. The map may be nil.
func NewIndex(room *pb.RoomMap) *Index {
	x := &Index{room: room}
	areas := room.GetAreas()
	entries := make([]entry, len(areas))
	for i, area := range areas {
		entries[i] = entry{i, Box(area.Box)}
		if area.Was != nil {
			entries[i].extent = Union(entries[i].extent, Box(area.Was))
		}
		if area.State != pb.MapArea_RETIRED {
			x.notRetired++
		}
	}
	if len(areas) > fewAreas {
		x.byID = AreasByID(room)
	}
	if len(areas) > 0 {
		x.root = *newBranch(entries)
	}
	return x
}

// newBranch cuts the entries across the middle of the axis on which they are spread widest, until few are left.
// It does not sort them, since hosts and gateways index a map between two ticks.
func newBranch(entries []entry) *branch {
	b := &branch{bounds: entries[0].extent}
	if len(entries) <= fewAreas {
		b.entries = entries
		for _, e := range entries {
			b.bounds = Union(b.bounds, e.extent)
		}
		return b
	}
	corners := motion.Box{Min: b.bounds.Min, Max: b.bounds.Min}
	for i := range entries {
		corner := entries[i].extent.Min
		corners.Min = motion.Vec{X: min(corners.Min.X, corner.X), Y: min(corners.Min.Y, corner.Y), Z: min(corners.Min.Z, corner.Z)}
		corners.Max = motion.Vec{X: max(corners.Max.X, corner.X), Y: max(corners.Max.Y, corner.Y), Z: max(corners.Max.Z, corner.Z)}
	}
	spread := Coordinates(corners.Max.Sub(corners.Min))
	axis := slices.Index(spread[:], slices.Max(spread[:]))
	low := partition(entries, axis, Coordinates(corners.Min)[axis]+spread[axis]/2)
	if low == 0 || low == len(entries) {
		// They all start at one corner.
		low = len(entries) / 2
	}
	b.low = newBranch(entries[:low])
	b.high = newBranch(entries[low:])
	b.bounds = Union(b.low.bounds, b.high.bounds)
	return b
}

// partition moves the entries that start below a coordinate to the front, and counts them.
func partition(entries []entry, axis int, middle float64) (low int) {
	for i := range entries {
		if Coordinates(entries[i].extent.Min)[axis] < middle {
			entries[low], entries[i] = entries[i], entries[low]
			low++
		}
	}
	return low
}

// visit calls found with the position of each entry that overlaps or touches a box.
func (b *branch) visit(box motion.Box, found func(position int)) {
	if !touch(b.bounds, box) {
		return
	}
	for _, e := range b.entries {
		if touch(e.extent, box) {
			found(e.position)
		}
	}
	if b.low != nil {
		b.low.visit(box, found)
		b.high.visit(box, found)
	}
}

func touch(a, b motion.Box) bool {
	return a.Min.X <= b.Max.X && b.Min.X <= a.Max.X && a.Min.Z <= b.Max.Z && b.Min.Z <= a.Max.Z && a.Min.Y <= b.Max.Y && b.Min.Y <= a.Max.Y
}

// Union returns the smallest box around two others.
func Union(a, b motion.Box) motion.Box {
	return motion.Box{Min: motion.Spanning(a.Min, b.Min).Min, Max: motion.Spanning(a.Max, b.Max).Max}
}

// Map returns the map that was indexed.
func (x *Index) Map() *pb.RoomMap { return x.room }

// ByID returns an area of the map, or nil.
func (x *Index) ByID(id string) *pb.MapArea {
	if x.byID == nil {
		return AreaByID(x.room, id)
	}
	return x.byID[id]
}

// At returns the active area that holds a point, or nil.
func (x *Index) At(p motion.Vec) (holder *pb.MapArea) {
	x.root.visit(motion.Box{Min: p, Max: p}, func(position int) {
		if area := x.room.Areas[position]; area.State == pb.MapArea_ACTIVE && Box(area.Box).Contains(p) {
			holder = area
		}
	})
	return holder
}

// Near returns, in the map's order and in any state, the areas that overlap or touch a box.
// An area that is being reshaped counts with its old box too.
func (x *Index) Near(box motion.Box) []*pb.MapArea {
	var positions []int
	x.root.visit(box, func(position int) { positions = append(positions, position) })
	slices.Sort(positions)
	areas := make([]*pb.MapArea, len(positions))
	for i, position := range positions {
		areas[i] = x.room.Areas[position]
	}
	return areas
}

// Nearest returns the active areas that are nearest to a point, the nearest first, and at most count of them.
func (x *Index) Nearest(p motion.Vec, count int) []*pb.MapArea {
	for reach := 1.0; ; reach *= 2 {
		around := motion.Box{Min: p, Max: p}.Grow(reach)
		nearest := byDistance(x.Near(around), p)
		nearest = nearest[:min(len(nearest), count)]
		// An area in a corner of the box may be further off than one that lies outside it.
		isComplete := len(nearest) == count && Box(nearest[count-1].Box).Clamp(p).Distance(p) <= reach
		if isComplete || Union(around, x.root.bounds) == around || math.IsInf(reach, 1) {
			return nearest
		}
	}
}

// HasOthers reports whether the map has an area besides this one that has not retired.
func (x *Index) HasOthers(id string) bool {
	if own := x.ByID(id); own != nil && own.State != pb.MapArea_RETIRED {
		return x.notRetired > 1
	}
	return x.notRetired > 0
}
