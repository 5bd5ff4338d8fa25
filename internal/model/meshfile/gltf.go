package meshfile

import (
	"errors"
	"fmt"
	"slices"
)

// gltfFile is a glTF or GLB file that is being read.
type gltfFile struct {
	*document
	firstBuffer []byte
	open        Open
	// These hold what has been read so far, by its index in the document.
	buffers   map[integer][]byte
	accessors map[integer]*elements
	shapes    map[integer]*shape
	// sparse counts the elements that sparse accessors replace, and morphed the triangles that morph targets move.
	sparse, morphed integer
}

// placement is a node that shows a mesh.
type placement struct {
	index     integer
	node      *node
	world     Transform
	shape     *shape
	instances instances
}

// readGLTF finds what the scene shows and counts it, and only then makes triangles.
func readGLTF(data []byte, open Open) ([]Triangle, error) {
	text, firstBuffer, err := splitGLB(data)
	if err != nil {
		return nil, err
	}
	d, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	if err := d.checkBufferPaths(); err != nil {
		return nil, err
	}
	f := &gltfFile{
		document: d, firstBuffer: firstBuffer, open: open,
		buffers: map[integer][]byte{}, accessors: map[integer]*elements{}, shapes: map[integer]*shape{},
	}
	placements, count, err := f.walkScene()
	if err != nil {
		return nil, err
	}
	triangles := make([]Triangle, 0, count)
	for _, p := range placements {
		triangles, err = f.appendPlaced(triangles, p)
		if err != nil {
			return nil, f.inNode(p.index, err)
		}
	}
	return triangles, nil
}

func (d *document) inNode(index integer, err error) error {
	if name := d.Nodes[index].Name; name != "" {
		return fmt.Errorf("node %s: %w", quote(name), err)
	}
	return fmt.Errorf("node %d: %w", index, err)
}

// roots returns the nodes of the default scene, or else of the first. Without a scene, they are all that have no parent.
func (d *document) roots() (roots []integer, err error) {
	if len(d.Scenes) > 0 {
		scene, err := item(d.Scenes, d.Scene, "scene")
		if err != nil {
			return nil, err
		}
		return scene.Nodes, nil
	}
	hasParent := map[integer]bool{}
	for _, n := range d.Nodes {
		for _, child := range n.Children {
			hasParent[min(child, integer(len(d.Nodes)))] = true
		}
	}
	for index := range integer(len(d.Nodes)) {
		if !hasParent[index] {
			roots = append(roots, index)
		}
	}
	return roots, nil
}

// walkScene returns the nodes that show triangles, and how many those are.
func (f *gltfFile) walkScene() (placements []placement, triangles int64, err error) {
	roots, err := f.roots()
	if err != nil {
		return nil, 0, err
	}
	// The hierarchy may be too deep for recursion. Each entry of the queue is the children of one node.
	type siblings struct {
		indexes []integer
		parent  Transform
	}
	queue := []siblings{{roots, identity}}
	visited := make([]bool, len(f.Nodes))
	hasDecoration := false
	for ; len(queue) > 0; queue = queue[1:] {
		for _, index := range queue[0].indexes {
			n, err := item(f.Nodes, index, "node")
			if err != nil {
				return nil, 0, err
			}
			if visited[index] {
				return nil, 0, f.inNode(index, errors.New("it has two parents, or the nodes form a cycle"))
			}
			visited[index] = true
			if isDecoration(n.Name) {
				hasDecoration = true
				continue
			}
			p, err := f.place(index, queue[0].parent)
			if err != nil {
				return nil, 0, f.inNode(index, err)
			}
			if len(n.Children) > 0 {
				queue = append(queue, siblings{n.Children, p.world})
			}
			hasDecoration = hasDecoration || p.shape.isDecoration
			count := int64(p.shape.triangles) * int64(p.instances.count)
			triangles += count
			if triangles > MaxTriangles {
				return nil, 0, tooManyTriangles(triangles)
			}
			if count > 0 {
				placements = append(placements, p)
			}
		}
	}
	if triangles == 0 && !hasDecoration {
		return nil, 0, errNoTriangles
	}
	return placements, triangles, nil
}

func (f *gltfFile) place(index integer, parent Transform) (placement, error) {
	n := &f.Nodes[index]
	local, err := n.transform()
	if err != nil {
		return placement{}, err
	}
	p := placement{index: index, node: n, world: parent.after(local), shape: noShape}
	if n.Mesh == nil {
		return p, nil
	}
	p.shape, err = f.shape(*n.Mesh)
	if err != nil {
		return placement{}, err
	}
	p.instances, err = f.instances(n.Extensions.Instancing.Attributes)
	return p, err
}

func (n *node) transform() (Transform, error) {
	if !slices.Contains([]int{0, 16}, len(n.Matrix)) || !slices.Contains([]int{0, 4}, len(n.Rotation)) ||
		!slices.Contains([]int{0, 3}, len(n.Translation)) || !slices.Contains([]int{0, 3}, len(n.Scale)) {
		return Transform{}, errors.New("its matrix, translation, rotation or scale has the wrong count of numbers")
	}
	// A matrix is written column by column.
	if m := n.Matrix; len(m) > 0 {
		matrix := Transform{X: vec(m), Y: vec(m[4:]), Z: vec(m[8:]), Origin: vec(m[12:])}
		// Some programs write every property, and leave those that they do not use at their defaults.
		if matrix != identity {
			return matrix, nil
		}
	}
	p := unmoved
	copy(p.translation[:], n.Translation)
	copy(p.rotation[:], n.Rotation)
	copy(p.scale[:], n.Scale)
	return p.transform(), nil
}

func (f *gltfFile) appendPlaced(triangles []Triangle, p placement) ([]Triangle, error) {
	local, err := f.localTriangles(p.shape, p.node.Weights)
	if err != nil {
		return nil, fmt.Errorf("mesh %d: %w", *p.node.Mesh, err)
	}
	// A skinned mesh is placed by its joints, not by its node. It is taken in the pose in which it was bound to them.
	if p.node.Skin != nil {
		p.world = identity
	}
	for instance := range p.instances.count {
		world := p.world.after(p.instances.transform(instance))
		for _, t := range local {
			placed := world.Triangle(t)
			if !isFinite(placed[0]) || !isFinite(placed[1]) || !isFinite(placed[2]) {
				return nil, errors.New("a position is NaN or infinite")
			}
			triangles = append(triangles, placed)
		}
	}
	return triangles, nil
}
