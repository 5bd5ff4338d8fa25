package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// floodSpacing is the distance between the places that the flood visits. It is less than the
	// room that a body has to spare in a doorway of 1 m.
	floodSpacing = 1.0 / 8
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
	// isNeedless reports that the mesh has a good way from a place's source to a point of a polygon, which is that far from the place.
	isNeedless func(from *place, polygon int32, at point, beyond float64) bool
}

// place is somewhere that the flood has been.
type place struct {
	at       motion.Vec
	distance float64
	// source is the place on the mesh that the flood came from, in polygon, and previous the place before this one.
	source, previous, polygon int32
}

// meet is a stride from a place into a rectangle, or to where the flood came from elsewhere or may yet come.
type meet struct {
	from    int32
	to      motion.Vec
	polygon int32
	drops   bool
}

func (f *flood) run(tile rect, first, last int32) {
	f.tile = tile
	f.places = f.places[:0]
	f.meets = f.meets[:0]
	f.queue = f.queue[:0]
	clear(f.visited)
	for index := first; index < last; index++ {
		f.addSources(index)
	}
	for len(f.queue) > 0 && len(f.places) < maxFloodPlaces {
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

// spread tries a stride from a place to each of its neighbours.
func (f *flood) spread(index int32) {
	from := f.places[index]
	if from.distance > maxFloodDistance || !f.tile.grow(cellSize).contains(flat(from.at)) && f.isAnotherTiles(&from) {
		return
	}
	own := &f.mesh.polygons[from.polygon]
	f.near = f.mesh.tree.touching(around(flat(from.at), floodSpacing), f.near[:0])
	for _, way := range compass {
		next := flat(from.at).plus(way.times(floodSpacing))
		if own.contains(next) && math.Abs(own.height(next)-from.at.Y) < floorGap {
			continue
		}
		// On a level floor this spares most strides. A link is tried as a whole before it is kept.
		if other, known := f.visited[next.at(from.at.Y)]; known {
			f.meetPlace(index, other)
			continue
		}
		to, how := f.stride(from.at, next)
		if how == stopped {
			continue
		}
		polygon := f.holder(to)
		other, known := f.visited[to]
		switch {
		case how == dropped || polygon != none:
			f.meets = append(f.meets, meet{index, to, polygon, how == dropped})
		case known:
			f.meetPlace(index, other)
		default:
			f.visit(place{to, from.distance + next.distance(flat(from.at)), from.source, index, from.polygon})
		}
	}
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

// isAnotherTiles reports that a place beyond the tile is in the fringe of a rectangle that needs no link.
// The flood leaves the tile only to follow a narrow way to its end.
func (f *flood) isAnotherTiles(from *place) bool {
	f.near = f.mesh.tree.touching(around(flat(from.at), 1.5*cellSize), f.near[:0])
	for _, index := range f.near {
		p := &f.mesh.polygons[index]
		at := p.clamp(flat(from.at))
		if p.holds(at.at(from.at.Y)) && f.isNeedless(from, index, at, 0) {
			return true
		}
	}
	return false
}
