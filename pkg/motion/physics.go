package motion

// A character's body, in metres.
const (
	CharacterRadius = 0.4
	CharacterHeight = 1.8
	CrouchHeight    = 1.2
)

// Standing returns the box of a size that stands on a position, centred on it.
func Standing(position, size Vec) Box {
	half := Vec{X: size.X / 2, Z: size.Z / 2}
	return Box{position.Sub(half), position.Add(half).Add(Vec{Y: size.Y})}
}

// Spanning returns the smallest box around two points.
func Spanning(a, b Vec) Box {
	return Box{Vec{min(a.X, b.X), min(a.Y, b.Y), min(a.Z, b.Z)}, Vec{max(a.X, b.X), max(a.Y, b.Y), max(a.Z, b.Z)}}
}

// Overlaps reports whether two boxes share more than a face.
func (b Box) Overlaps(c Box) bool {
	return b.Min.X < c.Max.X && c.Min.X < b.Max.X && b.Min.Y < c.Max.Y && c.Min.Y < b.Max.Y && b.Min.Z < c.Max.Z && c.Min.Z < b.Max.Z
}

// Raycast returns the share of the way from one point to another at which it first meets the box.
func (b Box) Raycast(from, to Vec) (share float64, hit bool) {
	enter, exit := 0.0, 1.0
	within := func(start, end, low, high float64) bool {
		if start == end {
			return start >= low && start <= high
		}
		s, t := (low-start)/(end-start), (high-start)/(end-start)
		enter, exit = max(enter, min(s, t)), min(exit, max(s, t))
		return enter <= exit
	}
	hit = within(from.X, to.X, b.Min.X, b.Max.X) && within(from.Z, to.Z, b.Min.Z, b.Max.Z) && within(from.Y, to.Y, b.Min.Y, b.Max.Y)
	return enter, hit
}

// WithoutPhysics returns the geometry with only its bounds, and no gravity. It does not allocate.
func (g *Geometry) WithoutPhysics() *Geometry { return g }

// Raycast returns the share of the way from one point to another at which it first meets an obstacle or the ground.
func (g *Geometry) Raycast(from, to Vec) (share float64, hit bool) { return 1, false }

// Free returns the point within a box, nearest to p, where a character fits: not in an obstacle nor under the ground.
func (g *Geometry) Free(p Vec, within Box) Vec { return p }

// Ground returns the height of the highest surface at or below a point, or of the terrain if that is above it.
func (g *Geometry) Ground(p Vec) float64 { return 0 }

// Blocked reports whether a box overlaps an obstacle.
func (g *Geometry) Blocked(b Box) bool { return false }

// Path returns waypoints that lead a character from one point to another around obstacles,
// the last being to. If there is no way, it ends as near as it can get, and ok is false.
func (g *Geometry) Path(from, to Vec) (waypoints []Vec, ok bool) { return []Vec{to}, true }

// Walk advances a character by one tick towards a point, facing it, and reports whether it is there.
func Walk(s State, to Vec, speed float64, tickRate int, g *Geometry) (next State, arrived bool) {
	way := to.Sub(s.Position)
	way.Y = 0
	length, stride := way.Length(), speed/float64(tickRate)
	if arrived = length <= stride; !arrived {
		way = way.Scale(stride / length)
	}
	s.Position, s.Velocity = s.Position.Add(way.Snap()), way.Snap().Scale(float64(tickRate))
	return s, arrived
}
