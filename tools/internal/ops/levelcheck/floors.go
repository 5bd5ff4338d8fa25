package levelcheck

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/navmesh"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	maxFloors = 12
	// overlapPixels is the side of the picture in which floors are found to cover each other.
	overlapPixels = 1000
	// These say how much of a floor may be hidden before another panel is worth its room.
	// The second is for what cannot be reached, and is larger so that roofs do not take most of the panels.
	hiddenShare            = 0.005
	hiddenUnreachableShare = 0.2
	// storey is how far below a polygon others still count as its floor: less than the room that a body needs between two.
	storey = motion.CharacterHeight * 2 / 3
)

// floor is the polygons in a band of heights, lowest first. Hardly any that can be reached is hidden by another.
type floor struct {
	polygons  []navmesh.Polygon
	low, high float64
}

func meanHeight(p navmesh.Polygon) (height float64) {
	for _, corner := range p.Corners {
		height += corner.Y / float64(len(p.Corners))
	}
	return height
}

// heightAt returns the height of a polygon's floor at a point, as its corners give it.
func (s *Survey) heightAt(p navmesh.Polygon, at motion.Vec) float64 {
	box := boxOf(p.Corners)
	// Only the bare ground comes in pieces as large as a tile, and it may have hills between their corners.
	if s.scene.Terrain != nil && max(box.Max.X-box.Min.X, box.Max.Z-box.Min.Z) >= motion.TileSize {
		ground := s.geometry.Ground(motion.Vec{X: at.X, Y: -motion.MaxCoordinate, Z: at.Z})
		corner := p.Corners[0]
		if corner.Y == s.geometry.Ground(motion.Vec{X: corner.X, Y: -motion.MaxCoordinate, Z: corner.Z}) {
			return ground
		}
	}
	origin := p.Corners[0]
	height := origin.Y
	for _, neighbour := range []motion.Vec{p.Corners[1], p.Corners[len(p.Corners)-1]} {
		side := neighbour.Sub(origin)
		if square := side.X*side.X + side.Z*side.Z; square > 0 {
			height += side.Y * ((at.X-origin.X)*side.X + (at.Z-origin.Z)*side.Z) / square
		}
	}
	return min(max(height, box.Min.Y), box.Max.Y)
}

// floors goes up through the polygons, and starts a new floor wherever they begin to hide those below.
func (s *Survey) floors() (floors []floor) {
	v := newView(s.shown(), overlapPixels)
	polygons := slices.DeleteFunc(slices.Clone(s.polygons), func(p navmesh.Polygon) bool { return areaWithin(p.Corners, v.box) == 0 })
	slices.SortStableFunc(polygons, func(a, b navmesh.Polygon) int { return cmp.Compare(meanHeight(a), meanHeight(b)) })
	starts := []int{0}
	for {
		last := starts[len(starts)-1]
		count := s.countUntilCovered(polygons[last:], v)
		if last+count == len(polygons) {
			break
		}
		starts = append(starts, last+count)
	}
	// With too many floors, neighbours share a panel.
	panels := min(len(starts), maxFloors)
	for i := range panels {
		end := len(polygons)
		if i+1 < panels {
			end = starts[(i+1)*len(starts)/panels]
		}
		floors = append(floors, s.newFloor(polygons[starts[i*len(starts)/panels]:end], v))
	}
	return floors
}

// countUntilCovered returns how many of the polygons, from the lowest, make one floor.
func (s *Survey) countUntilCovered(polygons []navmesh.Polygon, v view) int {
	type surface struct {
		height  float64
		reached bool
	}
	drawn := map[image.Point]surface{}
	// What lies level with the polygon that starts the next floor goes with it.
	below := func(next navmesh.Polygon) int {
		return slices.IndexFunc(polygons, func(p navmesh.Polygon) bool { return meanHeight(p) >= meanHeight(next)-motion.StepHeight })
	}
	// These count the pixels that are drawn over: where either surface can be reached, and where neither can.
	hidden, hiddenUnreachable := 0, 0
	var firstHiding navmesh.Polygon
	for _, p := range polygons {
		own := surface{meanHeight(p), s.reached[p.Region]}
		for pixel := range v.pixels(p.Corners) {
			under, found := drawn[pixel]
			drawn[pixel] = own
			switch {
			case !found || own.height-under.height <= storey:
			case !own.reached && !under.reached:
				hiddenUnreachable++
			case hidden == 0:
				firstHiding = p
				fallthrough
			default:
				hidden++
			}
		}
		if float64(hidden) > hiddenShare*float64(len(drawn)) {
			return below(firstHiding)
		}
		if float64(hiddenUnreachable) > hiddenUnreachableShare*float64(len(drawn)) {
			return below(p)
		}
	}
	return len(polygons)
}

func (s *Survey) newFloor(polygons []navmesh.Polygon, v view) floor {
	if len(polygons) == 0 {
		return floor{}
	}
	f := floor{polygons: polygons, low: math.Inf(1), high: math.Inf(-1)}
	add := func(height float64) {
		f.low = min(f.low, height)
		f.high = max(f.high, height)
	}
	for _, p := range polygons {
		add(s.heightAt(p, nearest(p.Corners[0], v.box)))
		for _, at := range v.pixels(p.Corners) {
			add(s.heightAt(p, at))
		}
	}
	return f
}

// floorOf returns the floor that has the polygon nearest to a point.
func (s *Survey) floorOf(at motion.Vec, floors []floor) (best int) {
	least := math.Inf(1)
	for i, f := range floors {
		for _, p := range f.polygons {
			if distance := nearest(at, boxOf(p.Corners)).Distance(at); distance < least {
				best, least = i, distance
			}
		}
	}
	return best
}
