package motion

import (
	"cmp"
	"iter"
	"slices"
)

const (
	// solidCell is the side of the squares by which blocks are listed, in metres.
	solidCell = 8
	// maxSolidCells is the most squares that list one block. A larger block is looked at from everywhere.
	maxSolidCells = 256
)

// Solids is a changing set of blocks, each under an ID. No result depends on the order in which they
// were set. While it changes, only one goroutine may use it, or any geometry that has it.
// A nil set is empty.
type Solids struct {
	*blockIndex
	// hidden is the ID of a block that this view of the set leaves out, or nil.
	hidden *uint64
}

type blockIndex struct {
	byID    map[uint64]*prism
	cells   map[square][]*prism
	large   []*prism
	version uint64
}

// NewSolids returns an empty set.
func NewSolids() *Solids {
	return &Solids{blockIndex: &blockIndex{byID: map[uint64]*prism{}, cells: map[square][]*prism{}}}
}

// Set adds a block, or replaces the one with that ID. A block that has no volume, or a number
// beyond ±[MaxCoordinate], stops nothing and is left out.
func (s *Solids) Set(id uint64, b Block) {
	if old := s.byID[id]; old != nil && old.Block == b {
		return
	}
	s.Remove(id)
	if !b.valid() {
		return
	}
	p := newPrism(b)
	p.id = id
	s.byID[id] = &p
	s.version++
	squares := p.squares()
	if squares.count() > maxSolidCells {
		s.large = append(s.large, &p)
		return
	}
	for cell := range squares.all() {
		s.cells[cell] = append(s.cells[cell], &p)
	}
}

// Remove takes out the block with an ID, if there is one.
func (s *Solids) Remove(id uint64) {
	p := s.byID[id]
	if p == nil {
		return
	}
	delete(s.byID, id)
	s.version++
	isIt := func(other *prism) bool { return other == p }
	squares := p.squares()
	if squares.count() > maxSolidCells {
		s.large = slices.DeleteFunc(s.large, isIt)
		return
	}
	for cell := range squares.all() {
		s.cells[cell] = slices.DeleteFunc(s.cells[cell], isIt)
		if len(s.cells[cell]) == 0 {
			delete(s.cells, cell)
		}
	}
}

// Len returns how many blocks there are.
func (s *Solids) Len() int {
	if s == nil {
		return 0
	}
	return len(s.byID)
}

// Version returns a number that grows whenever the set changes.
func (s *Solids) Version() uint64 {
	if s == nil {
		return 0
	}
	return s.version
}

// Under yields, in order of ID, the blocks whose [Block.Bounds] overlap a box.
func (s *Solids) Under(b Box) iter.Seq2[uint64, Block] {
	return func(yield func(uint64, Block) bool) {
		var found []*prism
		for p := range s.around(b) {
			if !s.hides(p) && p.bounds().Overlaps(b) {
				found = append(found, p)
			}
		}
		slices.SortFunc(found, func(p, q *prism) int { return cmp.Compare(p.id, q.id) })
		for _, p := range slices.Compact(found) {
			if !yield(p.id, p.Block) {
				return
			}
		}
	}
}

func (s *Solids) hides(p *prism) bool { return s.hidden != nil && *s.hidden == p.id }

func (b *prism) squares() squares { return squaresUnder(b.bounds().Grow(touchMargin), solidCell) }

// near returns, in two lists, at least the blocks that a body at p can touch.
func (s *Solids) near(p Vec) [2][]*prism {
	if s.Len() == 0 {
		return [2][]*prism{}
	}
	return [2][]*prism{s.cells[squareAt(p, solidCell)], s.large}
}

// around yields at least the blocks that a box touches, in no fixed order and some more than once.
func (s *Solids) around(b Box) iter.Seq[*prism] {
	return func(yield func(*prism) bool) {
		if s.Len() == 0 {
			return
		}
		squares := squaresUnder(b, solidCell)
		if squares.count() > int64(len(s.byID)) {
			for _, p := range s.byID {
				if !yield(p) {
					return
				}
			}
			return
		}
		for _, p := range s.large {
			if !yield(p) {
				return
			}
		}
		for cell := range squares.all() {
			for _, p := range s.cells[cell] {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// raycast returns the share of a way at which it first meets a block.
func (s *Solids) raycast(from, to Vec) (share float64, hit bool) {
	share = 1
	if s.Len() == 0 {
		return share, false
	}
	meet := func(p *prism) {
		if at, met := p.raycast(from, to); met && !s.hides(p) {
			share = min(share, at)
			hit = true
		}
	}
	squares := squaresUnder(Spanning(from, to), solidCell)
	if squares.columns()+squares.rows() > int64(len(s.byID)) {
		for _, p := range s.byID {
			meet(p)
		}
		return share, hit
	}
	for _, p := range s.large {
		meet(p)
	}
	for cell, part := range squares.crossed(from, to.Sub(from), solidCell, stretch{0, 1}) {
		if part.start > share {
			break
		}
		for _, p := range s.cells[cell] {
			meet(p)
		}
	}
	return share, hit
}
