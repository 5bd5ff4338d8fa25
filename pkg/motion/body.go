package motion

import "math"

// A character's body, in metres.
const (
	CharacterRadius = 0.4
	CharacterHeight = 1.8
	CrouchHeight    = 1.2
	// StepHeight is the most that a character steps up or down without leaving the ground.
	StepHeight = 0.5
	// MaxSlope is the steepest terrain that a character walks up, as rise over run: 45°.
	MaxSlope = 1.0
)

const (
	// The body as it collides: rounded up to multiples of Unit.
	bodyRadius      = 26215 * Unit
	standingHeight  = 117965 * Unit
	crouchingHeight = 78644 * Unit
	// maxStride is the longest move along an axis between collision tests. Every hull is wider, so none is skipped.
	maxStride = 0.25
)

// body is a character during one step.
type body struct {
	g        *Geometry
	at       Vec
	height   float64
	grounded bool
	// obstacles is nil if the body is stuck inside them with no way out. It then walks through them.
	obstacles *grid

	// amongShapes is set if the geometry has blocks or triangles. Only then are the other fields kept up.
	amongShapes bool
	// neverSlides spares the work of finding a way round what stops the body.
	neverSlides bool
	// stuck is set if the body is inside triangles with no way out.
	stuck bool
	// ground and slope are the floor and the slope of the column that the body is in.
	ground float64
	slope  Vec
	// trappedAt is where the body found no way out of blocks, or nil.
	trappedAt *Vec
}

// outcome is how an attempt to move ends.
type outcome int

const (
	moved outcome = iota
	refused
	// uphill is a refusal by steep terrain. It comes with the slope.
	uphill
	// pushed is a refusal by a block or a triangle. It comes with a way that avoids it.
	pushed
)

// newBody returns a standing body that is nowhere yet.
func (g *Geometry) newBody() body {
	return body{g: g, height: standingHeight, obstacles: g.obstacles, amongShapes: g.hasShapes()}
}

// place puts the body in bounds, above the ground and out of obstacles. It crouches if asked to, or if it does not fit upright.
func (b *body) place(g *Geometry, p Vec, crouch bool) {
	p = g.Bounds.Clamp(p.Snap())
	floor := g.land(p)
	if p.Y < floor {
		p.Y = floor
	}
	b.g = g
	b.height = standingHeight
	b.obstacles = g.obstacles
	if g.hasShapes() {
		b.amongShapes = true
		b.placeAmongShapes(p, crouch)
		return
	}
	if near := g.obstacles.near(p); len(near) > 0 {
		if !fits(near, p, standingHeight) {
			var free bool
			p, free = g.escape(p, crouchingHeight, g.Bounds)
			if !free {
				b.obstacles = nil
			}
			floor = g.land(p)
			near = b.obstacles.near(p)
			crouch = crouch || !fits(near, p, standingHeight)
		}
		floor = max(floor, topBelow(near, p, p.Y))
	}
	if crouch {
		b.height = crouchingHeight
	}
	b.at = p
	b.grounded = p.Y == floor
}

// travel makes a level move in strides.
func (b *body) travel(way Vec) {
	if b.obstacles == nil && b.g.terrain == nil && !b.amongShapes {
		b.at = b.g.Bounds.Clamp(b.at.Add(way))
		return
	}
	strides := math.Ceil(max(math.Abs(way.X), math.Abs(way.Z)) / maxStride)
	var done Vec
	for i := 1.0; i <= strides; i++ {
		next := way
		if i < strides {
			next = way.Scale(i / strides).Snap()
		}
		b.stride(next.Sub(done))
		done = next
	}
}

// stride makes a short move, or else the part of it that runs along what is in the way.
func (b *body) stride(way Vec) {
	result, hint := b.try(way)
	if result == uphill {
		slope := hint
		across := way.Sub(slope.Scale(way.Dot(slope) / slope.Dot(slope))).Snap()
		result, hint = b.try(Vec{X: limit(across.X, maxStride), Z: limit(across.Z, maxStride)})
	}
	if result == pushed {
		result = b.slide(way, hint)
	}
	if result != moved {
		b.try(Vec{X: way.X})
		b.try(Vec{Z: way.Z})
	}
}

