package view

import "github.com/areamesh/areamesh/pkg/motion"

// summary is all that a viewer needs of an entity that has not changed. A room keeps its summaries in
// one slice, where they stay in the cache from one viewer to the next.
type summary struct {
	position motion.Vec
	// stamp changes with anything that a viewer must look at. No two changes in a room have the same,
	// so it also shows that the summary has passed to another entity.
	stamp uint32
	// mark is the refresh that last found the entity in its viewer's slots.
	mark uint16
	// mobile is set once its track has changed.
	mobile bool
	// solid is set if its type is.
	solid bool
}

// summaries holds those of one room. The first belongs to no entity, and never changes.
type summaries struct {
	all    []summary
	free   []uint32
	stamps uint32
}

// watch ties a slot to its entity's summary. The zero value is an empty slot's.
// A slot is settled, and costs a look nothing more, while settled equals the summary's stamp.
type watch struct {
	summary uint32
	// settled is the stamp at which nothing was left to send or to be acknowledged.
	settled uint32
}

func (g *summaries) add() uint32 {
	if n := len(g.free); n > 0 {
		index := g.free[n-1]
		g.free = g.free[:n-1]
		g.all[index] = summary{}
		return index
	}
	g.all = append(g.all, summary{})
	return uint32(len(g.all) - 1)
}

// touch makes every viewer of an entity look at it again.
func (g *summaries) touch(index uint32) {
	g.stamps = max(g.stamps+1, 1)
	g.all[index].stamp = g.stamps
}

func (g *summaries) remove(index uint32) {
	g.touch(index)
	g.free = append(g.free, index)
}
