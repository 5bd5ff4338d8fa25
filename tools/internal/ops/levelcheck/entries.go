package levelcheck

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// cramped is the floor, in square metres, below which a closed place is taken for a mistake: the inside of a pillar or a crate.
	cramped = 25
	// crampedShare is the same as a share of all that is walkable, for a pit or a sealed room in a large level.
	crampedShare = 0.01
	// nudge is how far a player may be moved sideways on arrival without that being worth a warning.
	nudge = 0.5
)

// entry is a point at which players appear.
type entry struct {
	key, label string
	written    motion.Vec
	// stands is where a player comes to rest there.
	stands  motion.Vec
	reach   *reach
	isWrong bool
}

// reach is what can be walked to from some entries.
type reach struct {
	regions map[int]bool
	// area is in square metres, also outside the outline.
	area float64
	// spawns counts the spawn points that have this reach.
	spawns int
}

func (s *Survey) addEntry(key, label string, p worldfile.Point) {
	if !s.hasPhysics(p) {
		return
	}
	e := &entry{key: key, label: label, written: geo.Point(p), stands: s.geometry.Stand(geo.Point(p))}
	regions := s.mesh.RegionsFrom(s.geometry, e.stands)
	if i := slices.IndexFunc(s.entries, func(other *entry) bool { return maps.Equal(other.reach.regions, regions) }); i >= 0 {
		e.reach = s.entries[i].reach
	} else {
		e.reach = &reach{regions: regions}
		for _, region := range slices.Sorted(maps.Keys(regions)) {
			e.reach.area += s.wholeAreas[region]
			s.reached[region] = true
		}
	}
	s.entries = append(s.entries, e)
}

func (s *Survey) checkEntries(w *worldfile.World) {
	for i, p := range s.scene.SpawnPoints {
		s.addEntry(s.key(fmt.Sprint("spawn_points.", i)), fmt.Sprint("spawn ", i), p)
	}
	spawns := slices.Clone(s.entries)
	for _, from := range w.SceneNames() {
		portals := w.Scenes[from].Portals
		for _, name := range slices.Sorted(maps.Keys(portals)) {
			if p := portals[name]; p.To == s.scene.Name && p.Arrive != nil {
				s.addEntry("scenes."+from+".portals."+name+".arrive", "from "+name, *p.Arrive)
			}
		}
	}
	for _, e := range s.entries {
		s.checkPlace(e)
	}
	s.checkWays(slices.DeleteFunc(spawns, func(e *entry) bool { return e.isWrong }))
}

func (s *Survey) checkPlace(e *entry) {
	size := s.geometry.Bounds.Max.Sub(s.geometry.Bounds.Min)
	moved := e.stands.Sub(e.written)
	switch {
	// In a small scene, little room is all that there is.
	case e.reach.area < min(cramped, size.X*size.Z/4) || e.reach.area < crampedShare*s.WalkableArea:
		s.warn(e.key, "%s cannot be reached or left: it is in a wall, or shut in with %.0f m² of floor", point(e.written), e.reach.area)
	case math.Hypot(moved.X, moved.Z) > nudge || s.isInWall(e):
		s.warn(e.key, "%s is in a wall or under a floor; players appear at %s instead", point(e.written), point(e.stands))
	default:
		return
	}
	e.isWrong = true
}

// checkWays warns of the spawn points that cannot be walked to from the one that is most likely to be right.
func (s *Survey) checkWays(spawns []*entry) {
	for _, e := range spawns {
		e.reach.spawns++
	}
	var main *entry
	for _, e := range spawns {
		if main == nil || e.reach.isLikelierThan(main.reach) {
			main = e
		}
	}
	for _, e := range spawns {
		if !main.reach.includes(e.reach) {
			s.warn(e.key, "%s cannot be reached on foot from %s, at %s", point(e.written), main.label, point(main.written))
			e.isWrong = true
		}
	}
}

// isLikelierThan prefers where most spawn points are, then the lower end of a drop, and then more room.
func (r *reach) isLikelierThan(other *reach) bool {
	switch {
	case r.spawns != other.spawns:
		return r.spawns > other.spawns
	case r.includes(other):
		return false
	}
	return other.includes(r) || r.area > other.area
}

func (r *reach) includes(other *reach) bool {
	for region := range other.regions {
		if !r.regions[region] {
			return false
		}
	}
	return true
}

// isInWall reports that something solid passes through the body of one who stood at the point.
func (s *Survey) isInWall(e *entry) bool {
	const slim = 0.25
	foot := e.written
	foot.Y = max(foot.Y, s.geometry.Ground(foot)) + motion.StepHeight
	trunk := motion.Standing(foot, motion.Vec{X: slim, Y: motion.CharacterHeight - motion.StepHeight, Z: slim})
	return s.geometry.Blocked(trunk)
}
