package navmesh

import (
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// cellSize is the side of a cell. It is less than a body's width, so whatever is in a body's way
	// anywhere in a cell is in its way at one of the cell's corners too.
	cellSize     = 0.5
	cellsPerTile = int(motion.TileSize / cellSize)
	// maxRise bounds the difference between the heights of a cell's corners.
	maxRise = 0.85
)

// cells finds the open cells of one tile after another: those in which every straight walk succeeds.
type cells struct {
	walker
	// corners has each floor at each point of the tile's lattice, in order of z, x and height.
	corners []corner
	// Point i has corners[starts[i]:starts[i+1]].
	starts []int32
	block  block
}

// corner is a place where a body can stand, and the cell that reaches from it towards +x and +z.
type corner struct {
	at     point
	height float64
	// cell has the cell's corners in order of z and then of x, and rise is by how much their heights differ.
	cell [4]int32
	rise float64
	// taken is set once an open cell is in a rectangle.
	open, taken bool
}

// sample finds a tile's corners and its open cells.
func (c *cells) sample(tile rect) {
	columns, rows := int((tile.max.x-tile.min.x)/cellSize)+1, int((tile.max.z-tile.min.z)/cellSize)+1
	c.corners = c.corners[:0]
	c.starts = append(c.starts[:0], 0)
	for row := range rows {
		for column := range columns {
			at := tile.min.plus(point{float64(column), float64(row)}.times(cellSize))
			c.floors = c.g.Floors(at.x, at.z, c.floors[:0])
			for _, floor := range c.floors {
				if !floor.Steep {
					c.corners = append(c.corners, corner{at: at, height: floor.Y})
				}
			}
			c.starts = append(c.starts, int32(len(c.corners)))
		}
	}
	for row := range rows - 1 {
		for column := range columns - 1 {
			i := row*columns + column
			for first := c.starts[i]; first < c.starts[i+1]; first++ {
				own := &c.corners[first]
				own.cell = [4]int32{first, c.cornerNear(i+1, own.height), c.cornerNear(i+columns, own.height), c.cornerNear(i+columns+1, own.height)}
				own.open = min(own.cell[1], own.cell[2], own.cell[3]) != none && c.isOpen(own)
			}
		}
	}
}

// cornerNear returns the corner at a point of the lattice that is near a height, or none.
func (c *cells) cornerNear(point int, height float64) int32 {
	for i := c.starts[point]; i < c.starts[point+1]; i++ {
		if math.Abs(c.corners[i].height-height) <= maxRise {
			return i
		}
	}
	return none
}

// isOpen reports whether a cell that has all four corners is open, and sets its rise.
func (c *cells) isOpen(own *corner) bool {
	low, high := own.height, own.height
	for _, i := range own.cell[1:] {
		low = min(low, c.corners[i].height)
		high = max(high, c.corners[i].height)
	}
	own.rise = high - low
	cell := rect{own.at, own.at.plus(point{cellSize, cellSize})}
	if own.rise > maxRise {
		return false
	}
	return c.g.Walkable(cell.between(low, high)) || own.rise > 0 && c.hasWalkableQuarters(own)
}

// hasWalkableQuarters is for a cell on stairs or a steep ramp, which rises too much to be judged as a whole.
func (c *cells) hasWalkableQuarters(own *corner) bool {
	var places [3][3]motion.Vec
	for z := range places {
		for x := range places[z] {
			var found bool
			places[z][x], found = c.floorNear(own.at.plus(point{float64(x), float64(z)}.times(cellSize/2)), own.height)
			if !found {
				return false
			}
		}
	}
	for z := range 2 {
		for x := range 2 {
			first, second, third, last := places[z][x], places[z][x+1], places[z+1][x], places[z+1][x+1]
			low, high := min(first.Y, second.Y, third.Y, last.Y), max(first.Y, second.Y, third.Y, last.Y)
			if !c.g.Walkable(rect{flat(first), flat(last)}.between(low, high)) {
				return false
			}
		}
	}
	return true
}
