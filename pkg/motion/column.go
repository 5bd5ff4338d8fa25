package motion

import (
	"iter"
	"math"
)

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

// addTriangles is where a step on a level spends its time, mostly waiting for memory. So it sifts
// a batch of triangles without branching on what it reads, which lets the processor fetch them all at once.
func (c *column) addTriangles(t *Tile, p Vec, reach float64) {
	entries, bits := t.near(p)
	within := footprintOf(p)
	p.Y = 0
	var batch [32]uint32
	for len(entries) > 0 {
		count, listed := 0, 0
		for _, entry := range entries[:min(len(entries), len(batch))] {
			batch[listed%len(batch)] = entry
			listed += oneIf(entry&bits == bits)
		}
		entries = entries[min(len(entries), len(batch)):]
		for _, entry := range batch[:listed] {
			batch[count%len(batch)] = entry
			count += oneIf(within.meets(t.face(entry)))
		}
		for _, entry := range batch[:count] {
			f := t.face(entry)
			if highest := metres(f[0].y); highest < c.floor || highest == c.floor && c.slope == (Vec{}) {
				// The rest are no higher.
				return
			}
			if lowest := metres(f[2].y); lowest <= reach || lowest < c.ceiling {
				c.addTriangle(f, p, reach)
			}
		}
	}
}

// addTriangle takes a triangle whose bounding box overlaps the body's square at p, and p at height 0.
func (c *column) addTriangle(f *face, p Vec, reach float64) {
	var seen corners
	seen.set(f, p)
	top, slope := seen.top(bodyRadius)
	top = snapUp(top)
	if top < c.floor || seen.isPastAnEdge(bodyRadius) {
		return
	}
	if top > reach {
		c.ceiling = min(c.ceiling, snapDown(seen.bottom(bodyRadius)))
	} else if top > c.floor || isGentler(slope, c.slope) {
		c.floor = top
		c.slope = slope
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// footprint is the first and last multiples of quantum that are inside a body's square.
type footprint struct{ firstX, lastX, firstZ, lastZ int32 }

func footprintOf(p Vec) footprint {
	return footprint{
		int32(math.Floor((p.X-bodyRadius)/quantum)) + 1, int32(math.Ceil((p.X+bodyRadius)/quantum)) - 1,
		int32(math.Floor((p.Z-bodyRadius)/quantum)) + 1, int32(math.Ceil((p.Z+bodyRadius)/quantum)) - 1,
	}
}

// meets reports whether a triangle's bounding box overlaps the footprint: none of four differences is negative.
func (w *footprint) meets(f *face) bool {
	return (max(f[0].x, f[1].x, f[2].x)-w.firstX)|(w.lastX-min(f[0].x, f[1].x, f[2].x))|
		(max(f[0].z, f[1].z, f[2].z)-w.firstZ)|(w.lastZ-min(f[0].z, f[1].z, f[2].z)) >= 0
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
