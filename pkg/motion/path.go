package motion

import (
	"container/heap"
	"math"
	"slices"
)

const (
	// searchWork bounds the strides tried and the legs queued by one search.
	searchWork = 20_000
	// cornerClearance keeps a path off the corners that it turns at.
	cornerClearance = 1.0 / 32
	// goalBias weights the distance that is left, which saves much work and makes paths slightly longer.
	goalBias = 1.25
)

// Path returns waypoints that lead a character from one point to another around obstacles, solids and steep
// slopes, the last being to. The height of to chooses the floor: a point in the air stands for the
// surface below it, and one in the ground or in an obstacle for the surface above. If there is no way
// to that floor, or none is found with bounded work, the path ends as near as it can get, and ok is false.
func (g *Geometry) Path(from, to Vec) (waypoints []Vec, ok bool) {
	waypoints, ok, _ = g.Search(from, to)
	return waypoints, ok
}

// Search is [Geometry.Path], and also counts the work that it took, in units of about 100 ns.
// The count is the same on every machine, so a budget of work does not disturb a replay.
func (g *Geometry) Search(from, to Vec) (waypoints []Vec, ok bool, work int) {
	if !from.Valid() || !to.Valid() {
		return nil, false, 1
	}
	goal := g.Bounds.Clamp(to.Snap())
	switch {
	case g.navigator != nil:
		waypoints, ok, work = g.navigator.Navigate(g, from, goal)
	case g.obstacles != nil || g.steep() || g.hasShapes():
		goal.Y = g.floorOf(goal)
		s := search{g: g, goal: goal}
		waypoints, ok = s.find(from)
		work = s.spent()
	default:
		waypoints, ok, work = []Vec{goal}, true, 1
	}
	if !ok {
		return waypoints, false, work
	}
	outOfBounds := levelDistance(goal, to.Snap()) > 0
	// Without physics a walk keeps its height.
	outOfReach := g.weightless && !sameFloor(from, to)
	if outOfBounds || outOfReach {
		return waypoints, false, work
	}
	waypoints[len(waypoints)-1] = to
	return waypoints, true, work
}

// floorOf returns the height of the surface that a point stands for.
func (g *Geometry) floorOf(p Vec) float64 {
	p.Y = max(p.Y, g.land(p))
	for lifted := true; lifted; {
		lifted = false
		for _, o := range g.obstacles.near(p) {
			if o.holds(p, Unit) {
				p.Y = o.hull.Max.Y
				lifted = true
			}
		}
		for block := range g.blocksOver(p) {
			if block.holds(p, Unit) {
				p.Y = block.top
				lifted = true
			}
		}
	}
	return g.Ground(p)
}

func (s *search) find(from Vec) (waypoints []Vec, ok bool) {
	g, goal := s.g, s.goal
	s.renew()
	var start body
	start.place(g, from, false)
	start.at.Y = start.floor()
	start.grounded = true
	if end, _ := s.walkStraight(start, goal); s.isGoal(end.at) {
		return []Vec{goal}, true
	}
	waypoints, ok = s.run(start)
	onEasyLand := !g.steep() && start.at.Y <= g.land(start.at)
	if ok || onEasyLand && goal.Y <= g.land(goal) {
		return waypoints, ok
	}
	if onEasyLand && g.isOutOfReach(goal) {
		// All that is left to find is the wall that is nearest to the goal.
		s.sides = g.sidesOfRoof(goal)
	} else {
		// Corners do not lead round a slope, or onto a platform or off one.
		s.spacing = max(1, math.Floor(levelDistance(start.at, goal)/32))
	}
	return s.run(start)
}

func sameFloor(a, b Vec) bool { return math.Abs(a.Y-b.Y) <= StepHeight }

func (g *Geometry) steep() bool { return g.terrain != nil && g.terrain.steep }

func levelDistance(a, b Vec) float64 { return Vec{X: a.X - b.X, Z: a.Z - b.Z}.Length() }

// search is A* over straight legs, each tested by walking it only when its turn comes. Legs lead
// to the goal, to the corners of what stopped other legs and, with a spacing, to points of a lattice.
type search struct {
	g    *Geometry
	goal Vec
	// spacing is that of the lattice, or 0 for none.
	spacing float64
	// sides holds places to try along with a goal that cannot be reached.
	sides []Vec
	// work is what is left of searchWork.
	work int
	// granted is all the work that the search has been given, with what is left.
	granted int

	stops   []stop
	legs    legs
	queued  map[leg]bool
	visited map[Vec]bool
	// nearest is the stop that is nearest to the goal.
	nearest int
}

// stop is a place that the search has walked to, from the stop with the index previous.
type stop struct {
	body     body
	previous int
	walked   float64
}

// leg is a straight walk, not tried yet, from a stop to x and z. estimate is the length of the whole path by way of it.
type leg struct {
	from           int
	x, z, estimate float64
}

// renew gives the search all of searchWork again.
func (s *search) renew() {
	s.granted += searchWork - s.work
	s.work = searchWork
}

