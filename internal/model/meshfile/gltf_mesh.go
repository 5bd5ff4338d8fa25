package meshfile

import (
	"errors"
	"fmt"
)

// The modes of a primitive. Those below modeTriangles are points and lines.
const (
	modeTriangles = 4
	modeStrip     = 5
	modeFan       = 6
)

// maxMorphed bounds the triangles of a file times the morph targets that move each.
const maxMorphed = 10 * MaxTriangles

// shape is the primitives of a mesh that have triangles.
type shape struct {
	surfaces     []surface
	triangles    int
	weights      []float64
	isDecoration bool
}

var noShape = &shape{}

// surface is a primitive whose accessors are known to be sound.
type surface struct {
	mode      integer
	triangles int
	positions *elements
	// indices is nil if the positions are used in their order.
	indices *elements
	targets []attributes
}

func (f *gltfFile) shape(index integer) (*shape, error) {
	if known := f.shapes[index]; known != nil {
		return known, nil
	}
	m, err := item(f.Meshes, index, "mesh")
	if err != nil {
		return nil, err
	}
	s := &shape{weights: m.Weights, isDecoration: isDecoration(m.Name)}
	f.shapes[index] = s
	if s.isDecoration {
		return s, nil
	}
	for _, p := range m.Primitives {
		part, err := f.surface(p)
		if err != nil {
			return nil, fmt.Errorf("mesh %d: %w", index, err)
		}
		s.triangles += part.triangles
		if s.triangles > MaxTriangles {
			return nil, tooManyTriangles(int64(s.triangles))
		}
		if part.triangles > 0 {
			s.surfaces = append(s.surfaces, part)
		}
	}
	return s, nil
}

func (f *gltfFile) surface(p primitive) (s surface, err error) {
	s = surface{mode: modeTriangles, targets: p.Targets}
	if p.Mode != nil {
		s.mode = *p.Mode
	}
	if s.mode > modeFan {
		return s, fmt.Errorf("%d is not a mode of a primitive", s.mode)
	}
	if s.mode < modeTriangles || p.Attributes.Position == nil {
		return s, nil
	}
	s.positions, err = f.elements(*p.Attributes.Position, "VEC3")
	if err != nil {
		return s, err
	}
	// A file may hold its positions both with and without compression.
	if p.Extensions.Draco != nil && s.positions.data == nil {
		return s, errDraco
	}
	corners := s.positions.count
	if p.Indices != nil {
		s.indices, err = f.elements(*p.Indices, "SCALAR")
		if err != nil {
			return s, err
		}
		corners = s.indices.count
	}
	s.triangles = max(corners-2, 0)
	if s.mode == modeTriangles {
		s.triangles = corners / 3
	}
	return s, nil
}

// cornersOf returns which of a surface's corners make one of its triangles. Which way they run does not matter.
func (s surface) cornersOf(triangle int) [3]int {
	switch s.mode {
	case modeStrip:
		return [3]int{triangle, triangle + 1, triangle + 2}
	case modeFan:
		return [3]int{0, triangle + 1, triangle + 2}
	}
	return [3]int{3 * triangle, 3*triangle + 1, 3*triangle + 2}
}

// localTriangles returns a shape's triangles, as the weights of a node's morph targets, or else its own, leave them.
func (f *gltfFile) localTriangles(s *shape, weights []float64) ([]Triangle, error) {
	if len(weights) == 0 {
		weights = s.weights
	}
	triangles := make([]Triangle, s.triangles)
	rest := triangles
	for _, part := range s.surfaces {
		own := rest[:part.triangles]
		rest = rest[part.triangles:]
		if err := part.addPositions(own, part.positions, 1); err != nil {
			return nil, err
		}
		if err := f.morph(own, part, weights); err != nil {
			return nil, err
		}
	}
	return triangles, nil
}

func (f *gltfFile) morph(triangles []Triangle, s surface, weights []float64) error {
	for i, target := range s.targets[:min(len(s.targets), len(weights))] {
		moves := weights[i] != 0 && target.Position != nil
		f.morphed++
		if moves {
			f.morphed += integer(len(triangles))
		}
		if f.morphed > maxMorphed {
			return errors.New("its morph targets take too long to apply; apply the shape keys in the editor")
		}
		if !moves {
			continue
		}
		offsets, err := f.elements(*target.Position, "VEC3")
		if err != nil {
			return err
		}
		if err := s.addPositions(triangles, offsets, weights[i]); err != nil {
			return err
		}
	}
	return nil
}

// addPositions adds to each corner of a surface's triangles its element of positions, times a weight.
func (s surface) addPositions(triangles []Triangle, positions *elements, weight float64) error {
	for i := range triangles {
		for corner, at := range s.cornersOf(i) {
			index := float64(at)
			if s.indices != nil {
				index = s.indices.scalar(at)
			}
			if !(0 <= index && index < float64(positions.count)) {
				return fmt.Errorf("a triangle names vertex %.0f, but there are only %d", index, positions.count)
			}
			var p [3]float64
			positions.read(int(index), p[:])
			triangles[i][corner] = triangles[i][corner].Add(vec(p[:]).Scale(weight))
		}
	}
	return nil
}

// instances are the copies of a node's mesh. Without EXT_mesh_gpu_instancing there is one, and each accessor is nil.
type instances struct {
	count                        int
	translation, rotation, scale *elements
}

func (f *gltfFile) instances(a instanceAttributes) (instances, error) {
	all := instances{count: 1}
	counted := false
	for _, attribute := range []struct {
		index *integer
		kind  string
		into  **elements
	}{{a.Translation, "VEC3", &all.translation}, {a.Rotation, "VEC4", &all.rotation}, {a.Scale, "VEC3", &all.scale}} {
		if attribute.index == nil {
			continue
		}
		e, err := f.elements(*attribute.index, attribute.kind)
		if err != nil {
			return all, err
		}
		if counted && e.count != all.count {
			return all, errors.New("the attributes of its instances differ in their counts")
		}
		*attribute.into = e
		all.count = e.count
		counted = true
	}
	return all, nil
}

func (all instances) transform(index int) Transform {
	p := unmoved
	if all.translation != nil {
		all.translation.read(index, p.translation[:])
	}
	if all.rotation != nil {
		all.rotation.read(index, p.rotation[:])
	}
	if all.scale != nil {
		all.scale.read(index, p.scale[:])
	}
	return p.transform()
}
