package motion

import (
	"iter"
	"math"
)

// touchMargin is more than a body reaches from its middle, with the gap that it keeps from walls.
// Tiles and other squares list the shapes that come this near to them.
const touchMargin = 27.0 / 64

// square is one of the equal squares into which the ground is cut. Square (0, 0) starts at the origin.
type square struct{ x, z int32 }

func squareAt(p Vec, size float64) square { return square{squareOf(p.X / size), squareOf(p.Z / size)} }

// squareOf rounds down. It takes any number, since conversion out of range differs by machine.
func squareOf(x float64) int32 {
	const most = 1 << 29
	switch {
	case x >= most:
		return most
	case x > -most:
		return int32(math.Floor(x))
	}
	return -most
}

// squares is a rectangle of squares, which includes both first and last.
type squares struct{ first, last square }

func squaresUnder(b Box, size float64) squares {
	return squares{squareAt(b.Min, size), squareAt(b.Max, size)}
}

func (s squares) columns() int64 { return max(int64(s.last.x)-int64(s.first.x)+1, 0) }
func (s squares) rows() int64    { return max(int64(s.last.z)-int64(s.first.z)+1, 0) }
func (s squares) count() int64   { return s.columns() * s.rows() }

// within returns the squares that are also in another rectangle.
func (s squares) within(t squares) squares {
	return squares{square{max(s.first.x, t.first.x), max(s.first.z, t.first.z)}, square{min(s.last.x, t.last.x), min(s.last.z, t.last.z)}}
}

func (s squares) contains(q square) bool {
	return s.first.x <= q.x && q.x <= s.last.x && s.first.z <= q.z && q.z <= s.last.z
}

func (s squares) all() iter.Seq[square] {
	return func(yield func(square) bool) {
		for z := s.first.z; z <= s.last.z; z++ {
			for x := s.first.x; x <= s.last.x; x++ {
				if !yield(square{x, z}) {
					return
				}
			}
		}
	}
}

// stretch is a part of a way, from one share of it to another.
type stretch struct{ start, end float64 }

// crossed yields the squares that a part of a way passes over, in the order in which it does, each with its own part.
func (s squares) crossed(from, way Vec, size float64, part stretch) iter.Seq2[square, stretch] {
	return func(yield func(square, stretch) bool) {
		for z, inRow := range strips(float64(from.Z/size), way.Z/size, s.first.z, s.last.z, part) {
			for x, inSquare := range strips(float64(from.X/size), way.X/size, s.first.x, s.last.x, inRow) {
				if !yield(square{x, z}, inSquare) {
					return
				}
			}
		}
	}
}

// strips is crossed for one axis, on which squares have the size 1.
func strips(start, change float64, first, last int32, part stretch) iter.Seq2[int32, stretch] {
	return func(yield func(int32, stretch) bool) {
		from, to := squareOf(start+float64(change*part.start)), squareOf(start+float64(change*part.end))
		low, high := max(min(from, to), first), min(max(from, to), last)
		for n := int32(0); n <= high-low; n++ {
			i, inStrip := low+n, part
			if change < 0 {
				i = high - n
			}
			if from != to {
				s, t := (float64(i)-start)/change, (float64(i+1)-start)/change
				inStrip = stretch{max(part.start, min(s, t)), min(part.end, max(s, t))}
			}
			if !yield(i, inStrip) {
				return
			}
		}
	}
}

// distanceToSquare returns how far a point is from a square with its lowest corner at x and z, as seen from above.
func distanceToSquare(p Vec, x, z, size float64) float64 {
	return Vec{X: max(x-p.X, p.X-(x+size), 0), Z: max(z-p.Z, p.Z-(z+size), 0)}.Length()
}
