package motion

import "math"

// Block is a box that is turned about the vertical.
type Block struct {
	// Base is the middle of the bottom face.
	Base Vec
	// Size is the block's size before it is turned.
	Size Vec
	// Yaw turns the block as it does a character, at the resolution of [PackAngle].
	Yaw float64
}

func (b Block) valid() bool {
	return b.Base.Valid() && b.Size.Valid() && b.Size.X > 0 && b.Size.Y > 0 && b.Size.Z > 0 && math.Abs(b.Yaw) <= MaxCoordinate
}

// Bounds returns the smallest upright box around the block.
func (b Block) Bounds() Box {
	p := newPrism(b)
	return p.bounds()
}

// Overlaps reports whether the block and a box share more than a face.
func (b Block) Overlaps(box Box) bool {
	p := newPrism(b)
	return p.overlaps(box)
}

// Raycast returns the share of the way from one point to another at which it first meets the block.
func (b Block) Raycast(from, to Vec) (share float64, hit bool) {
	p := newPrism(b)
	return p.raycast(from, to)
}

// prism is a block with what collisions need of it worked out.
type prism struct {
	Block
	id           uint64
	sin, cos     float64
	halfX, halfZ float64
	// extentX and extentZ are half the size of the upright box around it.
	extentX, extentZ float64
	// bottom and top are rounded outwards to multiples of Unit.
	bottom, top float64
}

func newPrism(b Block) prism {
	p := prism{Block: b, halfX: float64(b.Size.X / 2), halfZ: float64(b.Size.Z / 2), bottom: snapDown(b.Base.Y), top: snapUp(b.Base.Y + b.Size.Y)}
	p.sin, p.cos = SinCos(b.Yaw)
	p.extentX = float64(math.Abs(p.cos)*p.halfX) + float64(math.Abs(p.sin)*p.halfZ)
	p.extentZ = float64(math.Abs(p.sin)*p.halfX) + float64(math.Abs(p.cos)*p.halfZ)
	return p
}

func (b *prism) bounds() Box {
	return Box{b.Base.Sub(Vec{X: b.extentX, Z: b.extentZ}), b.Base.Add(Vec{b.extentX, b.Size.Y, b.extentZ})}
}

func (b *prism) overlaps(box Box) bool {
	if !b.bounds().Overlaps(box) {
		return false
	}
	// The heights are compared already, and without rounding.
	box.Min.Y, box.Max.Y = b.bottom, b.top
	return !b.overlap(probeOf(box)).apart
}

// local returns a point as it lies to the block before that is moved and turned.
func (b *prism) local(p Vec) Vec {
	d := p.Sub(b.Base)
	return Vec{float64(d.X*b.cos) - float64(d.Z*b.sin), d.Y, float64(d.X*b.sin) + float64(d.Z*b.cos)}
}

// covers reports whether the block overlaps the square of a body at p, as seen from above.
func (b *prism) covers(p Vec) bool {
	if math.Abs(p.X-b.Base.X) >= b.extentX+bodyRadius || math.Abs(p.Z-b.Base.Z) >= b.extentZ+bodyRadius {
		return false
	}
	q, reach := b.local(p), float64(bodyRadius*(math.Abs(b.sin)+math.Abs(b.cos)))
	return math.Abs(q.X) < b.halfX+reach && math.Abs(q.Z) < b.halfZ+reach
}

// holds reports whether a body of that height, with its feet at p, overlaps the block.
func (b *prism) holds(p Vec, height float64) bool {
	return b.top > p.Y && b.bottom < p.Y+height && b.covers(p)
}

// seamCover is how much longer a turned block is to a ray at each end, in metres. The places of
// turned walls that stand end to end are rounded, which would leave a crack to shoot through.
const seamCover = 0.01

func (b *prism) raycast(from, to Vec) (share float64, hit bool) {
	size := b.Size
	if b.sin != 0 && b.cos != 0 {
		if b.Size.X >= b.Size.Z {
			size.X += 2 * seamCover
		}
		if b.Size.Z >= b.Size.X {
			size.Z += 2 * seamCover
		}
	}
	return Standing(Vec{}, size).Raycast(b.local(from), b.local(to))
}
