package motion

import (
	"fmt"
	"sync/atomic"
)

var lastSerial atomic.Uint64

// with returns a geometry that shares all but what change sets.
func (g *Geometry) with(change func(*parts)) *Geometry {
	if g.weightless {
		return g
	}
	next := &Geometry{Bounds: g.Bounds, parts: g.parts, serial: lastSerial.Add(1)}
	change(&next.parts)
	return next
}

// WithBlocks returns the geometry with turned obstacles, in place of any that it has.
func (g *Geometry) WithBlocks(blocks []Block) (*Geometry, error) {
	var set *Solids
	if len(blocks) > 0 {
		set = NewSolids()
	}
	for i, b := range blocks {
		if !b.valid() {
			return nil, fmt.Errorf("block %d needs a size above 0 on every axis, and numbers within ±%d", i, MaxCoordinate)
		}
		set.Set(uint64(i), b)
	}
	return g.with(func(p *parts) { p.blocks = set }), nil
}

// WithLevel returns the geometry with a level's triangles, and with its terrain if it has one.
// It sees the parts that the level loads later.
func (g *Geometry) WithLevel(l *Level) *Geometry {
	return g.with(func(p *parts) {
		p.mesh = l
		if p.terrain != nil && p.terrain.patches != nil {
			p.terrain = nil
		}
		if l != nil && l.terrain != nil {
			p.terrain = newPatchedHeightmap(l.terrain, snapUp(g.Bounds.Min.Y), topOf(g.Bounds))
		}
	})
}

// WithSolids returns the geometry with a set of solids, in place of any that it has. It sees later changes of the set.
func (g *Geometry) WithSolids(s *Solids) *Geometry {
	return g.with(func(p *parts) { p.solids = s })
}

// WithoutSolids returns the geometry with only the parts that never change. Only the first call allocates.
func (g *Geometry) WithoutSolids() *Geometry {
	if g.solids == nil {
		return g
	}
	if g.withoutSolids.Load() == nil {
		g.withoutSolids.CompareAndSwap(nil, g.WithSolids(nil))
	}
	return g.withoutSolids.Load()
}

// WithoutSolid returns the geometry with all of its solids but one, for questions that this one asks about its surroundings.
func (g *Geometry) WithoutSolid(id uint64) *Geometry {
	if g.solids == nil {
		return g
	}
	return g.WithSolids(&Solids{g.solids.blockIndex, &id})
}

// HasLevel reports whether the geometry has triangles or a large terrain.
func (g *Geometry) HasLevel() bool { return g.mesh != nil }

// Loaded reports whether the level is loaded within [LoadRadius] of a point. Until it is, a step leaves a body there.
func (g *Geometry) Loaded(p Vec) bool { return g.mesh == nil || g.mesh.isLoaded(p, LoadRadius) }

// hasShapes reports whether there is more to collide with than land and upright obstacles.
func (g *Geometry) hasShapes() bool { return g.mesh != nil || g.blocks != nil || g.solids.Len() > 0 }

func (g *Geometry) raycastShapes(from, to Vec) (share float64, hit bool) {
	share, hit = g.blocks.raycast(from, to)
	if at, met := g.solids.raycast(from, to); met {
		share = min(share, at)
		hit = true
	}
	if g.mesh != nil {
		if at, met := g.mesh.raycast(from, to); met {
			share = min(share, at)
			hit = true
		}
	}
	return share, hit
}

func (g *Geometry) shapeBlocks(b Box) bool {
	for _, set := range [...]*Solids{g.blocks, g.solids} {
		for block := range set.around(b) {
			if !set.hides(block) && block.overlaps(b) {
				return true
			}
		}
	}
	if g.mesh == nil {
		return false
	}
	for _, t := range g.mesh.under(b) {
		if t == nil {
			continue
		}
		for f := range t.under(b) {
			if f.blocks(b) {
				return true
			}
		}
	}
	return false
}