// spent returns the work so far, as [Geometry.Search] counts it.
func (s *search) spent() int {
	const setUp = 3
	if s.g.hasShapes() {
		return 2 * (setUp + s.granted - s.work)
	}
	return setUp + s.granted - s.work
}

func (s *search) run(start body) (waypoints []Vec, ok bool) {
	s.renew()
	s.legs = nil
	s.queued = map[leg]bool{}
	s.visited = map[Vec]bool{}
	s.branch(s.addStop(stop{body: start, previous: -1}), true)
	for len(s.legs) > 0 && s.work > 0 && !ok {
		l := heap.Pop(&s.legs).(leg)
		from := s.stops[l.from]
		to := Vec{l.x, from.body.at.Y, l.z}
		if s.visited[withStorey(to)] {
			continue
		}
		end, reached := s.walkStraight(from.body, to)
		next := stop{end, l.from, from.walked + levelDistance(from.body.at, end.at)}
		switch {
		case s.isGoal(end.at):
			s.addStop(next)
			ok = true
		case !reached:
			s.addStop(next)
			s.queueCorners(l.from, end)
		case !s.visited[withStorey(end.at)]:
			onLattice := s.spacing > 0 && s.lattice(l.x) == l.x && s.lattice(l.z) == l.z
			s.branch(s.addStop(next), !onLattice || levelDistance(to, s.goal) < 3*s.spacing)
		}
	}
	return s.straighten(), ok
}

func (s *search) isGoal(p Vec) bool { return levelDistance(p, s.goal) == 0 && sameFloor(p, s.goal) }

// withStorey rounds the height to whole body heights, which still tells a place on a bridge from the one under it.
func withStorey(p Vec) Vec { return Vec{p.X, math.Floor(p.Y / standingHeight), p.Z} }

// lattice rounds a coordinate to a multiple of the spacing.
func (s *search) lattice(x float64) float64 { return float64(math.Floor(x/s.spacing+0.5) * s.spacing) }

func (s *search) addStop(next stop) int {
	s.stops = append(s.stops, next)
	nearer := levelDistance(next.body.at, s.goal) < levelDistance(s.stops[s.nearest].body.at, s.goal)
	if nearer || s.isGoal(next.body.at) {
		s.nearest = len(s.stops) - 1
	}
	return len(s.stops) - 1
}

// branch queues the legs that start at a stop: to the goal, if asked, and to the neighbouring points of the lattice.
func (s *search) branch(from int, toGoal bool) {
	at := s.stops[from].body.at
	s.visited[withStorey(at)] = true
	if toGoal {
		s.queue(from, s.goal.X, s.goal.Z)
		for _, side := range s.sides {
			s.queue(from, side.X, side.Z)
		}
	}
	if s.spacing > 0 {
		for _, dx := range [...]float64{-s.spacing, 0, s.spacing} {
			for _, dz := range [...]float64{-s.spacing, 0, s.spacing} {
				s.queue(from, s.lattice(at.X)+dx, s.lattice(at.Z)+dz)
			}
		}
	}
}

// queueCorners queues legs from a stop to the corners of the obstacles that a body ran into.
func (s *search) queueCorners(from int, stopped body) {
	for _, o := range s.g.obstacles.near(stopped.at) {
		if o.hull.Grow(maxStride).Overlaps(Box{stopped.at, stopped.at.Add(Vec{Y: stopped.height})}) {
			around := o.hull.Grow(cornerClearance)
			for _, x := range [...]float64{around.Min.X, around.Max.X} {
				s.queue(from, x, around.Min.Z)
				s.queue(from, x, around.Max.Z)
			}
		}
	}
	feet := stopped.at
	for block := range s.g.blocksNear(Box{feet.Sub(Vec{X: maxStride, Z: maxStride}), feet.Add(Vec{maxStride, stopped.height, maxStride})}) {
		for _, turn := range block.Turns(make([]Vec, 0, 8)) {
			s.queue(from, turn.X, turn.Z)
		}
	}
}

func (s *search) queue(from int, x, z float64) {
	start := &s.stops[from]
	to := Vec{x, start.body.at.Y, z}
	l := leg{from, x, z, start.walked + levelDistance(start.body.at, to) + float64(goalBias*levelDistance(to, s.goal))}
	if s.g.Bounds.Contains(to) && !s.visited[withStorey(to)] && !s.queued[l] {
		s.queued[l] = true
		s.work--
		heap.Push(&s.legs, l)
	}
}

// straighten returns the way to the nearest stop, without the stops that can be walked past.
func (s *search) straighten() []Vec {
	var way []body
	for i := s.nearest; i >= 0; i = s.stops[i].previous {
		way = append(way, s.stops[i].body)
	}
	slices.Reverse(way)
	s.renew()
	var waypoints []Vec
	for last, i := 0, 1; i < len(way)-1; i++ {
		if end, reached := s.walkStraight(way[last], way[i+1].at); !reached || end.at != way[i+1].at {
			waypoints = append(waypoints, way[i].at)
			last = i
		}
	}
	return append(waypoints, way[len(way)-1].at)
}
