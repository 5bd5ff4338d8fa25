package motion

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// TileSize is the side of a tile, in metres.
const TileSize = 32

const (
	// maxCellsASide gives cells of 1 m.
	maxCellsASide = 32
	// maxCellTriangles bounds the work of one look at a place, and so that of a step.
	maxCellTriangles = 16384
	// A cell is cut into this many strips along each axis, and notes which of them each triangle is near.
	stripsInCell = 4
)

// TileID names the tile that starts at [TileSize] times X and Z.
type TileID struct{ X, Z int32 }

// TileAt returns the tile that holds a point.
func TileAt(p Vec) TileID {
	s := squareAt(p, TileSize)
	return TileID{s.x, s.z}
}

func (id TileID) origin() Vec { return Vec{X: float64(id.X), Z: float64(id.Z)}.Scale(TileSize) }

// Tile holds the triangles that a body in one square of a level can touch. It never changes.
type Tile struct {
	id    TileID
	faces []face
	// The tile is cut into side × side cells. Cell i lists entries[starts[i]:starts[i+1]], the triangle
	// that reaches highest first. An entry is an index of faces, then 4 bits for strips of z and 4 for strips of x.
	side    int32
	starts  []uint32
	entries []uint32
}

// Triangles yields the tile's triangles, with their corners as they were rounded, the highest first.
// They are whole, so one that reaches into several tiles is in each of them.
func (t *Tile) Triangles() iter.Seq[Triangle] {
	return func(yield func(Triangle) bool) {
		for _, f := range t.faces {
			if !yield(Triangle{f[0].vec(), f[1].vec(), f[2].vec()}) {
				return
			}
		}
	}
}

// newTile indexes triangles. It fails if too many are in one place.
func newTile(id TileID, faces []face) (*Tile, error) {
	t := &Tile{id: id, faces: faces, side: 1}
	for t.side < maxCellsASide && int(t.side*t.side) < len(faces) {
		t.side *= 2
	}
	// Each key is a triangle's height, turned over so that the highest sorts first, and then its index.
	keys := make([]int64, len(faces))
	for i := range faces {
		keys[i] = -int64(faces[i][0].y)<<32 | int64(i)
	}
	slices.Sort(keys)
	for !t.index(keys) {
		t.side /= 2
	}
	for cell := range t.cells().all() {
		if count := len(t.cell(cell)); count > maxCellTriangles {
			at := t.middleOf(cell)
			return nil, fmt.Errorf("%d triangles crowd the place at x = %.0f, z = %.0f, and the most that one place may have is %d", count, at.X, at.Z, maxCellTriangles)
		}
	}
	return t, nil
}

// index lists the triangles by cell. It gives up if cells of this size would take too much memory or time.
func (t *Tile) index(keys []int64) bool {
	type listing struct{ cell, entry uint32 }
	budget := 16*len(keys) + 8192
	tests := 8 * int64(budget)
	listings := make([]listing, 0, 9*len(keys))
	starts := make([]uint32, t.side*t.side+1)
	origin, size := t.id.origin(), t.cellSize()
	for _, key := range keys {
		i := uint32(key)
		reach := t.faces[i].bounds().Grow(touchMargin)
		strips := squaresUnder(Box{reach.Min.Sub(origin), reach.Max.Sub(origin)}, size/stripsInCell)
		cells := squares{strips.first.cell(), strips.last.cell()}.within(t.cells())
		tests -= cells.count()
		if tests < 0 || len(listings) > budget {
			return false
		}
		isLarge := cells.count() > 16
		for cell := range cells.all() {
			if isLarge && !t.faces[i].comesNear(t.middleOf(cell), size) {
				continue
			}
			number := uint32(cell.z*t.side + cell.x)
			bits := stripBits(strips.first.z, strips.last.z, cell.z)<<stripsInCell | stripBits(strips.first.x, strips.last.x, cell.x)
			listings = append(listings, listing{number, i<<8 | bits})
			starts[number]++
		}
	}
	// A counting sort: starts first holds where each cell ends, and is counted down as the cell is filled.
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	t.starts = starts
	t.entries = make([]uint32, len(listings))
	for _, l := range slices.Backward(listings) {
		starts[l.cell]--
		t.entries[starts[l.cell]] = l.entry
	}
	return true
}

