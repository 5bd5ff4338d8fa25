// Package navmesh bakes the walkable surface of a level, and finds paths on it.
//
// The mesh has two kinds of piece. Rectangles cover the floors wherever there is room to spare, so that
// any straight walk within them succeeds. Links are single walks through what is left (doorways, narrow
// stairs, drops off ledges), each found and tried with the real step.
//
// Baking and searching give the same bits on every processor, since recordings replay searches.
package navmesh

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/pkg/motion"
)

// Mesh is a [motion.Navigator]. It never changes, so goroutines can share it.
type Mesh struct {
	polygons []polygon
	edges    []edge
	tree     tree
	// exits lists, for each region, the others that its drops lead to.
	exits [][]int32
	// hasRough is set if any polygon is rough.
	hasRough bool
	// searches holds idle searches, for their memory.
	searches sync.Pool
}

// Load makes a mesh from the files that [Bake] returned. It is safe on any bytes.
func Load(files [][]byte) (*Mesh, error) {
	var c contents
	for i, file := range files {
		if err := c.decode(file); err != nil {
			return nil, fmt.Errorf("navigation file %d: %w", i, err)
		}
	}
	return newMesh(c.rectangles, c.links)
}

// maxContacts bounds how many polygons each may touch on average, as seen from above, and so the work of joining them.
const maxContacts = 2000

// joint is an edge with the polygon that it belongs to.
type joint struct {
	from int32
	edge
}

func newMesh(rectangles []polygon, links []link) (*Mesh, error) {
	m := &Mesh{polygons: rectangles}
	m.hasRough = slices.ContainsFunc(rectangles, func(p polygon) bool { return p.kind == rough })
	for _, l := range links {
		for i, to := range l.points[1:] {
			m.polygons = append(m.polygons, newLeg(l.points[i], to))
		}
	}
	m.tree = newTree(m.polygons)

	var joints []joint
	var near []int32
	contacts := 0
	touching := func(r rect) []int32 {
		near = m.tree.touching(r, near[:0])
		contacts += len(near)
		return near
	}
	tangled := func() bool { return contacts > maxContacts*len(m.polygons) || len(joints) > 16*len(m.polygons) }
	join := func(from, to int32, along rect, twoWay bool) {
		there, back := outwards, inwards
		if twoWay {
			there, back = bothWays, bothWays
		}
		joints = append(joints, joint{from, edge{along, to, there}}, joint{to, edge{along, from, back}})
	}
	next := int32(0)
	for ; int(next) < len(rectangles) && !tangled(); next++ {
		p := &m.polygons[next]
		for _, other := range touching(p.rect) {
			if q := &m.polygons[other]; other < next && p.borders(q) {
				join(next, other, p.within(q.rect), true)
			}
		}
	}
	for _, l := range links {
		if tangled() {
			break
		}
		for i, at := range l.points {
			spot := around(flat(at), 0)
			first, last := i == 0, i == len(l.points)-1
			if first || last {
				for _, other := range touching(spot) {
					if holds := m.polygons[other].holds(at); holds && first {
						join(other, next, spot, l.twoWay)
					} else if holds {
						join(next-1, other, spot, l.twoWay)
					}
				}
			} else {
				join(next-1, next, spot, l.twoWay)
			}
			if !last {
				next++
			}
		}
	}
	if tangled() {
		return nil, errors.New("the navigation mesh has too many floors above one another")
	}
	m.setEdges(joints)
	m.findRegions()
	return m, nil
}

func newLeg(from, to motion.Vec) polygon {
	ends := [2]point{flat(from), flat(to)}
	return polygon{kind: leg, rect: spanning(ends[0], ends[1]), ends: ends, heights: [4]float64{from.Y, to.Y}, slack: legSlack}
}

// borders reports whether two rectangles that touch share a piece of a side, on one floor.
func (p *polygon) borders(q *polygon) bool {
	shared := p.within(q.rect)
	return shared.area() == 0 && shared.min.distance(shared.max) >= cellSize && p.meets(q, shared.centre())
}

func (m *Mesh) setEdges(joints []joint) {
	slices.SortStableFunc(joints, func(a, b joint) int { return cmp.Compare(a.from, b.from) })
	m.edges = make([]edge, len(joints))
	for i, j := range joints {
		m.edges[i] = j.edge
		p := &m.polygons[j.from]
		if p.lastEdge == 0 {
			p.firstEdge = int32(i)
		}
		p.lastEdge = int32(i + 1)
	}
}

func (m *Mesh) edgesOf(p *polygon) []edge { return m.edges[p.firstEdge:p.lastEdge] }

// isTwoWay reports whether a leg can be walked in both directions.
func (m *Mesh) isTwoWay(leg *polygon) bool {
	return leg.firstEdge < leg.lastEdge && m.edges[leg.firstEdge].ways == bothWays
}

// Polygon is a convex piece of the walkable surface.
type Polygon struct {
	// Corners go round it. Their heights are close to the floor's.
	Corners []motion.Vec
	// Region is the same for polygons between which a character can walk both ways.
	Region int
	// Rough is set for ground that was too large to bake, of which only a part can be walked on. See [WalkableShare].
	Rough bool
}

// Polygons yields the walkable surface, for a picture. The ground goes on to the scene's bounds, in large pieces.
// A way through a narrow place is a thin strip, and drops are left out.
func (m *Mesh) Polygons() iter.Seq[Polygon] {
	return func(yield func(Polygon) bool) {
		for i := range m.polygons {
			p := &m.polygons[i]
			c := p.corners()
			corners := []motion.Vec{c[0].at(p.heights[0]), c[1].at(p.heights[1]), c[3].at(p.heights[3]), c[2].at(p.heights[2])}
			if p.kind == leg {
				if !m.isTwoWay(p) {
					continue
				}
				way := p.ends[1].minus(p.ends[0])
				side := point{-way.z, way.x}.times(cornerMargin / way.length()).at(0)
				from, to := p.ends[0].at(p.heights[0]), p.ends[1].at(p.heights[1])
				corners = []motion.Vec{from.Sub(side), to.Sub(side), to.Add(side), from.Add(side)}
			}
			if !yield(Polygon{corners, int(p.region), p.kind == rough}) {
				return
			}
		}
	}
}
