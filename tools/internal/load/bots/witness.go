package bots

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/clientcore"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// A witness judges a snapshot this many later, when all the bots have heard of its tick.
	judgeAfter = 8
	keptTicks  = 64
	nearest    = 20
	// tolerance allows for a track's drift and its rounding, in metres.
	tolerance = 0.03
	// Past smallCrowd others in sight, all but the nearest may be wrong by slowTolerance, and only so many are sure to be in view.
	smallCrowd    = worldfile.MinViewLimit
	slowTolerance = tolerance + 0.25
	// Entities enter a view up to 0.2 s late, so those at its edge may be missing.
	edgeOfView = 5
	// edgeOfCrowd is the same for the edge of a limited view, as a distance: 0.2 s of two who walk towards each other.
	edgeOfCrowd = 2
	// beyondView times the view distance is well past where an entity must have left.
	beyondView = 1.2
)

// truePlaces holds each bot's exact place at recent ticks, as the server told that bot itself.
type truePlaces struct {
	ticks [keptTicks][]truePlace
}

type truePlace struct {
	tick, entity uint64
	at           motion.Vec
}

func newTruePlaces(bots int) (t truePlaces) {
	for i := range t.ticks {
		t.ticks[i] = make([]truePlace, bots)
	}
	return t
}

func (t *truePlaces) note(tick uint64, bot int, entity uint64, at motion.Vec) {
	t.ticks[tick%keptTicks][bot] = truePlace{tick, entity, at}
}

// around appends the bots within reach of a place at a tick.
func (t *truePlaces) around(found []truePlace, tick uint64, center motion.Vec, reach float64) []truePlace {
	for _, w := range t.ticks[tick%keptTicks] {
		if d := w.at.Sub(center); w.tick == tick && (reach == 0 || d.Dot(d) <= reach*reach) {
			found = append(found, w)
		}
	}
	return found
}

// sight counts the neighbours that witnesses should have seen, and those that they saw in the right place.
type sight struct{ snapshots, all, allRight, near, nearRight int }

func (s *sight) add(more sight) {
	s.snapshots += more.snapshots
	s.all += more.all
	s.allRight += more.allRight
	s.near += more.near
	s.nearRight += more.nearRight
}

// witness compares what one bot sees of the others with the truth.
type witness struct {
	sight
	views      [judgeAfter]view
	neighbours []truePlace
}

type view struct {
	tick   uint64
	center motion.Vec
	seen   map[uint64]motion.Vec
	// movers counts the other players in view, and the things that were moving.
	movers int
}

func (w *witness) look(s clientcore.Snapshot, r *clientcore.Replica, t *truePlaces) {
	v := &w.views[w.snapshots%judgeAfter]
	w.snapshots++
	if v.seen == nil {
		v.seen = map[uint64]motion.Vec{}
	} else {
		w.judge(v, r, t)
	}
	clear(v.seen)
	v.tick = s.Tick
	v.center = s.Motion.Position
	v.movers = 0
	for id, e := range r.Entities {
		latest := r.Latest(e)
		if e.Player {
			v.seen[id] = latest.Position
		}
		if id != r.Welcome.Entity && (e.Player || latest.Velocity != motion.Vec{}) {
			v.movers++
		}
	}
}

func (w *witness) judge(v *view, r *clientcore.Replica, t *truePlaces) {
	reach := r.Scene.ViewDistance
	if reach != 0 {
		reach = max(reach-edgeOfView, reach/2)
	}
	// A bot that is still shown long after it has left the view counts as seen wrongly.
	for _, other := range t.ticks[v.tick%keptTicks] {
		if _, seen := v.seen[other.entity]; seen && reach != 0 && other.tick == v.tick && other.at.Distance(v.center) > beyondView*r.Scene.ViewDistance {
			w.all++
		}
	}
	w.neighbours = slices.DeleteFunc(t.around(w.neighbours[:0], v.tick, v.center, reach), func(n truePlace) bool { return n.entity == r.Welcome.Entity })
	distance := func(n truePlace) float64 {
		d := n.at.Sub(v.center)
		return d.Dot(d)
	}
	slices.SortFunc(w.neighbours, func(a, b truePlace) int { return cmp.Compare(distance(a), distance(b)) })
	// The crowd counts those at the edge of the view too, and whatever else moves.
	crowd := max(len(w.neighbours), v.movers)
	sure := math.Inf(1)
	if rank := worldfile.SureInView(worldfile.DefaultViewLimit); crowd >= worldfile.DefaultViewLimit && len(w.neighbours) > rank {
		sure = w.neighbours[rank].at.Distance(v.center) - edgeOfCrowd
	}
	for i, n := range w.neighbours {
		at, seen := v.seen[n.entity]
		if !seen && i >= nearest && n.at.Distance(v.center) > sure {
			continue
		}
		allowed := tolerance
		if crowd > smallCrowd && i >= nearest {
			allowed = slowTolerance
		}
		right := 0
		if seen && at.Distance(n.at) <= allowed {
			right = 1
		}
		w.all++
		w.allRight += right
		if i < nearest {
			w.near++
			w.nearRight += right
		}
	}
}