// cell returns the cell that a strip of x and one of z meet in.
func (s square) cell() square { return square{s.x >> 2, s.z >> 2} }

// stripBits has a bit for each strip of a cell that is from first to last.
func stripBits(first, last, cell int32) uint32 {
	low, high := max(first-cell*stripsInCell, 0), min(last-cell*stripsInCell, stripsInCell-1)
	return 2<<high - 1<<low
}

func (t *Tile) cellSize() float64 { return TileSize / float64(t.side) }

func (t *Tile) cells() squares { return squares{last: square{t.side - 1, t.side - 1}} }

func (t *Tile) middleOf(cell square) Vec {
	return t.id.origin().Add(Vec{X: float64(cell.x) + 0.5, Z: float64(cell.z) + 0.5}.Scale(t.cellSize()))
}

func (t *Tile) cell(s square) []uint32 {
	i := s.z*t.side + s.x
	return t.entries[t.starts[i]:t.starts[i+1]]
}

func (t *Tile) face(entry uint32) *face { return &t.faces[entry>>8] }

// near returns the entries of the cell of a point in the tile. Those that a body there can touch have all the bits set.
func (t *Tile) near(p Vec) (entries []uint32, bits uint32) {
	strips := t.side * stripsInCell
	at := p.Sub(t.id.origin()).Scale(float64(strips) / TileSize)
	strip := square{min(int32(at.X), strips-1), min(int32(at.Z), strips-1)}
	return t.cell(strip.cell()), 1<<(stripsInCell+strip.z&3) | 1<<(strip.x&3)
}

// under yields at least the tile's triangles that a box touches, some more than once.
func (t *Tile) under(b Box) iter.Seq[*face] {
	return func(yield func(*face) bool) {
		origin := t.id.origin()
		for cell := range squaresUnder(Box{b.Min.Sub(origin), b.Max.Sub(origin)}, t.cellSize()).within(t.cells()).all() {
			for _, entry := range t.cell(cell) {
				f := t.face(entry)
				if metres(f[0].y) < b.Min.Y {
					break
				}
				if metres(f[2].y) <= b.Max.Y && !yield(f) {
					return
				}
			}
		}
	}
}

// raycast returns the share of a way at which it first meets a triangle, looking in the cells that a part of it crosses.
func (t *Tile) raycast(from, way Vec, part stretch) (share float64, hit bool) {
	share = 1
	for cell, inCell := range t.cells().crossed(from.Sub(t.id.origin()), way, t.cellSize(), part) {
		if inCell.start > share {
			break
		}
		start, end := from.Y+float64(way.Y*inCell.start), from.Y+float64(way.Y*inCell.end)
		low, high := min(start, end)-quantum, max(start, end)+quantum
		for _, entry := range t.cell(cell) {
			f := t.face(entry)
			if metres(f[0].y) < low {
				break
			}
			if metres(f[2].y) > high {
				continue
			}
			c := f.from(from)
			if at, met := c.raycast(way); met {
				share = min(share, at)
				hit = true
			}
		}
	}
	return share, hit
}

func (f *face) bounds() Box {
	return Box{
		vertex{min(f[0].x, f[1].x, f[2].x), f[2].y, min(f[0].z, f[1].z, f[2].z)}.vec(),
		vertex{max(f[0].x, f[1].x, f[2].x), f[0].y, max(f[0].z, f[1].z, f[2].z)}.vec(),
	}
}

// comesNear reports whether a body in a square can touch the triangle, at some height.
func (f *face) comesNear(middle Vec, size float64) bool {
	c := f.from(middle)
	return c.covers(float64(size/2) + touchMargin)
}

func compareTiles(a, b TileID) int { return cmp.Or(cmp.Compare(a.Z, b.Z), cmp.Compare(a.X, b.X)) }
