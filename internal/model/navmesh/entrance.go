package navmesh

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// entranceRange is how far from a place that is off the mesh a polygon is looked for.
	entranceRange = 2.0
	// maxEntrances and maxEntranceTries bound the ways onto the mesh that are kept and tried.
	maxEntrances     = 3
	maxEntranceTries = 10
	// strayRange is how far a walk in each direction goes, to find the mesh from a place with no entrance near.
	strayRange = 8.0
	// floorReach is how far under a floor a point still stands for it: on a slope or on stairs,
	// a body rests on its edge, above the surface under its middle.
	floorReach = 0.6
)

// entrance is a place on the mesh, with a walk between it and one end of a path.
type entrance struct {
	polygon int32
	at      motion.Vec
	// cost is the length of the walk.
	cost float64
	// drops is set if the walk from the start goes off a ledge, and lands at landing.
	drops   bool
	landing motion.Vec
}

// isDirect reports that an end of a path is on the mesh itself.
func isDirect(entrances []entrance) bool { return len(entrances) == 1 && entrances[0].cost == 0 }

// floorOf returns the place that a goal stands for, and whether a body fits there.
// Meshes are hollow, so a point inside a hill is also in the air above the ground that lies under the level.
// overhead is then the height of the floor above, which counts if the ground cannot be reached.
func (s *search) floorOf(p motion.Vec) (goal motion.Vec, fits bool, overhead float64) {
	s.work += 3 * lookWork
	s.floors = s.g.Floors(p.X, p.Z, s.floors[:0])
	here := flat(p)
	// The surface is the highest floor that is not above the point, unless one lies between on which no body fits.
	surface := s.g.Ground(p)
	for _, floor := range s.floors {
		if floor.Y <= p.Y+floorReach && floor.Y > surface-floorGap {
			surface = floor.Y
		}
	}
	overhead = math.Inf(-1)
	above := slices.IndexFunc(s.floors, func(f motion.Floor) bool { return f.Y >= surface })
	if above < 0 {
		return here.at(surface), false, overhead
	}
	height := s.floors[above].Y
	if height == surface {
		if above+1 < len(s.floors) && p.Y > surface+floorReach && surface == s.land(here) {
			overhead = s.floors[above+1].Y
		}
		return here.at(height), true, overhead
	}
	// No body fits on the surface. The point stands for the top of what it is in, but not for a floor above the wall that it is beside.
	inside := s.g.Blocked(around(here, resolution).between(height-2*resolution, height-resolution)) &&
		s.g.Blocked(around(here, resolution).between(max(p.Y, surface)+resolution, max(p.Y, surface)+2*resolution))
	if inside || height-max(p.Y, surface) < motion.CharacterHeight {
		overhead = height
	}
	return here.at(surface), false, overhead
}

// land returns the height of the ground.
func (s *search) land(p point) float64 {
	s.work++
	return s.g.Land(p.x, p.z)
}

// estimate returns the height of a polygon's floor, to within its slack.
func (s *search) estimate(p *polygon, at point) float64 {
	if p.isLand() {
		return s.land(at)
	}
	return p.height(at)
}

// standing returns the place at which a body stands on a polygon.
func (s *search) standing(p *polygon, at point) motion.Vec {
	return s.standNear(at, s.estimate(p, at))
}

// locate returns a rectangle in which a standing body is, clear of solids, or none.
func (s *search) locate(at motion.Vec) int32 {
	s.work += lookWork
	s.near = s.mesh.tree.touching(around(flat(at), 0), s.near[:0])
	for _, index := range s.near {
		p := &s.mesh.polygons[index]
		if p.kind == rough {
			return index
		}
		if p.kind != leg && math.Abs(s.estimate(p, flat(at))-at.Y) <= p.slack+resolution && s.isClear(p, flat(at), flat(at)) {
			return index
		}
	}
	return none
}

