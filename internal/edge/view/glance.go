package view

import "github.com/areamesh/areamesh/pkg/motion"

// glance is all that a viewer needs of an entity that has no news. A room keeps its glances side by
// side, where they stay in the cache from one viewer to the next.
type glance struct {
	position motion.Vec
	// stamp changes with anything that a viewer must look at. No two changes in a room have the same,
	// so it also shows that the glance has passed to another entity.
	stamp uint32
	// mark is the refresh that last found the entity in its viewer's slots.
	mark uint16
	// mobile is set once its track has changed.
	mobile bool
}

// glances holds those of one room. The first belongs to no entity, and never changes.
type glances struct {
	all    []glance
	free   []uint32
	stamps uint32
}

// watch is a slot's view of its entity's glance. The zero value watches nothing.
type watch struct {
	glance uint32
	// settled is the stamp at which nothing was left to send or to be acknowledged.
	settled uint32
}

func (g *glances) add() uint32 {
	if n := len(g.free); n > 0 {
		index := g.free[n-1]
		g.free = g.free[:n-1]
		g.all[index] = glance{}
		return index
	}
	g.all = append(g.all, glance{})
	return uint32(len(g.all) - 1)
}

func (g *glances) touch(index uint32) {
	g.stamps = max(g.stamps+1, 1)
	g.all[index].stamp = g.stamps
}

func (g *glances) remove(index uint32) {
	g.touch(index)
	g.free = append(g.free, index)
}
