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
	// and what any search spends on getting near a goal close by that is out of reach.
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

	lowSolids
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
	waypoints, ok = s.findAmongLowSolids(to)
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
		s.inFringe = map[spot]bool{}
		s.followed = map[stretch]bool{}
		s.hulls = map[int32][]hull{}
	}
	s.g = g
	s.work = 0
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
	s.markReached()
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
		limit = min(limit, s.workToGetNear())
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
	if ok || !crossed {
		return waypoints, ok && crossed
	}
	if fits && waypoints[len(waypoints)-1].Distance(goal) < 2*entranceRange && s.walks(waypoints[len(waypoints)-1], goal) {
		return append(waypoints, goal), true
	}
	return s.approach(waypoints, aim), false
}

// workToGetNear returns the limit of work for a path towards a goal that is known to be out of reach.
func (s *search) workToGetNear() int {
	const perMetre = 8
	return s.work + shortWork + perMetre*int(s.from.Distance(s.goal))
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
			limit = min(limit, s.workToGetNear())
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
