package navmesh

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// A link is kept if the way without it is more than twice as long, and longer by these many metres than that.
	walkSaving = 3.0
	dropSaving = 10.0
	// nookDepth is how far from the mesh a place must be to get a link of its own.
	nookDepth = 1.0
	// maxLeg bounds the way that a leg stands for, so that both its ends are within entranceRange of any place on it.
	maxLeg = 1.75
	// legSlack is how far the floor under a leg is taken to be from the heights of its ends.
	legSlack      = 1.0 / 16
	maxLinkPoints = 4096
	// sway is how far to each side of a leg the floor must go on, since no walk is quite straight.
	sway = 1.0 / 32
)

// linker picks, among the meets of a tile's flood, the few that shorten ways much, and makes links of them.
type linker struct {
	flood
	found []link
	// shortcuts has the links found so far, by the polygon that they lead from.
	shortcuts map[int32][]shortcut
	// needless has the ways that are known to need no link.
	needless map[detour]bool

	steps    []shortcut
	frontier queue
	seen     map[spot]bool
}

// detour names the way from a square metre of one polygon to another polygon.
type detour struct {
	from, to int32
	square   point
}

// shortcut is a way of some length from a point to a spot.
type shortcut struct {
	from   point
	to     spot
	length float64
}

func newLinker(m *Mesh, g *motion.Geometry) *linker {
	l := &linker{shortcuts: map[int32][]shortcut{}, needless: map[detour]bool{}, seen: map[spot]bool{}}
	l.flood = flood{walker: walker{g: g}, mesh: m, visited: map[motion.Vec]int32{}}
	l.isNeedless = func(from *place, polygon int32, at point) bool {
		return l.hasWay(from, spot{polygon, at}, from.distance, walkSaving)
	}
	return l
}

// links returns the links from a tile, whose rectangles are the mesh's polygons from first to before last.
func (l *linker) links(tile rect, first, last int32, limit int) []link {
	l.work = 0
	l.cutShort = false
	l.found = nil
	clear(l.shortcuts)
	clear(l.needless)
	// The flood leaves some work for making links of what it finds.
	l.run(tile, first, last, limit/3*2)
	// Meets are in order of distance from the mesh. Walks come before drops, which they may make needless.
	for _, drops := range [...]bool{false, true} {
		for _, m := range l.meets {
			if m.drops == drops && l.isWithin(limit) {
				l.consider(m)
			}
		}
	}
	l.addNooks(limit)
	return l.found
}

func (l *linker) consider(m meet) {
	from := &l.places[m.from]
	end, length, onward := spot{m.polygon, flat(m.to)}, from.distance+floodSpacing, int32(none)
	if m.polygon == none {
		index, known := l.visited[m.to]
		if !known {
			return
		}
		other := &l.places[index]
		end = spot{other.polygon, flat(l.places[other.source].at)}
		length += other.distance
		onward = index
	}
	saving := walkSaving
	if m.drops {
		saving = dropSaving
	}
	if l.hasWay(from, end, length, saving) {
		return
	}
	before, after := l.trail(m.from), []motion.Vec{m.to}
	slices.Reverse(before)
	if onward != none {
		after = l.trail(onward)
	}
	var made link
	if m.drops {
		made = l.dropLink(before, after)
	} else {
		made = l.walkLink(slices.Concat(before, after))
	}
	if made.points == nil {
		return
	}
	l.found = append(l.found, made)
	start := spot{from.polygon, flat(made.points[0])}
	l.shortcuts[start.polygon] = append(l.shortcuts[start.polygon], shortcut{start.at, end, length})
	if made.twoWay {
		l.shortcuts[end.polygon] = append(l.shortcuts[end.polygon], shortcut{end.at, start, length})
	}
}

// trail returns the way from a place back to its source.
func (l *linker) trail(index int32) (way []motion.Vec) {
	for ; index != none; index = l.places[index].previous {
		way = append(way, l.places[index].at)
	}
	return way
}

// hasWay reports whether a link of some length, from a place's source to a spot, would save too little.
func (l *linker) hasWay(from *place, to spot, length, saving float64) bool {
	source := flat(l.places[from.source].at)
	pair := detour{from.polygon, to.polygon, point{math.Floor(source.x), math.Floor(source.z)}}
	if from.polygon == to.polygon || l.needless[pair] {
		return true
	}
	limit := float64(2*length) + saving
	l.steps = l.steps[:0]
	l.frontier = l.frontier[:0]
	clear(l.seen)
	reach := func(next spot, walked float64) {
		if least := walked + next.at.distance(to.at); least <= limit {
			l.frontier.push(int32(len(l.steps)), least)
			l.steps = append(l.steps, shortcut{to: next, length: walked})
		}
	}
	reach(spot{from.polygon, source}, 0)
	for len(l.frontier) > 0 {
		l.work += 2
		step := l.steps[l.frontier.pop()]
		here := step.to
		if here.polygon == to.polygon {
			l.needless[pair] = true
			return true
		}
		if l.seen[spot{polygon: here.polygon}] {
			continue
		}
		l.seen[spot{polygon: here.polygon}] = true
		for _, e := range l.mesh.edgesOf(&l.mesh.polygons[here.polygon]) {
			at := crossing(e.rect, here.at, to.at)
			reach(spot{e.to, at}, step.length+here.at.distance(at))
		}
		for _, s := range l.shortcuts[here.polygon] {
			reach(s.to, step.length+here.at.distance(s.from)+s.length)
		}
	}
	return false
}

// addNooks adds links into the places that are far from any rectangle and from any link that goes both ways.
func (l *linker) addNooks(limit int) {
	var deep []int32
	for i := range l.places {
		if l.places[i].distance > nookDepth {
			deep = append(deep, int32(i))
		}
	}
	if len(deep) == 0 {
		return
	}
	slices.SortStableFunc(deep, func(a, b int32) int { return cmp.Compare(l.places[b].distance, l.places[a].distance) })
	// served has the cubes of 1 m that such links pass through, or in which a link was tried.
	served := map[motion.Vec]bool{}
	cube := func(p motion.Vec) motion.Vec {
		return motion.Vec{X: math.Floor(p.X), Y: math.Floor(p.Y), Z: math.Floor(p.Z)}
	}
	serve := func(points []motion.Vec) {
		for i, to := range points[1:] {
			for share := 0.0; share <= 1; share += floodSpacing {
				served[cube(points[i].Add(to.Sub(points[i]).Scale(share)))] = true
			}
		}
	}
	for _, made := range l.found {
		// A drop from a wall's top may lead out through a place, and is no way into it.
		if made.twoWay {
			serve(made.points)
		}
	}
	for _, index := range deep {
		at := l.places[index].at
		if served[cube(at)] || !l.isWithin(limit) {
			continue
		}
		served[cube(at)] = true
		way := l.trail(index)
		slices.Reverse(way)
		if points := l.pull(way, true); points != nil {
			l.found = append(l.found, link{points, true})
			serve(points)
		}
	}
}
