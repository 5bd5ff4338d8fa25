package navmesh

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// Work is counted in units of about 100 ns.
const (
	// maxWork is the work after which a search gives up.
	maxWork = 100_000
	// shortWork is what a search among solids spends before it asks whether they shut the goal in,
	// what it spends on that, and then on getting near.
	shortWork = 3_000
	// strideWork and lookWork are what a stride and a look at the geometry cost.
	strideWork = 4
	lookWork   = 2
)

// search is the state of one search for a path.
type search struct {
	walker
	mesh *Mesh
	// solids is nil if there are none.
	solids     *motion.Solids
	from, goal motion.Vec
	limit      int
	// metLow is set when a solid that is low enough to step on was taken to be no obstacle. With avoidLow it is one.
	metLow, avoidLow bool

	exploration
	starts, goals []entrance
	// reached has the regions that the starts lead to.
	reached map[int32]bool

	// The rest is memory that is used again.
	near     []int32
	nearby   []entrance
	fewHulls []hull
	covered  [][2]float64
	parts    []rect
	chain    []*node
	bends    []bend
}

// Navigate finds a path, as [motion.Geometry.Search] describes. g must be the geometry that was baked, with any solids.
func (m *Mesh) Navigate(g *motion.Geometry, from, to motion.Vec) (waypoints []motion.Vec, ok bool, work int) {
	return m.navigate(g, from, to, maxWork)
}

// Reaches reports whether a character can walk from one point to another, however long the search takes.
func (m *Mesh) Reaches(g *motion.Geometry, from, to motion.Vec) bool {
	if !from.Valid() || !to.Valid() || flat(g.Bounds.Clamp(to)) != flat(to) {
		return false
	}
	_, ok, _ := m.navigate(g, from, to.Snap(), math.MaxInt)
	return ok
}

func (m *Mesh) navigate(g *motion.Geometry, from, to motion.Vec, limit int) (waypoints []motion.Vec, ok bool, work int) {
	s := m.newSearch(g)
	defer m.release(s)
	s.limit = limit
	s.from = g.Stand(from)
	s.work += 2 * lookWork
	waypoints, ok = s.find(to)
	if s.metLow && !s.canWalk(waypoints) {
		s.avoidLow = true
		waypoints, ok = s.find(to)
	}
	if from.Y-s.from.Y > motion.StepHeight {
		// One who is falling lands first.
		waypoints = slices.Insert(waypoints, 0, s.from)
	}
	return waypoints, ok, s.work
}

func (m *Mesh) newSearch(g *motion.Geometry) *search {
	s, _ := m.searches.Get().(*search)
	if s == nil {
		s = &search{mesh: m, reached: map[int32]bool{}}
		s.onEdge = make([]int32, len(m.edges))
		s.elsewhere = map[spot]int32{}
		s.hulls = map[int32][]hull{}
	}
	s.g = g
	s.work = 0
	s.metLow = false
	s.avoidLow = false
	if solids := g.Solids(); solids != nil && solids.Len() > 0 {
		s.solids = solids
	}
	return s
}

func (m *Mesh) release(s *search) {
	s.g = nil
	s.solids = nil
	m.searches.Put(s)
}

func (s *search) find(to motion.Vec) (waypoints []motion.Vec, ok bool) {
	goal, fits, overhead := s.floorOf(to)
	s.goal = goal
	s.starts = s.entrances(s.from, outwards, s.starts[:0])
	s.goals = s.goals[:0]
	if fits {
		s.goals = s.entrances(s.goal, inwards, s.goals)
	}
	if fits && s.isStraight() {
		return []motion.Vec{s.goal}, true
	}
	if len(s.starts) == 0 {
		return s.approach([]motion.Vec{s.from}, to), false
	}
	s.findRegions()
	s.goals = slices.DeleteFunc(s.goals, s.isOutOfReach)
	if len(s.goals) == 0 && overhead > goal.Y {
		s.goal.Y = overhead
		s.goals = slices.DeleteFunc(s.entrances(s.goal, inwards, s.goals), s.isOutOfReach)
	}
	targets, aim, limit := s.goals, s.goal, s.limit
	if len(s.goals) == 0 {
		s.goal = goal
		aim = goal
		targets = []entrance{s.nearestInReach(aim)}
		if t := targets[0]; !s.isClear(&s.mesh.polygons[t.polygon], flat(t.at), flat(t.at)) {
			limit = min(limit, s.work+shortWork)
		}
	}
	last := s.connect(targets, aim, limit)
	ok = last != none && len(s.goals) > 0
	if last == none {
		if math.IsInf(s.nearestDistance, 1) {
			return []motion.Vec{s.from}, false
		}
		last = s.put(none, s.nearest)
	}
	waypoints = s.waypoints(last, ok)
	waypoints, crossed := s.crossRough(waypoints)
	if !ok && crossed {
		waypoints = s.approach(waypoints, aim)
	}
	return waypoints, ok && crossed
}