// entrances appends ways from a start onto the mesh (outwards), or from the mesh to a goal (inwards).
func (s *search) entrances(end motion.Vec, direction ways, into []entrance) []entrance {
	if index := s.locate(end); index != none {
		return append(into, entrance{polygon: index, at: end})
	}
	for tries, e := range s.candidates(end, direction) {
		if tries == maxEntranceTries || len(into) == maxEntrances {
			break
		}
		p := &s.mesh.polygons[e.polygon]
		e.at = s.standing(p, flat(e.at))
		if s.isClear(p, flat(e.at), flat(e.at)) && s.tryEntrance(&e, end, direction) {
			into = append(into, e)
		}
	}
	if len(into) == 0 {
		return s.strayEntrances(end, direction, into)
	}
	return into
}

// candidates returns the nearest points of the rectangles around a place, and the ends of legs, nearest first.
func (s *search) candidates(end motion.Vec, direction ways) []entrance {
	s.nearby = s.nearby[:0]
	s.near = s.mesh.tree.touching(around(flat(end), entranceRange), s.near[:0])
	s.work += lookWork + len(s.near)
	for _, index := range s.near {
		p := &s.mesh.polygons[index]
		points := p.ends[:]
		if p.kind != leg {
			points = []point{p.clamp(flat(end))}
		}
		for _, at := range points {
			there := at.at(s.estimate(p, at))
			distance := at.distance(flat(end))
			// Stairs rise by no more than this. A start can also drop.
			climb := float64(1.5*distance) + motion.StepHeight + p.slack
			if distance > 0 && distance <= entranceRange && there.Y-end.Y <= climb && (direction == outwards || end.Y-there.Y <= climb) {
				s.nearby = append(s.nearby, entrance{polygon: index, at: there, cost: there.Distance(end)})
			}
		}
	}
	slices.SortStableFunc(s.nearby, func(a, b entrance) int { return cmp.Compare(a.cost, b.cost) })
	// Legs that share an end, and the rectangle that they start in, lead to each other.
	s.nearby = slices.CompactFunc(s.nearby, func(a, b entrance) bool {
		return a.at == b.at && s.mesh.polygons[a.polygon].region == s.mesh.polygons[b.polygon].region
	})
	return s.nearby
}

// tryEntrance reports whether the walk between an entrance and an end of the path succeeds, and notes its drop.
func (s *search) tryEntrance(e *entrance, end motion.Vec, direction ways) bool {
	if direction == inwards {
		return s.walks(e.at, end)
	}
	at, how := s.walk(end, flat(e.at), shortStride)
	if how == dropped {
		e.drops = true
		e.landing = at
		fast, _ := s.walk(end, flat(at), longStride)
		return fast == at && s.walks(at, e.at)
	}
	return how == arrived && at == e.at && s.walksBy(end, e.at, longStride) && s.passesSolids(end, e.at)
}

// strayEntrances walks away from a place in all directions, as from the top of a solid, until it is on the mesh.
func (s *search) strayEntrances(end motion.Vec, direction ways, into []entrance) []entrance {
	for _, way := range compass {
		at, how := end, arrived
		for distance := cellSize; distance <= strayRange && how == arrived; distance += cellSize {
			at, how = s.walk(at, flat(end).plus(way.times(distance)), longStride)
			if how == stopped || how == dropped && direction == inwards {
				break
			}
			if how == dropped {
				// What was dropped from is in the way behind, so the mesh is further on.
				at, how = s.walk(at, flat(end).plus(way.times(distance+cellSize)), longStride)
				distance += cellSize
			}
			if e := (entrance{polygon: s.locate(at), at: at, cost: at.Distance(end)}); e.polygon != none {
				if s.tryEntrance(&e, end, direction) {
					into = append(into, e)
				}
				break
			}
		}
	}
	return into
}

// approach adds to a path that cannot reach a point the last bit of the way towards it, as up to a wall.
func (s *search) approach(waypoints []motion.Vec, to motion.Vec) []motion.Vec {
	from := waypoints[len(waypoints)-1]
	distance := flat(from).distance(flat(to))
	if distance == 0 {
		return waypoints
	}
	end, how := s.walk(from, flat(from).towards(flat(to), min(entranceRange/distance, 1)).snap(), shortStride)
	if how == dropped || end.Distance(to) >= from.Distance(to) {
		return waypoints
	}
	return append(waypoints, end)
}
