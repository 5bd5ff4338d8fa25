package clientcore

import (
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/motion"
)

// solids keeps a block for each shut solid in view, for the prediction to collide with.
type solids struct {
	// sizes holds the manifest's solid types.
	sizes map[string]motion.Vec
	// set and blocks hold the same. Both are nil until a solid has come into view.
	set    *motion.Solids
	blocks map[uint64]motion.Block
	// changed is set until the pending inputs have been run against the present blocks.
	changed bool
	// composed caches scene with the set.
	scene, composed *motion.Geometry
}

// adoptSolidTypes follows a new manifest.
func (r *Replica) adoptSolidTypes() {
	r.solids.sizes = map[string]motion.Vec{}
	for _, kind := range r.Manifest.GetTypes() {
		if size := geo.Vec(kind.Solid); size.Valid() && min(size.X, size.Y, size.Z) > 0 {
			r.solids.sizes[kind.Name] = size
		}
	}
	for _, e := range r.Entities {
		r.solids.remove(e.Entity)
		r.solids.follow(e)
	}
}

// follow brings an entity's block up to date with its newest track.
func (s *solids) follow(e *Entity) {
	size, solid := s.sizes[e.Type]
	if !solid || !e.Placed() {
		return
	}
	track := &e.tracks[len(e.tracks)-1]
	if motion.Stance(track.Stance)&motion.Open != 0 {
		s.remove(e.Entity)
		return
	}
	block := track.Block(size)
	if block == s.blocks[e.Entity] {
		return
	}
	if s.set == nil {
		s.set = motion.NewSolids()
		s.blocks = map[uint64]motion.Block{}
	}
	s.set.Set(e.Entity, block)
	s.blocks[e.Entity] = block
	s.changed = true
}

func (s *solids) remove(id uint64) {
	if _, blocked := s.blocks[id]; blocked {
		s.set.Remove(id)
		delete(s.blocks, id)
		s.changed = true
	}
}

// addTo returns a scene's geometry with the solids.
func (s *solids) addTo(scene *motion.Geometry) *motion.Geometry {
	if len(s.blocks) == 0 {
		return scene
	}
	if s.scene != scene {
		s.scene = scene
		s.composed = scene.WithSolids(s.set)
	}
	return s.composed
}

// predictWithNewSolids runs the pending inputs again if a solid has changed. The server agrees so far, but it
// will run those inputs against the solids as they are now.
func (r *Replica) predictWithNewSolids() {
	if r.solids.changed && r.started {
		r.predictAgain()
	}
}
