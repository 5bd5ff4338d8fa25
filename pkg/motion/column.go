package motion

import "iter"

// column is what a body finds below and above it at one place. Every shape that overlaps the body's
// square there is either a floor, if its top is no higher than the body can reach, or else a ceiling.
// So a wall is a ceiling that comes down too far.
type column struct {
	// floor is the highest floor. slope is its rise per metre if it is a triangle that is too steep, and otherwise zero.
	floor float64
	slope Vec
	// ceiling is the lowest bottom of a ceiling.
	ceiling float64
}

// column looks at the land, obstacles, blocks and triangles at a place. It finds ceilings up to the height top.
func (b *body) column(p Vec, reach, top float64) column {
	c := column{floor: b.g.land(p), ceiling: top}
	reach = max(reach, c.floor)
	for _, o := range b.obstacles.near(p) {
		if o.covers(p) {
			c.addBox(o.hull.Min.Y, o.hull.Max.Y, reach)
		}
	}
	b.addShapes(&c, p, reach)
	return c
}

func (c *column) addBox(bottom, top, reach float64) {
	if top > reach {
		c.ceiling = min(c.ceiling, bottom)
	} else {
		c.floor = max(c.floor, top)
	}
}

// addShapes adds the blocks and triangles at a place. The reach must not be below the floor so far.
func (b *body) addShapes(c *column, p Vec, reach float64) {
	if b.g.blocks != nil {
		b.addBlocks(c, b.g.blocks, p, reach)
	}
	if b.g.solids != nil {
		b.addBlocks(c, b.g.solids, p, reach)
	}
	if t := b.g.mesh.tileAt(p); t != nil {
		c.addTriangles(t, p, reach)
	}
}

func (b *body) addBlocks(c *column, set *Solids, p Vec, reach float64) {
	for _, list := range set.near(p) {
		for _, block := range list {
			if block.covers(p) && !set.hides(block) && !b.passesThrough(block) {
				c.addBox(block.bottom, block.top, reach)
			}
		}
	}
}

func (c *column) addTriangles(t *Tile, p Vec, reach float64) {
	entries, bits := t.near(p)
	p.Y = 0
	for _, entry := range entries {
		if entry&bits != bits {
			continue
		}
		f := t.face(entry)
		if highest := metres(f[0].y); highest < c.floor || highest == c.floor && c.slope == (Vec{}) {
			// The rest are no higher.
			return
		}
		if lowest := metres(f[2].y); lowest > reach && lowest >= c.ceiling {
			continue
		}
		seen := f.from(p)
		if !seen.covers(bodyRadius) {
			continue
		}
		top, slope := seen.top(bodyRadius)
		top = snapUp(top)
		switch {
		case top > reach:
			c.ceiling = min(c.ceiling, snapDown(seen.bottom(bodyRadius)))
		case top > c.floor || top == c.floor && isGentler(slope, c.slope):
			c.floor = top
			c.slope = slope
		}
	}
}

func isGentler(slope, other Vec) bool {
	a, b := slope.Dot(slope), other.Dot(other)
	return a < b || a == b && precedes(slope, other)
}

// shapesNear yields at least the obstacles, blocks and triangles that a body at p can touch between two heights.
func (b *body) shapesNear(p Vec, low, high float64) iter.Seq[shape] {
	return func(yield func(shape) bool) {
		for _, o := range b.obstacles.near(p) {
			if !yield(o) {
				return
			}
		}
		for _, set := range [...]*Solids{b.g.blocks, b.g.solids} {
			for _, list := range set.near(p) {
				for _, block := range list {
					if !set.hides(block) && !b.passesThrough(block) && !yield(block) {
						return
					}
				}
			}
		}
		t := b.g.mesh.tileAt(p)
		if t == nil {
			return
		}
		entries, bits := t.near(p)
		for _, entry := range entries {
			if entry&bits != bits {
				continue
			}
			f := t.face(entry)
			if metres(f[0].y) < low || metres(f[2].y) <= high && !yield(f) {
				return
			}
		}
	}
}
