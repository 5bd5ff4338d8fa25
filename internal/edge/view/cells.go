package view

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/feed"
)

// cellLinger keeps a cell that nobody needs, in case somebody turns back.
const cellLinger = 5 * time.Second

type watchedCell struct {
	cell feed.Cell
	// arrivedAt is the room's clock at the cell's last arrival.
	arrivedAt uint64
	// Each entity of the cell is on one of these lists, in no order.
	crowd, scenery []number
	// tree is nil until the crowd has been too large to search through.
	tree      *crowdTree
	viewers   []*Viewer
	idleSince time.Duration
	arrivals  arrivals
}

// listing says on which of a room's lists an entity is.
type listing struct {
	// home is nil while it is on none. It is at indexInHome of that cell's crowd or scenery.
	home        *watchedCell
	indexInHome int
	// listedOwner is the player on whose list it is, while it is in the crowd.
	listedOwner string
}

func (c *watchedCell) listOf(p *place) *[]number {
	if p.is(inCrowd) {
		return &c.crowd
	}
	return &c.scenery
}

// list puts an entity on the lists that it now belongs on. Players and things that move make up the crowd. What stands
// still costs no snapshots, what the whole room sees has been chosen to be seen, and a client must know a solid to predict.
func (r *Room) list(n number) {
	s, p := r.shared[n], &r.places[n]
	home := r.watched(s.copy.Cell())
	crowd := p.is(player|restless) && !p.is(everywhere) && r.motions[n].solidReach == 0
	if home == s.home && crowd == p.is(inCrowd) && s.listedOwner == s.owner {
		return
	}
	r.unlist(n)
	p.set(inCrowd, crowd)
	members := home.listOf(p)
	s.listing = listing{home: home, indexInHome: len(*members), listedOwner: s.owner}
	*members = append(*members, n)
	if crowd && s.owner != "" {
		r.owned[s.owner] = append(r.owned[s.owner], n)
	}
	r.shifts++
}

func (r *Room) unlist(n number) {
	s, p := r.shared[n], &r.places[n]
	if s.home == nil {
		return
	}
	members := s.home.listOf(p)
	last := (*members)[len(*members)-1]
	(*members)[s.indexInHome] = last
	r.shared[last].indexInHome = s.indexInHome
	*members = (*members)[:len(*members)-1]
	if p.is(inCrowd) && s.listedOwner != "" {
		removeFrom(r.owned, s.listedOwner, n)
	}
	s.home = nil
	r.shifts++
}

// removeFrom takes a number off one of a map's lists, and keeps the others in order.
func removeFrom[K comparable](lists map[K][]number, key K, n number) {
	list := lists[key]
	if len(list) == 1 {
		delete(lists, key)
		return
	}
	i := slices.Index(list, n)
	lists[key] = slices.Delete(list, i, i+1)
}

// watched returns nil for a cell that the mirror does not have either.
func (r *Room) watched(cell feed.Cell) *watchedCell {
	if r.Unlimited() || cell == feed.Everywhere {
		return &r.wholeRoom
	}
	return r.cells[cell]
}

func (r *Room) watch(cell feed.Cell, v *Viewer) *watchedCell {
	c := r.cells[cell]
	if c == nil {
		c = &r.wholeRoom
		if cell != feed.Everywhere {
			c = &watchedCell{cell: cell}
		}
		r.cells[cell] = c
		if !r.Unlimited() {
			r.feed.Subscribe(cell)
			r.Mirror.Watch(cell)
		}
	}
	c.viewers = append(c.viewers, v)
	c.idleSince = 0
	return c
}

func (c *watchedCell) unwatch(v *Viewer) {
	i := slices.Index(c.viewers, v)
	c.viewers = slices.Delete(c.viewers, i, i+1)
}

func (r *Room) dropIdleCells(now time.Duration) {
	for cell, c := range r.cells {
		switch {
		case len(c.viewers) > 0:
		case c.idleSince == 0:
			c.idleSince = now
		case now-c.idleSince > cellLinger:
			delete(r.cells, cell)
			if !r.Unlimited() {
				r.feed.Unsubscribe(cell)
				r.Mirror.Unwatch(cell)
			}
		}
	}
}

// watchSurroundings watches the cells around the player, and no others.
func (v *Viewer) watchSurroundings() {
	if v.room.Unlimited() {
		return
	}
	span := feed.SpanAround(v.center, max(v.room.leaveDistance, v.room.longestSolidReach+leaveSlack)+lookAhead)
	if span == v.span {
		return
	}
	v.cells = slices.DeleteFunc(v.cells, func(c *watchedCell) bool {
		if c.cell == feed.Everywhere || span.Contains(c.cell) {
			return false
		}
		c.unwatch(v)
		return true
	})
	for cell := range span.Cells {
		if !v.span.Contains(cell) {
			v.cells = append(v.cells, v.room.watch(cell, v))
		}
	}
	v.span = span
}
