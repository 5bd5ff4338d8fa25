package levelcheck

import (
	"math"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/motion"
)

// around returns the smallest box that holds all.
func around(boxes []motion.Box) (all motion.Box) {
	for i, b := range boxes {
		if i == 0 {
			all = b
		}
		all = geo.Union(all, b)
	}
	return all
}

func boxOf(corners []motion.Vec) motion.Box {
	box := motion.Box{Min: corners[0], Max: corners[0]}
	for _, p := range corners[1:] {
		box = geo.Union(box, motion.Box{Min: p, Max: p})
	}
	return box
}

// within cuts a box down to another. If they do not meet, the result has no volume.
func within(b, limit motion.Box) motion.Box {
	return motion.Box{Min: nearest(b.Min, limit), Max: nearest(b.Max, limit)}
}

// nearest returns the point of a box, or of its faces, that is nearest to p.
func nearest(p motion.Vec, b motion.Box) motion.Vec {
	return motion.Spanning(motion.Spanning(p, b.Min).Max, b.Max).Min
}

// areaWithin returns the area of a polygon inside an outline, as seen from above. It is exact for a rectangle along
// the axes, which all but the thin strips of a mesh are.
func areaWithin(corners []motion.Vec, outline motion.Box) float64 {
	twice := 0.0
	for i := range corners {
		a, b := nearest(corners[i], outline), nearest(corners[(i+1)%len(corners)], outline)
		twice += (a.X - b.X) * (a.Z + b.Z - 2*outline.Min.Z)
	}
	return math.Abs(twice) / 2
}
