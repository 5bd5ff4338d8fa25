package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// floodSpacing is the distance between the places that the flood visits. It is less than the
	// room that a body has to spare in a doorway of 1 m.
	floodSpacing = 1.0 / 8
	// fineSpacing is that in and around a narrower gap, as in a turned wall. The flood goes maxFineSteps from such a gap.
	fineSpacing  = 1.0 / 32
	maxFineSteps = 12
	// maxFloodDistance bounds how far the flood goes from the mesh, and maxFloodPlaces what it visits from one tile.
	maxFloodDistance = 100
	maxFloodPlaces   = 400_000
)

// flood walks outwards from the sides of a tile's rectangles, over the floor that no rectangle covers:
// mostly a thin fringe along walls and ledges. Where it meets other rectangles, or itself, there may be a link.
type flood struct {
	walker
	mesh *Mesh
	tile rect

	places  []place
	visited map[motion.Vec]int32
	queue   queue
	meets   []meet
	near    []int32
	// cutShort is set once the tile has run out of its share of work.
	cutShort bool
	// isNeedless reports that the mesh has a good way from a place's source to a point of a polygon.
	isNeedless func(from *place, polygon int32, at point) bool
}

// place is somewhere that the flood has been.
type place struct {
	at       motion.Vec
	distance float64
	// source is the place on the mesh that the flood came from, in polygon, and previous the place before this one.
	source, previous, polygon int32
	// fineSteps is how many steps of fineSpacing the flood may still take from here.
	fineSteps int8
}

// meet is a stride from a place into a rectangle, or to where the flood came from elsewhere or may yet come.
type meet struct {
	from    int32
	to      motion.Vec
	polygon int32
	drops   bool
}

func (f *flood) run(tile rect, first, last int32, limit int) {
	f.tile = tile
	f.places = f.places[:0]
	f.meets = f.meets[:0]
	f.queue = f.queue[:0]
	clear(f.visited)
	for index := first; index < last && f.isWithin(limit); index++ {
		f.addSources(index)
	}
	for len(f.queue) > 0 && len(f.places) < maxFloodPlaces && f.isWithin(limit) {
		f.work += lookWork
		f.spread(f.queue.pop())
	}
}

// addSources starts the flood along those sides of a rectangle that have no rectangle beside them.
func (f *flood) addSources(index int32) {
	p := &f.mesh.polygons[index]
	c := p.corners()
	for _, side := range [...]rect{{c[0], c[1]}, {c[0], c[2]}, {c[1], c[3]}, {c[2], c[3]}} {
		length := side.min.distance(side.max)
		way := side.max.minus(side.min)
		step := point{way.x / length, way.z / length}.times(cellSize)
		for at := side.min; at != side.max; at = at.plus(step) {
			piece := rect{at, at.plus(step)}
			if f.isJoined(p, piece.centre()) {
				continue
			}
			first, last := f.standNear(piece.min, p.height(piece.min)), f.standNear(piece.max, p.height(piece.max))
			for share := 0.0; share <= 1; share += floodSpacing / cellSize {
				stand := piece.min.towards(piece.max, share).at(first.Y)
				if first.Y != last.Y {
					stand = f.standNear(flat(stand), mix(first.Y, last.Y, share))
				}
				if _, known := f.visited[stand]; !known {
					f.visit(place{at: stand, source: int32(len(f.places)), previous: none, polygon: index})
				}
			}
		}
	}
}

func (f *flood) isJoined(p *polygon, at point) bool {
	for _, e := range f.mesh.edgesOf(p) {
		if e.contains(at) {
			return true
		}
	}
	return false
}

func (f *flood) visit(p place) {
	index := int32(len(f.places))
	f.places = append(f.places, p)
	f.visited[p.at] = index
	f.queue.push(index, p.distance)
}

