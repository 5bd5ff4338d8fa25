package motion

import (
	"iter"
	"math"
)

const (
	maxGridCells   = 1 << 16
	maxGridEntries = 1 << 18
	// gridMargin exceeds a stride, so that one cell lists all that a stride from it can touch.
	gridMargin = 2 * maxStride
)

// grid lists the obstacles near each square of the ground. A nil grid is empty.
type grid struct {
	extent        Box
	size          float64 // of a cell's side, in metres
	columns, rows int
	// Cell i lists entries[starts[i]:starts[i+1]].
	starts  []int32
	entries []*obstacle
}

func newGrid(boxes []Box) *grid {
	obstacles := make([]obstacle, len(boxes))
	g := &grid{extent: boxes[0], size: 2}
	for i, b := range boxes {
		obstacles[i] = newObstacle(b)
		reach := obstacles[i].hull.Grow(gridMargin)
		g.extent = Box{Spanning(g.extent.Min, reach.Min).Min, Spanning(g.extent.Max, reach.Max).Max}
	}
	for !g.layOut(obstacles) {
		g.size *= 2
	}
	// A counting sort: starts first holds where each cell ends, and is counted down as the cell is filled.
	g.starts = make([]int32, g.columns*g.rows+1)
	for i := range obstacles {
		for cell := range g.cells(obstacles[i].hull.Grow(gridMargin)) {
			g.starts[cell]++
		}
	}
	for i := 1; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	g.entries = make([]*obstacle, g.starts[len(g.starts)-1])
	for i := range obstacles {
		for cell := range g.cells(obstacles[i].hull.Grow(gridMargin)) {
			g.starts[cell]--
			g.entries[g.starts[cell]] = &obstacles[i]
		}
	}
	return g
}

// layOut counts columns and rows, and reports whether cells of this size keep the index small.
func (g *grid) layOut(obstacles []obstacle) bool {
	span := g.extent.Max.Sub(g.extent.Min)
	g.columns = int(span.X/g.size) + 1
	g.rows = int(span.Z/g.size) + 1
	var entries int64
	for i := range obstacles {
		b := obstacles[i].hull.Grow(gridMargin)
		entries += int64(g.column(b.Max.X)-g.column(b.Min.X)+1) * int64(g.row(b.Max.Z)-g.row(b.Min.Z)+1)
	}
	return int64(g.columns)*int64(g.rows) <= maxGridCells && entries <= maxGridEntries+int64(len(obstacles))
}

func (g *grid) column(x float64) int { return indexOf((x-g.extent.Min.X)/g.size, g.columns-1) }

func (g *grid) row(z float64) int { return indexOf((z-g.extent.Min.Z)/g.size, g.rows-1) }

// indexOf rounds down to 0..last. It takes any number, since conversion out of range differs by machine.
func indexOf(x float64, last int) int {
	switch {
	case x >= float64(last):
		return last
	case x > 0:
		return int(x)
	}
	return 0
}

func (g *grid) cell(i int) []*obstacle { return g.entries[g.starts[i]:g.starts[i+1]] }

func (g *grid) cells(b Box) iter.Seq[int] {
	return func(yield func(int) bool) {
		for row := g.row(b.Min.Z); row <= g.row(b.Max.Z); row++ {
			for column := g.column(b.Min.X); column <= g.column(b.Max.X); column++ {
				if !yield(row*g.columns + column) {
					return
				}
			}
		}
	}
}

// near returns at least the obstacles whose hulls are within gridMargin of p, as seen from above.
func (g *grid) near(p Vec) []*obstacle {
	if g == nil {
		return nil
	}
	return g.cell(g.row(p.Z)*g.columns + g.column(p.X))
}

// under yields at least the obstacles that a box touches, some more than once.
func (g *grid) under(b Box) iter.Seq[*obstacle] {
	return func(yield func(*obstacle) bool) {
		if g == nil {
			return
		}
		for cell := range g.cells(b) {
			for _, o := range g.cell(cell) {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// along yields at least the obstacles whose hulls a line crosses as seen from above, some more than once.
func (g *grid) along(from, to Vec) iter.Seq[*obstacle] {
	return func(yield func(*obstacle) bool) {
		if g == nil {
			return
		}
		way := to.Sub(from)
		pieces := 1 + indexOf(max(math.Abs(way.X), math.Abs(way.Z))/g.size/2, max(g.columns, g.rows))
		for i := range pieces {
			start, end := way.Scale(float64(i)/float64(pieces)), way.Scale(float64(i+1)/float64(pieces))
			for o := range g.under(Spanning(from.Add(start), from.Add(end))) {
				if !yield(o) {
					return
				}
			}
		}
	}
}
