package navmesh

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// A character's strides depend on its speed and on the tick rate, so a walk is tried with both of these.
const (
	shortStride = 1.0 / 16
	longStride  = 1.0 / 4
	// Links are also tried with tiny strides, since baking has the time.
	tinyStride = 1.0 / 128
)

// walker tries walks with the real step, and counts the work.
type walker struct {
	g    *motion.Geometry
	work int
	// floors is memory that is used again.
	floors []motion.Floor
}

// outcome is how a walk ended.
type outcome uint8

const (
	arrived outcome = iota
	// stopped is by a wall, a ceiling or a steep slope.
	stopped
	// dropped is just past a ledge, after the fall.
	dropped
)

// standNear is floorNear for a place that is known to have a floor.
func (w *walker) standNear(at point, height float64) motion.Vec {
	place, _ := w.floorNear(at, height)
	return place
}

// floorNear returns the place at which a body stands on the floor that is near a height, or else that height.
func (w *walker) floorNear(at point, height float64) (place motion.Vec, found bool) {
	w.work += 2 * lookWork
	w.floors = w.g.Floors(at.x, at.z, w.floors[:0])
	for _, floor := range w.floors {
		if math.Abs(floor.Y-height) < floorGap {
			return at.at(floor.Y), true
		}
	}
	return at.at(height), false
}

// stride makes one short move.
func (w *walker) stride(from motion.Vec, to point) (motion.Vec, outcome) {
	w.work += strideWork
	end, ok := w.g.Stride(from, to.minus(flat(from)).at(0))
	switch {
	case !ok || flat(end) != to:
		return from, stopped
	case from.Y-end.Y > motion.StepHeight:
		return end, dropped
	}
	return end, arrived
}

// walk goes straight towards a point, in equal strides of at most a length along each axis.
func (w *walker) walk(from motion.Vec, to point, length float64) (motion.Vec, outcome) {
	way := to.minus(flat(from))
	strides := math.Ceil(max(math.Abs(way.x), math.Abs(way.z)) / length)
	at, how := from, arrived
	for i := 1.0; i <= strides && how == arrived; i++ {
		at, how = w.stride(at, flat(from).plus(way.times(i/strides).snap()))
	}
	return at, how
}

func (w *walker) walksBy(from, to motion.Vec, length float64) bool {
	end, how := w.walk(from, flat(to), length)
	return how == arrived && end == to
}

// walks reports whether a straight walk arrives without a fall, whatever its strides.
func (w *walker) walks(from, to motion.Vec) bool {
	return w.walksBy(from, to, longStride) && w.walksBy(from, to, shortStride) && w.passesSolids(from, to)
}

// passesSolids tries a short walk with a halt just before and just after each solid that it crosses.
// That is where a slow body falls into a crack that strides skip, or finds a step a little too high.
func (w *walker) passesSolids(from, to motion.Vec) bool {
	if w.g.Solids().Len() == 0 {
		return true
	}
	w.work += lookWork
	var halts []float64
	reach := motion.Spanning(from, to).Grow(motion.StepHeight + resolution)
	for _, b := range w.g.Solids().Under(reach) {
		h := newHull(b)
		if enter, exit, met := h.cut(flat(from), flat(to), -touching); met {
			halts = append(halts, enter, exit)
		}
	}
	if len(halts) == 0 {
		return true
	}
	slices.Sort(halts)
	at := from
	for _, share := range append(halts, 1) {
		next, how := w.walk(at, flat(from).plus(flat(to).minus(flat(from)).times(share).snap()), longStride)
		if how != arrived {
			return false
		}
		at = next
	}
	return at == to
}
