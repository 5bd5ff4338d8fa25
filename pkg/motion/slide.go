package motion

import "math"

const (
	// wallGap is the gap that a body keeps from a block or a triangle that turns it aside. It is more
	// than rounding moves a corner, so that the seams of a wall stick out less than this.
	wallGap = 1.0 / 512
	// maxPushes is how many pushes in a row follow goes along with.
	maxPushes = 3

	// A steep face is only a step if it ends within slopeProbe above the feet.
	slopeProbe = 0.625
	// creaseProbe is how far downhill a body on a steep face looks for something to brace against.
	creaseProbe = 0.125
)

// tryAmongShapes ends a move that the land and the obstacles allow. They put the floor at the given height.
func (b *body) tryAmongShapes(to Vec, floor float64, near []*obstacle) (outcome, Vec) {
	feet, way := b.at.Y, to.Sub(b.at)
	reach := feet + StepHeight
	if !b.grounded {
		// In the air, only a slope that rises from just below can lift a body.
		reach = max(feet, floor, b.ground+min(math.Abs(way.X)+math.Abs(way.Z)+wallGap, StepHeight))
	}
	c := column{floor: floor, ceiling: reach + b.height}
	b.addShapes(&c, to, reach)
	grounded := b.grounded && c.floor >= feet-StepHeight
	if grounded || c.floor > feet {
		to.Y = c.floor
	}
	if to.Y > feet && to.Y >= b.g.Bounds.Max.Y || !fits(near, to, b.height) {
		return refused, Vec{}
	}
	if c.ceiling < to.Y+b.height {
		if b.neverSlides {
			return refused, Vec{}
		}
		push := b.pushOut(to, reach, to.Y+b.height)
		if to.Y > feet && push.Length() > way.Length()+2*wallGap {
			// The ceiling was there before the move. What is in the way is the step that leads up to it.
			push = b.pushOut(to, feet, reach)
		}
		return pushed, way.Add(push).Snap()
	}
	if c.floor > feet && b.isSlippery(to, c.slope, feet) {
		steepness := c.slope.Length()
		back := (c.floor-feet)/steepness + wallGap
		return pushed, way.Sub(c.slope.Scale(back / steepness)).Snap()
	}
	b.at = to
	b.grounded = grounded
	b.ground = c.floor
	b.slope = c.slope
	return moved, Vec{}
}

// slide follows the pushes of what is in the way of a stride, starting with the way that the first one suggests.
func (b *body) slide(wished, way Vec) outcome {
	result, next := b.tryInstead(wished, way)
	if result != pushed {
		return result
	}
	// Two shapes are in the way. The first may be the hidden end of a piece of wall, which is no longer
	// in the way once the second has pushed. So the second push is also tried alone, and the better result counts.
	goal, other := b.at.Add(wished), *b
	result = b.follow(wished, next)
	if other.follow(wished, wished.Add(next.Sub(way))) != moved {
		return result
	}
	miss := func(p Vec) float64 { return Vec{X: goal.X - p.X, Z: goal.Z - p.Z}.Length() }
	if result != moved || miss(other.at) < miss(b.at) {
		*b = other
	}
	return moved
}

func (b *body) follow(wished, way Vec) outcome {
	result := pushed
	for i := 0; i < maxPushes && result == pushed; i++ {
		result, way = b.tryInstead(wished, way)
	}
	return result
}

// tryInstead is try, for a way that must not end further from where the body wished to go than it starts.
func (b *body) tryInstead(wished, way Vec) (outcome, Vec) {
	if way.Distance(wished) > wished.Length()+2*wallGap || max(math.Abs(way.X), math.Abs(way.Z)) > gridMargin {
		return refused, Vec{}
	}
	return b.try(way)
}

// pushOut returns the level move that takes the part of a body between two heights out of the shape that it is deepest in.
func (b *body) pushOut(p Vec, low, high float64) Vec {
	part := probeAt(p, bodyRadius+wallGap, low, high)
	var deepest overlap
	for s := range b.shapesNear(p, low, high) {
		o := s.overlap(part)
		if !o.apart && (o.depth > deepest.depth || o.depth == deepest.depth && precedes(o.push, deepest.push)) {
			deepest = o
		}
	}
	return deepest.push
}

// isSlippery reports whether a body that comes from the height feet finds no footing at p, on a column's slope.
// It does find one on a steep face that is no higher than a step, and in a crease that is not steep itself.
func (b *body) isSlippery(p, slope Vec, feet float64) bool {
	if slope == (Vec{}) {
		return false
	}
	square := slope.Dot(slope)
	higher := p.Add(slope.Scale((feet + slopeProbe - p.Y) / square))
	if above := b.column(higher, feet+crouchingHeight, feet); above.floor <= feet+StepHeight || above.slope == (Vec{}) {
		return false
	}
	lower := p.Sub(slope.Scale(creaseProbe / math.Sqrt(square)))
	below := b.column(lower, p.Y+StepHeight, p.Y+crouchingHeight)
	// across is at right angles to the crease.
	var across Vec
	switch bounds := &b.g.Bounds; {
	case lower.X < bounds.Min.X || lower.X >= bounds.Max.X:
		across.X = 1
	case lower.Z < bounds.Min.Z || lower.Z >= bounds.Max.Z:
		across.Z = 1
	case below.ceiling < p.Y+crouchingHeight:
		across = b.pushOut(lower, p.Y+StepHeight, p.Y+crouchingHeight)
	case below.floor >= p.Y:
		across = slope.Sub(below.slope)
	default:
		return true
	}
	along := float64(slope.X*across.Z) - float64(slope.Z*across.X)
	return float64(along*along) >= steepSquare*across.Dot(across)
}
