package worldfile

// readAreas reports whether every area has a valid box.
func readAreas(v value, s *Scene) bool {
	s.Areas = map[string]*Area{}
	entries, ok := v.named(MaxAreas)
	if len(entries) == 0 {
		const reach = defaultAreaReach
		a := newArea(s)
		a.Min = Point{-reach, -reach, -reach}
		a.Max = Point{reach, reach, reach}
		s.Areas[defaultAreaName] = a
	}
	if s.isClone() && len(entries) > 1 {
		v.fail("a %s scene has exactly one area, but this has %d; join them into one box, or make the scene normal", s.Kind, len(entries))
	}
	var places []value
	var areas []*Area
	for _, e := range entries {
		a := readArea(e, s)
		if a == nil {
			ok = false
			continue
		}
		for i, other := range areas {
			if overlap(a, other) {
				e.fail("overlaps area %s (line %d); areas may touch but not overlap", quote(places[i].key), places[i].line)
				break
			}
		}
		s.Areas[e.key] = a
		places = append(places, e)
		areas = append(areas, a)
	}
	return ok
}

func newArea(s *Scene) *Area {
	a := &Area{MaxPlayers: defaultAreaPlayers, Physics: s.Physics, AI: s.AI, Scripting: s.Scripting}
	if s.isClone() {
		a.MaxPlayers = s.MaxPlayers
	}
	return a
}

// readArea returns nil when the area's box is invalid.
func readArea(v value, s *Scene) *Area {
	o, ok := v.object()
	if !ok {
		return nil
	}
	a := newArea(s)
	boxValid := readBox(o, &a.Min, &a.Max)
	if limit := o.get("max_players"); limit.integer(&a.MaxPlayers, 1, maxPlayers) && s.isClone() && a.MaxPlayers != s.MaxPlayers {
		limit.fail("the area is the whole room of a %s scene, whose max_players is %d; remove the key, and set the scene's", s.Kind, s.MaxPlayers)
	}
	o.get("physics").boolean(&a.Physics)
	o.get("ai").boolean(&a.AI)
	o.get("scripting").boolean(&a.Scripting)
	o.rejectUnknown()
	if !boxValid {
		return nil
	}
	return a
}

func readBox(o *object, lo, hi *Point) bool {
	low, high := o.get("min"), o.get("max")
	lowValid := low.require("give the lowest corner as [x, y, z]") && low.point(lo)
	highValid := high.require("give the highest corner as [x, y, z]") && high.point(hi)
	if !lowValid || !highValid {
		return false
	}
	ok := true
	for i, axis := range "xyz" {
		if hi[i] <= lo[i] {
			ok = high.fail("must be greater than min on each axis, but %c runs from %v to %v", axis, lo[i], hi[i])
		}
	}
	return ok
}

func overlap(a, b *Area) bool {
	for i := range a.Min {
		if a.Max[i] <= b.Min[i] || b.Max[i] <= a.Min[i] {
			return false
		}
	}
	return true
}

func readSpawnPoints(v value, s *Scene, boxesValid bool) {
	items, _ := v.list(maxSpawnPoints)
	for _, item := range items {
		var p Point
		if item.point(&p) && boxesValid {
			checkInside(item, s, p)
		}
		s.SpawnPoints = append(s.SpawnPoints, p)
	}
	if len(items) == 0 && boxesValid {
		s.SpawnPoints = []Point{defaultSpawnPoint(s)}
	}
}

func checkInside(v value, s *Scene, p Point) {
	if v.report.allowance.spend(v.line, len(s.Areas)/boxesPerValue) && !s.contains(p) {
		v.fail("[%v, %v, %v] is outside every area (an area includes its min but not its max)", p[0], p[1], p[2])
	}
}

func defaultSpawnPoint(s *Scene) Point {
	if s.contains(Point{}) {
		return Point{}
	}
	// An area excludes its max; a centimetre below it survives quantisation.
	const inset = 0.01
	a := s.Areas[s.AreaNames()[0]]
	p := Point{(a.Min[0] + a.Max[0]) / 2, 0, (a.Min[2] + a.Max[2]) / 2}
	for i := range p {
		if p[i] >= a.Max[i] {
			p[i] = a.Max[i] - inset
		}
		p[i] = max(p[i], a.Min[i])
	}
	return p
}
