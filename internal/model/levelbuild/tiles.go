package levelbuild

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/meshfile"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// margin is how far beyond a scene's bounds its level is kept, so that walls which stand just outside them are drawn.
const margin = 2

// readMeshes reads each file once, however often it is placed. It counts all triangles before any is placed.
func readMeshes(files *sources, parts []Part) (map[string][]motion.Triangle, error) {
	meshes := map[string][]motion.Triangle{}
	total := 0
	for i, part := range parts {
		if _, known := meshes[part.File]; !known {
			triangles, err := meshfile.Read(part.File, files.read)
			if err != nil {
				return nil, &FileError{i, part.File, err}
			}
			meshes[part.File] = triangles
		}
		total += len(meshes[part.File])
		if total > meshfile.MaxTriangles {
			err := fmt.Errorf("with it, the scene's level has %d triangles; the limit is %d", total, meshfile.MaxTriangles)
			return nil, &FileError{i, part.File, err}
		}
	}
	return meshes, nil
}

func (p Part) transform() meshfile.Transform {
	sin, cos := motion.SinCos(p.Yaw)
	return meshfile.Transform{
		X: motion.Vec{X: cos, Z: -sin}.Scale(p.Scale.X), Y: motion.Vec{Y: p.Scale.Y}, Z: motion.Vec{X: sin, Z: cos}.Scale(p.Scale.Z),
		Origin: p.At,
	}
}

// addTiles places the meshes, and cuts what is near the bounds into tiles.
func (b *builder) addTiles(parts []Part, meshes map[string][]motion.Triangle) error {
	near := b.bounds.Grow(margin)
	lowest := math.Inf(1)
	// stoppedIn is the part whose triangle the encoder refused, if it did.
	stoppedIn := -1
	tiles, err := motion.EncodeTiles(func(yield func(motion.Triangle) bool) {
		for i, part := range parts {
			transform := part.transform()
			for _, local := range meshes[part.File] {
				t := transform.Triangle(local)
				box := boxOf(t)
				b.count(box)
				if !touches(box, near) || meshfile.IsDegenerate(t) {
					continue
				}
				lowest = min(lowest, box.Min.Y)
				if !yield(t) {
					stoppedIn = i
					return
				}
			}
		}
	})
	if stoppedIn >= 0 {
		err = fmt.Errorf("%w; check that it is in metres, and put nocol in the name of any sky or backdrop", err)
		return &FileError{stoppedIn, parts[stoppedIn].File, err}
	}
	if err != nil {
		return blameOnly(parts, fmt.Errorf("%w; simplify the meshes there, or put nocol in the names of decoration", err))
	}
	first, last := motion.TileAt(near.Min), motion.TileAt(near.Max)
	inOrder := func(a, b motion.TileID) int { return cmp.Or(cmp.Compare(a.Z, b.Z), cmp.Compare(a.X, b.X)) }
	for _, id := range slices.SortedFunc(maps.Keys(tiles), inOrder) {
		if first.X <= id.X && id.X <= last.X && first.Z <= id.Z && id.Z <= last.Z {
			b.index.Tiles = append(b.index.Tiles, &schemas.LevelIndex_Tile{X: id.X, Z: id.Z, Digest: b.add(tiles[id]), Size: uint32(len(tiles[id]))})
		}
	}
	b.index.Triangles = uint32(b.Triangles)
	b.index.Ground = groundUnder(lowest, b.bounds)
	return nil
}

// blameOnly names the level's file in a mistake of the whole level, if there is only one.
func blameOnly(parts []Part, err error) error {
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(p Part) bool { return p.File != parts[0].File }) {
		return &FileError{0, parts[0].File, err}
	}
	return err
}

// count adds the box of a triangle to the summary.
func (b *builder) count(box motion.Box) {
	if b.Triangles == 0 {
		b.Extent = box
	}
	b.Extent = geo.Union(b.Extent, box)
	b.Triangles++
	if !touches(box, b.bounds) {
		b.Outside++
	}
}

func boxOf(t motion.Triangle) motion.Box {
	return geo.Union(motion.Spanning(t[0], t[1]), motion.Spanning(t[1], t[2]))
}

// touches also holds for a box without thickness that lies on a face of the other.
func touches(a, b motion.Box) bool { return a.Grow(motion.Unit).Overlaps(b) }
