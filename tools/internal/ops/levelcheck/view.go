package levelcheck

import (
	"image"
	"iter"
	"math"

	"github.com/areamesh/areamesh/pkg/motion"
)

// view maps a box, as seen from above, to pixels: x to the right, and z up.
type view struct {
	box motion.Box
	// scale is in pixels a metre.
	scale float64
	size  image.Point
}

func newView(box motion.Box, longestSide int) view {
	size := box.Max.Sub(box.Min)
	scale := float64(longestSide) / max(size.X, size.Z)
	return view{box, scale, image.Pt(int(math.Ceil(size.X*scale)), int(math.Ceil(size.Z*scale)))}
}

func (v view) pixel(p motion.Vec) image.Point {
	return image.Pt(int(math.Floor((p.X-v.box.Min.X)*v.scale)), int(math.Floor((v.box.Max.Z-p.Z)*v.scale)))
}

// pixels yields those whose middles are in a convex polygon, each with that middle.
func (v view) pixels(corners []motion.Vec) iter.Seq2[image.Point, motion.Vec] {
	return func(yield func(image.Point, motion.Vec) bool) {
		box := within(boxOf(corners), v.box)
		first, last := v.pixel(box.Min), v.pixel(box.Max)
		for y := last.Y; y <= min(first.Y, v.size.Y-1); y++ {
			for x := first.X; x <= min(last.X, v.size.X-1); x++ {
				at := motion.Vec{X: v.box.Min.X + (float64(x)+0.5)/v.scale, Z: v.box.Max.Z - (float64(y)+0.5)/v.scale}
				if covers(corners, at) && !yield(image.Pt(x, y), at) {
					return
				}
			}
		}
	}
}

// covers reports whether a point is on the same side of all of a polygon's edges.
func covers(corners []motion.Vec, p motion.Vec) bool {
	left, right := false, false
	for i, a := range corners {
		b := corners[(i+1)%len(corners)]
		side := (b.X-a.X)*(p.Z-a.Z) - (b.Z-a.Z)*(p.X-a.X)
		left = left || side > 0
		right = right || side < 0
	}
	return left != right
}