// try makes a short move as far as upright obstacles allow. It does not move if that would end on too
// steep a slope, under too low a ceiling, or in a block or a triangle.
func (b *body) try(way Vec) (outcome, Vec) {
	feet := b.at.Y
	// reach is the highest top that the body can step onto.
	reach := feet
	if b.grounded {
		reach += StepHeight
	}
	near := b.obstacles.near(b.at)
	to := sweep(near, b.at, b.g.Bounds.Clamp(b.at.Add(way)), reach, feet+b.height)
	floor := b.g.level()
	if b.g.terrain != nil {
		var slope Vec
		floor, slope = b.g.terrain.at(to)
		if floor > feet && tooSteep(slope) {
			return uphill, slope
		}
		if floor > feet+StepHeight {
			return refused, Vec{}
		}
	}
	floor = max(floor, topBelow(near, to, reach))
	if b.amongShapes {
		return b.tryAmongShapes(to, floor, near)
	}
	grounded := b.grounded && floor >= feet-StepHeight
	if grounded || floor > feet {
		to.Y = floor
	}
	if to.Y > feet && to.Y >= b.g.Bounds.Max.Y || !fits(near, to, b.height) {
		return refused, Vec{}
	}
	b.at = to
	b.grounded = grounded
	return moved, Vec{}
}

// slip slides a body down a steep slope, and reports whether it got lower. If it could not, as at the
// bottom of a gully, it stays where it is and may walk.
func (b *body) slip(rate float64) bool {
	return b.grounded && (b.amongShapes || b.g.terrain != nil) && b.slipIfSteep(rate)
}

func (b *body) slipIfSteep(rate float64) bool {
	if b.amongShapes && b.isSlippery(b.at, b.slope, b.at.Y) {
		return b.slipDown(b.slope, leastSlipDrop/rate, rate)
	}
	if b.g.terrain == nil || !b.g.terrain.steep {
		return false
	}
	height, slope := b.g.terrain.at(b.at)
	return height == b.at.Y && tooSteep(slope) && b.slipDown(slope, 0, rate)
}

func (b *body) slipDown(slope Vec, leastDrop, rate float64) bool {
	slid := *b
	slid.travel(slope.Scale(-slipSpeed / rate / slope.Length()).Snap())
	if slid.floor() >= b.at.Y-leastDrop {
		return false
	}
	*b = slid
	return true
}

// floor returns the height of whatever is under the body.
func (b *body) floor() float64 {
	if b.amongShapes {
		return b.column(b.at, b.at.Y, b.at.Y).floor
	}
	return max(b.g.land(b.at), topBelow(b.obstacles.near(b.at), b.at, b.at.Y))
}

// fall applies a tick of gravity to a vertical speed, and returns the new one.
func (b *body) fall(speed, rate float64) float64 {
	next := snap(max(speed-Gravity/rate, -maxFallSpeed))
	// The mean of the two speeds makes a jump as high at any tick rate.
	y := b.at.Y + snap((speed+next)/(2*rate))
	ceiling := topOf(b.g.Bounds)
	for _, o := range b.obstacles.near(b.at) {
		if o.covers(b.at) && o.hull.Min.Y >= b.at.Y+b.height {
			ceiling = min(ceiling, o.hull.Min.Y-b.height)
		}
	}
	if b.amongShapes {
		c := b.column(b.at, b.at.Y, max(y, b.at.Y)+b.height)
		ceiling = min(ceiling, c.ceiling-b.height)
		b.ground = c.floor
		b.slope = c.slope
	} else {
		b.ground = b.floor()
	}
	if y > ceiling {
		y = ceiling
		next = min(next, 0)
	}
	if y <= b.ground {
		y = b.ground
		next = 0
		b.grounded = true
	}
	b.at.Y = y
	return next
}

// limit is written with comparisons, which take less time than min and max of floats.
func limit(x, most float64) float64 {
	switch {
	case x > most:
		return most
	case x < -most:
		return -most
	}
	return x
}
