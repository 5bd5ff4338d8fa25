package levelcheck

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/pkg/motion"
)

var body = motion.Vec{X: 2 * motion.CharacterRadius, Y: motion.CharacterHeight, Z: 2 * motion.CharacterRadius}

type portal struct {
	name    string
	box     motion.Box
	isWrong bool
}

func (s *Survey) checkPortals() {
	for _, name := range slices.Sorted(maps.Keys(s.scene.Portals)) {
		declared := s.scene.Portals[name]
		if !s.hasPhysics(declared.At) {
			continue
		}
		foot := content.PortalFoot(s.geometry, declared, true, body)
		p := &portal{name: name, box: motion.Standing(foot, geo.Point(declared.Size))}
		p.isWrong = !s.canTouch(p.box)
		if p.isWrong {
			s.warn(s.key("portals."+name), "it stands at %s, which cannot be reached on foot from any spawn point", point(foot))
		}
		s.portals = append(s.portals, p)
	}
}

// canTouch reports whether a player can walk to a place where their body meets a box.
func (s *Survey) canTouch(box motion.Box) bool {
	// feet holds the positions of such a body.
	side := motion.Vec{X: motion.CharacterRadius, Z: motion.CharacterRadius}
	feet := motion.Box{Min: box.Min.Sub(side).Sub(motion.Vec{Y: motion.CharacterHeight}), Max: box.Max.Add(side)}
	middle := box.Min.Add(box.Max).Scale(0.5)
	for _, p := range s.polygons {
		if !s.reached[p.Region] {
			continue
		}
		at := nearest(middle, boxOf(p.Corners))
		at.Y = s.heightAt(p, at)
		if feet.Contains(at) {
			return true
		}
	}
	// The mesh stops short of walls, so a portal in a nook may be off it.
	foot := s.geometry.Stand(motion.Vec{X: middle.X, Y: box.Min.Y, Z: middle.Z})
	return len(s.entries) > 0 && feet.Contains(foot) && s.mesh.Reaches(s.geometry, s.entries[0].stands, foot)
}
