// Package levelcheck tells a level's author what the import made of it: how much can be walked on, and what cannot be reached.
package levelcheck

import (
	"maps"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/levelbuild"
	"github.com/areamesh/areamesh/internal/model/navmesh"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Report is what `areamesh check` prints of a scene.
type Report struct {
	Triangles int `json:"triangles"`
	Tiles     int `json:"tiles"`
	// Patches are the pieces of a large terrain.
	Patches int `json:"patches"`
	// WalkableArea is in square metres, within the outline of the level and the terrain.
	WalkableArea float64 `json:"walkable_area"`
	// ReachableArea is the part of that which players can walk to from where they appear.
	ReachableArea float64  `json:"reachable_area"`
	Warnings      []string `json:"warnings"`
}

// Survey is a scene's walkable surface, with the places where players come and go.
type Survey struct {
	Report
	scene    *worldfile.Scene
	geometry *motion.Geometry
	mesh     *navmesh.Mesh
	// outline is the part of the scene that has anything in it, as seen from above.
	outline  motion.Box
	polygons []navmesh.Polygon
	// areas holds the square metres of each region of the mesh within the outline, and wholeAreas all of them.
	areas, wholeAreas map[int]float64
	reached           map[int]bool
	// entries are the spawn points, and the points at which other scenes' portals arrive.
	entries []*entry
	portals []*portal
}

// New surveys a scene of a world that was loaded with its levels. Doors and other solid entities count as open.
func New(w *worldfile.World, name string) (*Survey, error) {
	s := &Survey{scene: w.Scenes[name], areas: map[int]float64{}, wholeAreas: map[int]float64{}, reached: map[int]bool{}}
	s.Warnings = []string{}
	if err := s.load(w.LevelFiles, w.Imported[name]); err != nil {
		return nil, err
	}
	s.polygons = slices.Collect(s.mesh.Polygons())
	for _, p := range s.polygons {
		s.areas[p.Region] += s.walkableWithin(p, s.outline)
		s.wholeAreas[p.Region] += s.walkableWithin(p, s.geometry.Bounds)
	}
	s.WalkableArea = s.areaOf(func(int) bool { return true })
	if s.scene.Level != nil {
		s.checkPlacement(w.Imported[name])
	}
	s.checkEntries(w)
	s.checkPortals()
	s.ReachableArea = s.areaOf(func(region int) bool { return s.reached[region] })
	return s, nil
}

// load sets the geometry, the mesh and the outline. For a scene without a level, it bakes a mesh of its own.
func (s *Survey) load(files level.Files, imported levelbuild.Summary) error {
	s.geometry = geo.Geometry(s.scene.Geometry())
	var contents []motion.Box
	if imported.Triangles > 0 {
		contents = append(contents, imported.Extent)
	}
	if t := s.scene.Terrain; t != nil && t.Heights != nil {
		contents = append(contents, terrainBox(t, len(t.Heights[0]), len(t.Heights)))
	}
	var navigation [][]byte
	if s.scene.Level == nil {
		var err error
		navigation, _, err = navmesh.Bake(s.geometry, motion.LevelPlan{})
		if err != nil {
			return err
		}
		contents = []motion.Box{s.geometry.Bounds}
	} else {
		surface, index, err := level.Load(s.scene.Level.Digest, files.Get)
		if err != nil {
			return err
		}
		s.geometry = s.geometry.WithLevel(surface)
		s.Triangles = int(index.Triangles)
		s.Tiles = len(index.Tiles)
		if t := index.Terrain; t != nil {
			s.Patches = len(t.Patches)
			contents = append(contents, terrainBox(s.scene.Terrain, int(t.Columns), int(t.Rows)))
		}
		for _, digest := range index.Navigation {
			navigation = append(navigation, files.Get(level.Digest(digest)))
		}
	}
	s.outline = within(around(contents), s.geometry.Bounds)
	var err error
	s.mesh, err = navmesh.Load(navigation)
	return err
}

// walkableWithin returns the square metres of a polygon that are inside a box and can be walked on.
func (s *Survey) walkableWithin(p navmesh.Polygon, b motion.Box) float64 {
	area := areaWithin(p.Corners, b)
	if p.Rough && area > 0 {
		area *= navmesh.WalkableShare(s.geometry, within(boxOf(p.Corners), b))
	}
	return area
}

// areaOf adds up some regions in a fixed order, and rounds to a square decimetre.
func (s *Survey) areaOf(counts func(region int) bool) (area float64) {
	for _, region := range slices.Sorted(maps.Keys(s.areas)) {
		if counts(region) {
			area += s.areas[region]
		}
	}
	return math.Round(area*100) / 100
}

func terrainBox(t *worldfile.Terrain, columns, rows int) motion.Box {
	origin := motion.Vec{X: t.Origin[0], Z: t.Origin[1]}
	return motion.Box{Min: origin, Max: origin.Add(motion.Vec{X: float64(columns - 1), Z: float64(rows - 1)}.Scale(t.Spacing))}
}
