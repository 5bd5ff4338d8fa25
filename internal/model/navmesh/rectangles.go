package navmesh

import (
	"math"
	"slices"
)

// rectangles returns the rectangles that cover a tile's open cells.
func (c *cells) rectangles(tile rect) (found []polygon) {
	c.sample(tile)
	for first := range c.corners {
		if c.isFree(int32(first)) {
			c.grow(int32(first))
			found = c.fit(0, 0, c.block.columns, len(c.block.cells)/c.block.columns, found)
		}
	}
	return found
}

// block is a rectangle of cells on one floor, in order of z and then of x.
type block struct {
	cells   []int32
	columns int
}

// isFree reports that a corner has an open cell, which is in no rectangle yet.
func (c *cells) isFree(corner int32) bool {
	return c.corners[corner].open && !c.corners[corner].taken
}

// eastOf returns the free cell that shares a cell's side towards +x, or none.
func (c *cells) eastOf(cell int32) int32 {
	own := c.corners[cell].cell
	if c.isFree(own[1]) && c.corners[own[1]].cell[2] == own[3] {
		return own[1]
	}
	return none
}

// northOf is eastOf towards +z.
func (c *cells) northOf(cell int32) int32 {
	own := c.corners[cell].cell
	if c.isFree(own[2]) && c.corners[own[2]].cell[1] == own[3] {
		return own[2]
	}
	return none
}

// grow sets c.block to the largest rectangle of free cells that starts at one, and takes its cells.
func (c *cells) grow(first int32) {
	// Each row is no longer than the one before it. Rows are laid out a tile's width apart.
	const pitch = cellsPerTile
	grid := slices.Grow(c.block.cells[:0], pitch*pitch)[:pitch*pitch]
	width, columns, rows := pitch, 0, 0
	for row, start := 0, first; start != none; row, start = row+1, c.northOf(start) {
		length := 0
		for cell := start; cell != none && length < width; cell = c.eastOf(cell) {
			if row > 0 && c.northOf(grid[(row-1)*pitch+length]) != cell {
				break
			}
			grid[row*pitch+length] = cell
			length++
		}
		width = length
		if width*(row+1) > columns*rows {
			columns, rows = width, row+1
		}
	}
	c.block = block{grid[:0], columns}
	for row := range rows {
		c.block.cells = append(c.block.cells, grid[row*pitch:][:columns]...)
	}
	for _, cell := range c.block.cells {
		c.corners[cell].taken = true
	}
}

// fit appends a part of the block as a rectangle, or as several if four heights cannot describe it.
func (c *cells) fit(column, row, columns, rows int, into []polygon) []polygon {
	cellAt := func(x, z int) *corner { return &c.corners[c.block.cells[(row+z)*c.block.columns+column+x]] }
	p := polygon{rect: rect{cellAt(0, 0).at, cellAt(columns-1, rows-1).at.plus(point{cellSize, cellSize})}}
	for i := range p.heights {
		p.heights[i] = rounded(c.corners[cellAt(i%2*(columns-1), i/2*(rows-1)).cell[i]].height)
	}
	// Within a cell the floor is between its lowest corner and its highest, as on a step.
	step := 0.0
	for z := range rows {
		for x := range columns {
			cell := cellAt(x, z)
			step = max(step, cell.rise)
			for i, index := range cell.cell {
				if i == 0 || x == columns-1 || z == rows-1 {
					at := &c.corners[index]
					p.slack = max(p.slack, math.Abs(at.height-p.height(at.at)))
				}
			}
		}
	}
	if p.slack <= maxSlack*3/4 || columns*rows == 1 {
		p.slack = min(p.slack+step, maxSlack)
		return append(into, p)
	}
	if columns >= rows {
		into = c.fit(column, row, columns/2, rows, into)
		return c.fit(column+columns/2, row, columns-columns/2, rows, into)
	}
	into = c.fit(column, row, columns, rows/2, into)
	return c.fit(column, row+rows/2, columns, rows-rows/2, into)
}
