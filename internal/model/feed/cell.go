// Package feed carries entities from the areas that own them to whoever watches, by cell.
// A Publisher is an area's end and a Mirror a reader's. Neither does any I/O.
package feed

import (
	"cmp"
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// CellSize is a cell's side in metres. It is part of the public subjects.
const CellSize = 128

// Cell is a square of a room's grid.
type Cell struct{ X, Z int32 }

// Everywhere is the cell of entities that the whole room sees. No position maps to it.
var Everywhere = Cell{math.MinInt32, math.MinInt32}

// CellAt returns the cell that holds a position.
func CellAt(p motion.Vec) Cell {
	return Cell{int32(math.Floor(p.X / CellSize)), int32(math.Floor(p.Z / CellSize))}
}

// CellOf converts a message.
func CellOf(c *schemas.Cell) Cell {
	if c.GetEverywhere() {
		return Everywhere
	}
	return Cell{c.GetX(), c.GetZ()}
}

// Message converts to a message.
func (c Cell) Message() *schemas.Cell {
	if c == Everywhere {
		return &schemas.Cell{Everywhere: true}
	}
	return &schemas.Cell{X: c.X, Z: c.Z}
}

// Compare orders cells.
func (c Cell) Compare(d Cell) int { return cmp.Or(cmp.Compare(c.X, d.X), cmp.Compare(c.Z, d.Z)) }

// Span is a rectangle of cells, both corners included.
type Span struct{ Low, High Cell }

// SpanAround returns the cells within reach of a point along each axis.
func SpanAround(p motion.Vec, reach float64) Span {
	d := motion.Vec{X: reach, Z: reach}
	return Span{CellAt(p.Sub(d)), CellAt(p.Add(d))}
}

// Cells yields the span's cells.
func (s Span) Cells(yield func(Cell) bool) {
	for x := s.Low.X; x <= s.High.X; x++ {
		for z := s.Low.Z; z <= s.High.Z; z++ {
			if !yield(Cell{x, z}) {
				return
			}
		}
	}
}

// Contains reports whether the cell is in the span.
func (s Span) Contains(c Cell) bool {
	return c.X >= s.Low.X && c.X <= s.High.X && c.Z >= s.Low.Z && c.Z <= s.High.Z
}
