package motion

const (
	// liftHeight is more than a body's corner is buried when its middle is on a slope that it can walk on.
	liftHeight = 0.625
	// sunkDepth is how far under a floor a point still belongs to it, and not to the room below.
	sunkDepth = 0.25
	// The core is a small cube in a body, just above liftHeight, that may not pass through anything on the way out.
	coreRadius = 3.0 / 32
	// A step looks for a way out up to 4 m away, and Free up to 32 m.
	stepEscapeRings = 32
	freeEscapeRings = 256
)

// escapeStrides are shorter than the core is wide, so that it skips nothing.
var escapeStrides = [...]Vec{
	{Y: 0.125}, {X: 0.125}, {X: -0.125}, {Z: 0.125}, {Z: -0.125},
	{X: 0.09375, Z: 0.09375}, {X: -0.09375, Z: 0.09375}, {X: 0.09375, Z: -0.09375}, {X: -0.09375, Z: -0.09375},
}

// placeAmongShapes is the rest of place, where there may be blocks or triangles.
func (b *body) placeAmongShapes(p Vec, crouch bool) {
	c := b.column(p, p.Y, p.Y+standingHeight)
	if c.ceiling < p.Y+crouchingHeight {
		p = b.escape(p)
		c = b.column(p, p.Y, p.Y+standingHeight)
		b.stuck = c.ceiling < p.Y+crouchingHeight
	}
	if crouch || c.ceiling < p.Y+standingHeight {
		b.height = crouchingHeight
	}
	b.at = p
	b.grounded = p.Y == c.floor
	b.ground = c.floor
	b.slope = c.slope
}

// escape returns where a body goes that does not fit at p even crouched. If there is no way out
// of boxes, it may walk through them. Only a body that is shut in by triangles crosses a wall.
func (b *body) escape(p Vec) Vec {
	g := b.g
	if g.mesh == nil && b.clearsShapes(p, crouchingHeight) {
		q, free := g.escape(p, crouchingHeight, g.Bounds)
		if !free {
			b.obstacles = nil
		}
		if b.clearsShapes(q, crouchingHeight) {
			return q
		}
	}
	if q, found := b.wayOut(p, crouchingHeight, g.Bounds, stepEscapeRings, true); found {
		return q
	}
	trappedAt := p
	b.trappedAt = &trappedAt
	if !fits(b.obstacles.near(p), p, crouchingHeight) {
		b.obstacles = nil
	}
	if b.clearsShapes(p, crouchingHeight) {
		return p
	}
	q, _ := b.wayOut(p, crouchingHeight, g.Bounds, stepEscapeRings, false)
	return q
}

// passesThrough reports whether a block is one of those that the body found no way out of.
func (b *body) passesThrough(block *prism) bool {
	return b.trappedAt != nil && block.holds(*b.trappedAt, crouchingHeight)
}

// clearsShapes reports whether a body of that height, with its feet at p, is in no block or triangle.
func (b *body) clearsShapes(p Vec, height float64) bool {
	c := column{floor: p.Y, ceiling: p.Y + height}
	b.addShapes(&c, p, p.Y)
	return c.ceiling >= p.Y+height
}

// wayOut looks upwards and in eight level directions, in growing rings, for a place where a body fits. It returns p if there is none.
func (b *body) wayOut(p Vec, height float64, within Box, rings int, stopAtWalls bool) (Vec, bool) {
	var closed [len(escapeStrides)]bool
	for ring := range rings + 1 {
		for i, stride := range escapeStrides {
			q := p.Add(stride.Scale(float64(ring)))
			closed[i] = closed[i] || !within.Contains(q) || stopAtWalls && b.meetsWall(p, q)
			if closed[i] {
				continue
			}
			reach := q.Y + liftHeight
			c := b.column(q, reach, reach+height)
			q.Y = max(q.Y, c.floor)
			if q.Y > reach {
				closed[i] = true
			} else if c.ceiling >= q.Y+height && within.Contains(q) {
				return q, true
			}
		}
	}
	return p, false
}

// meetsWall reports whether a body's core is in a shape at q that it was not in at the start.
// On the way up, it may pass whatever any part of the body was in, so that a raised floor lifts it.
func (b *body) meetsWall(start, q Vec) bool {
	core := func(p Vec) probe { return probeAt(p, coreRadius, p.Y+liftHeight, p.Y+liftHeight+2*coreRadius) }
	before := core(start)
	if q.Y > start.Y {
		before = probeAt(start, bodyRadius, start.Y, start.Y+crouchingHeight)
	}
	for s := range b.shapesNear(q, q.Y, q.Y+crouchingHeight) {
		if !s.overlap(core(q)).apart && s.overlap(before).apart {
			return true
		}
	}
	return false
}

// freeAmongShapes is the rest of Free, where there may be blocks or triangles.
func (g *Geometry) freeAmongShapes(p Vec, within Box) Vec {
	b := g.newBody()
	c := b.column(p, p.Y, p.Y+standingHeight)
	if c.ceiling >= p.Y+standingHeight {
		return p
	}
	outOfObstacles, _ := g.escape(p, standingHeight, within)
	if g.mesh == nil && b.clearsShapes(p, standingHeight) && b.clearsShapes(outOfObstacles, standingHeight) {
		return outOfObstacles
	}
	// A point that hangs under a ceiling belongs to the room below. But what lies close above it, with only
	// the flat ground below, is more likely the level's own ground.
	isRoom := c.ceiling >= p.Y+crouchingHeight || c.ceiling > p.Y+sunkDepth && (g.terrain != nil || c.floor > g.level())
	if lower := (Vec{p.X, c.ceiling - standingHeight, p.Z}); isRoom && lower.Y >= c.floor && within.Contains(lower) {
		return lower
	}
	for _, stopAtWalls := range [...]bool{true, false} {
		if q, found := b.wayOut(p, standingHeight, within, freeEscapeRings, stopAtWalls); found {
			return q
		}
	}
	return outOfObstacles
}
