package meshfile

import (
	"errors"
	"slices"

	"github.com/areamesh/areamesh/pkg/motion"
)

// maxCuttingWork bounds the corners that are looked at for all of one file's concave polygons: about a second's worth.
const maxCuttingWork = 200_000_000

// polygonCutter cuts polygons into triangles.
type polygonCutter struct {
	triangles []Triangle
	work      int
	// normal is that of the present polygon. It points to the side from which the corners run anticlockwise.
	normal motion.Vec
}

// cut adds two triangles fewer than there are corners, and uses the slice up.
// It clips ears: corners that can be cut off without crossing another edge.
func (c *polygonCutter) cut(corners []motion.Vec) error {
	c.normal = motion.Vec{}
	for i := 2; i < len(corners); i++ {
		c.normal = c.normal.Add(cross(corners[i-1].Sub(corners[0]), corners[i].Sub(corners[0])))
	}
	if len(corners) > 3 && !c.isConvex(corners) {
		// A polygon that crosses itself may run out of ears. What is left of it then becomes a fan.
		for at, failures := 0, 0; len(corners) > 3 && failures < len(corners); at %= len(corners) {
			c.work += len(corners)
			if c.work > maxCuttingWork {
				return errors.New("its concave faces take too long to cut into triangles; triangulate them in the editor")
			}
			if ear := around(corners, at); c.isEar(ear, corners) {
				c.triangles = append(c.triangles, ear)
				corners = slices.Delete(corners, at, at+1)
				failures = 0
			} else {
				failures++
			}
			at++
		}
	}
	for i := 2; i < len(corners); i++ {
		c.triangles = append(c.triangles, Triangle{corners[0], corners[i-1], corners[i]})
	}
	return nil
}

// around returns a corner between its neighbours.
func around(corners []motion.Vec, at int) Triangle {
	n := len(corners)
	return Triangle{corners[(at+n-1)%n], corners[at], corners[(at+1)%n]}
}

// side is above 0 if p is on the inner side of the edge from a to b, and 0 if it is in line with it.
func (c *polygonCutter) side(a, b, p motion.Vec) float64 {
	return cross(b.Sub(a), p.Sub(a)).Dot(c.normal)
}

// isConvex is strict, since a corner that is written twice would hide a turn outwards.
func (c *polygonCutter) isConvex(corners []motion.Vec) bool {
	for at := range corners {
		if t := around(corners, at); c.side(t[0], t[1], t[2]) <= 0 {
			return false
		}
	}
	return true
}

func (c *polygonCutter) isEar(t Triangle, corners []motion.Vec) bool {
	// A corner in line with its neighbours adds no area, and can always go.
	if turn := c.side(t[0], t[1], t[2]); turn <= 0 {
		return turn == 0
	}
	return !slices.ContainsFunc(corners, func(p motion.Vec) bool {
		// The outline passes twice through the ends of a cut that leads to a hole.
		isOwn := p == t[0] || p == t[1] || p == t[2]
		return !isOwn && c.side(t[2], t[0], p) >= 0 && c.side(t[0], t[1], p) >= 0 && c.side(t[1], t[2], p) >= 0
	})
}
