package motion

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