// isStraight reports that the way to the goal needs no search.
func (s *search) isStraight() bool {
	if isDirect(s.starts) && isDirect(s.goals) {
		from, to := spot{s.starts[0].polygon, flat(s.from)}, spot{s.goals[0].polygon, flat(s.goal)}
		return s.inSight(from, to) && !s.touchesRough(s.from, s.goal)
	}
	return s.from.Distance(s.goal) < 2*entranceRange && s.walks(s.from, s.goal)
}

// connect is explore from the starts, but for giving up early on a goal that solids shut in, as behind a door.
func (s *search) connect(targets []entrance, aim motion.Vec, limit int) int32 {
	if s.solids != nil {
		last := s.explore(s.starts, targets, aim, outwards, min(limit, s.work+shortWork))
		if last != none || len(s.queue) == 0 || s.work >= limit {
			return last
		}
		if s.explore(targets, s.starts, s.from, inwards, s.work+2*shortWork) == none && len(s.queue) == 0 {
			limit = s.work + shortWork
		}
	}
	return s.explore(s.starts, targets, aim, outwards, limit)
}

// waypoints returns the path to a node, and on to the goal if it is complete.
func (s *search) waypoints(last int32, complete bool) []motion.Vec {
	bends, first := s.straighten(last)
	start := &s.starts[first.entrance]
	waypoints := make([]motion.Vec, 0, len(bends)+2)
	at := s.from
	add := func(next motion.Vec) {
		if flat(next) != flat(at) {
			waypoints = append(waypoints, next)
			at = next
		}
	}
	if start.drops {
		add(start.landing)
	}
	for _, b := range bends {
		add(s.standing(&s.mesh.polygons[b.polygon], b.at.snap()))
	}
	if complete {
		add(s.goal)
	}
	if len(waypoints) == 0 {
		waypoints = append(waypoints, s.from)
	}
	return waypoints
}

// findRegions fills s.reached.
func (s *search) findRegions() {
	clear(s.reached)
	regions := s.near[:0]
	for _, start := range s.starts {
		regions = append(regions, s.mesh.polygons[start.polygon].region)
	}
	for i := 0; i < len(regions) && s.work < s.limit; i++ {
		if !s.reached[regions[i]] {
			s.reached[regions[i]] = true
			exits := s.mesh.exits[regions[i]]
			regions = append(regions, exits...)
			s.work += 1 + len(exits)/8
		}
	}
	s.near = regions
}

func (s *search) isOutOfReach(e entrance) bool { return !s.reached[s.mesh.polygons[e.polygon].region] }

// nearestInReach returns the nearest place to a point in the regions that were reached.
func (s *search) nearestInReach(p motion.Vec) entrance {
	best := s.starts[0]
	least := best.at.Distance(p)
	limit := s.work + s.limit/4
	s.mesh.tree.nearest(1, flat(p), least, func(index int32) float64 {
		s.work++
		if s.work > limit {
			return 0
		}
		if near := &s.mesh.polygons[index]; near.kind != leg && s.reached[near.region] {
			at := near.clamp(flat(p))
			if there := at.at(s.estimate(near, at)); there.Distance(p) < least {
				best = entrance{polygon: index, at: there}
				least = there.Distance(p)
			}
		}
		return least
	})
	return best
}

// touchesRough reports whether a line may cross ground that was not baked.
func (s *search) touchesRough(from, to motion.Vec) bool {
	if !s.mesh.hasRough {
		return false
	}
	s.near = s.mesh.tree.touching(spanning(flat(from), flat(to)), s.near[:0])
	s.work += lookWork + len(s.near)/4
	return slices.ContainsFunc(s.near, func(i int32) bool { return s.mesh.polygons[i].kind == rough })
}

// crossRough replaces each line of a path that may cross rough ground by a way round what is on it.
// If one is not found, the path ends there.
func (s *search) crossRough(planned []motion.Vec) (waypoints []motion.Vec, ok bool) {
	if !s.mesh.hasRough {
		return planned, true
	}
	plain := s.g.WithNavigator(nil)
	at := s.from
	for i, next := range planned {
		last := i == len(planned)-1
		if s.touchesRough(at, next) {
			if !last && s.touchesRough(next, next) && s.touchesRough(next, planned[i+1]) {
				// A bend on rough ground may be anywhere, even on a cliff.
				continue
			}
			way, ok, work := plain.Search(at, next)
			s.work += work
			waypoints = append(waypoints, way...)
			if !ok || s.work > s.limit && !last {
				return waypoints, false
			}
		} else {
			waypoints = append(waypoints, next)
		}
		at = next
	}
	return waypoints, true
}