// spread tries a stride from a place to each of its four neighbours. A diagonal one could cut a corner.
func (f *flood) spread(index int32) {
	from := f.places[index]
	if from.distance > maxFloodDistance || !f.tile.grow(cellSize).contains(flat(from.at)) && f.isAnotherTiles(&from) {
		return
	}
	f.near = f.mesh.tree.touching(around(flat(from.at), floodSpacing), f.near[:0])
	fineSteps := from.fineSteps
	if onLattice := flat(from.at).times(1 / floodSpacing); onLattice == (point{math.Floor(onLattice.x), math.Floor(onLattice.z)}) {
		var corner point
		for _, way := range compass[:4] {
			if f.step(index, way.times(floodSpacing), 0) != stopped {
				continue
			}
			corner = corner.plus(way)
			if f.hasSlit(from.at, way) {
				fineSteps = maxFineSteps
			}
		}
		if corner.x != 0 && corner.z != 0 && f.hasDiagonalSlit(from.at, corner) {
			fineSteps = maxFineSteps
		}
	}
	if fineSteps == 0 {
		return
	}
	if f.isTight(from.at) {
		fineSteps = maxFineSteps
	}
	for _, way := range compass[:4] {
		f.step(index, way.times(fineSpacing), fineSteps-1)
	}
}

// step goes from a place to a neighbour.
func (f *flood) step(index int32, way point, fineSteps int8) outcome {
	from := &f.places[index]
	next := flat(from.at).plus(way)
	if f.mesh.polygons[from.polygon].holds(next.at(from.at.Y)) {
		return arrived
	}
	// On a level floor this spares most strides. A link is tried as a whole before it is kept.
	if other, known := f.visited[next.at(from.at.Y)]; known {
		f.meetPlace(index, other)
		return arrived
	}
	to, how := f.stride(from.at, next)
	if how == stopped {
		return how
	}
	polygon := f.holder(to)
	other, known := f.visited[to]
	switch {
	case how == dropped || polygon != none:
		f.meets = append(f.meets, meet{index, to, polygon, how == dropped})
	case known:
		f.meetPlace(index, other)
	default:
		f.visit(place{to, from.distance + way.length(), from.source, index, from.polygon, fineSteps})
	}
	return how
}

// hasSlit reports that what stopped a stride has a gap nearby that the flood's spacing could miss.
func (f *flood) hasSlit(from motion.Vec, way point) bool {
	ahead := flat(from).plus(way.times(longStride))
	for aside := fineSpacing; aside < floodSpacing; aside += fineSpacing {
		if at, how := f.stride(from, ahead.plus(point{way.z, way.x}.times(aside))); how == arrived && f.isTight(at) {
			return true
		}
	}
	return false
}

// hasDiagonalSlit reports that there is room behind a corner in which a body is stopped along both axes.
func (f *flood) hasDiagonalSlit(from motion.Vec, corner point) bool {
	ahead := flat(from).plus(corner.times(1.5 * floodSpacing))
	for aside := -2 * fineSpacing; aside <= 2*fineSpacing; aside += fineSpacing {
		if _, how := f.stride(from, ahead.plus(point{corner.x, -corner.z}.times(aside))); how == arrived {
			return true
		}
	}
	return false
}

// isTight reports that a body is stopped on two opposite sides.
func (f *flood) isTight(at motion.Vec) bool {
	stops := func(way point) bool {
		_, how := f.stride(at, flat(at).plus(way.times(floodSpacing)))
		return how == stopped
	}
	return stops(compass[0]) && stops(compass[1]) || stops(compass[2]) && stops(compass[3])
}

func (f *flood) meetPlace(from, to int32) {
	if f.places[from].polygon != f.places[to].polygon {
		f.meets = append(f.meets, meet{from: from, to: f.places[to].at, polygon: none})
	}
}

// holder returns the rectangle among f.near that holds a place, or none.
func (f *flood) holder(at motion.Vec) int32 {
	for _, index := range f.near {
		if f.mesh.polygons[index].holds(at) {
			return index
		}
	}
	return none
}

// isAnotherTiles reports that a place beyond the tile is in the fringe of another tile's rectangle that needs no link.
// The flood leaves the tile only to follow a narrow way to its end.
func (f *flood) isAnotherTiles(from *place) bool {
	f.near = f.mesh.tree.touching(around(flat(from.at), 1.5*cellSize), f.near[:0])
	for _, index := range f.near {
		p := &f.mesh.polygons[index]
		at := p.clamp(flat(from.at))
		if !f.tile.contains(p.centre()) && p.holds(at.at(from.at.Y)) && f.isNeedless(from, index, at) {
			return true
		}
	}
	return false
}
