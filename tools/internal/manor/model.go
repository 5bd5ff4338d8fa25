package main

import (
	"fmt"
	"math"
	"strconv"

	"github.com/areamesh/areamesh/pkg/motion"
)

// model is an OBJ file that is being written.
type model struct {
	text     []byte
	vertices int
}

func newModel(comment string) *model { return &model{text: fmt.Appendf(nil, "# %s\n", comment)} }

// part names the shapes that follow, as one object in an editor.
func (m *model) part(name string) { m.text = fmt.Appendf(m.text, "o %s\n", name) }

// vertex adds a point of the scene, and returns its number. OBJ is right-handed, so x is negated.
func (m *model) vertex(p motion.Vec) int {
	m.text = fmt.Appendf(m.text, "v %s %s %s\n", toMillimetre(-p.X), toMillimetre(p.Y), toMillimetre(p.Z))
	m.vertices++
	return m.vertices
}

func toMillimetre(metres float64) string {
	millimetres := int(math.Round(metres * 1000))
	return strconv.FormatFloat(float64(millimetres)/1000, 'f', -1, 64)
}

func (m *model) face(vertices ...int) {
	m.text = append(m.text, 'f')
	for _, v := range vertices {
		m.text = fmt.Appendf(m.text, " %d", v)
	}
	m.text = append(m.text, '\n')
}

// point is a place on a floor plan.
type point struct{ x, z float64 }

// The conversions below keep a processor from fusing a product with a sum, which would change the last bit.

func (p point) plus(q point) point    { return point{p.x + q.x, p.z + q.z} }
func (p point) minus(q point) point   { return point{p.x - q.x, p.z - q.z} }
func (p point) times(k float64) point { return point{float64(p.x * k), float64(p.z * k)} }
func (p point) length() float64       { return math.Sqrt(float64(p.x*p.x) + float64(p.z*p.z)) }

// left is p after a quarter turn from east towards north.
func (p point) left() point { return point{-p.z, p.x} }

// towards is the unit vector at that many degrees from east towards north.
func towards(degrees float64) point {
	sin, cos := motion.SinCos(degrees / 180 * math.Pi)
	return point{cos, sin}
}

// between is the number that lies `steps` out of `of` along the way from a to b.
func between(a, b float64, steps, of int) float64 { return a + (b-a)*float64(steps)/float64(of) }

// frame is a floor plan with its own origin and direction, through which shapes are added to the model.
type frame struct {
	*model
	origin point
	// east is where the plan's x axis points in the scene.
	east point
}

func (f frame) direction(p point) point { return f.east.times(p.x).plus(f.east.left().times(p.z)) }

// moved returns a frame that starts at a point of this one, turned from east towards north.
func (f frame) moved(origin point, degrees float64) frame {
	return frame{f.model, f.origin.plus(f.direction(origin)), f.direction(towards(degrees))}
}

// corner adds a vertex at a height over a point of the plan.
func (f frame) corner(p point, y float64) int {
	at := f.origin.plus(f.direction(p))
	return f.vertex(motion.Vec{X: at.x, Y: y, Z: at.z})
}
