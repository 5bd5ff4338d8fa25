// Package levelbuild imports a scene's level: it turns mesh files and a heightmap into tiles, patches,
// a navigation mesh and their index.
package levelbuild

import (
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// Input is all that a level depends on, besides what its files hold.
type Input struct {
	// Geometry is the scene without its level. Its obstacles and terrain shape the navigation mesh.
	Geometry *schemas.Geometry
	Parts    []Part
	// Terrain is nil unless the scene's terrain is too large for Geometry.
	Terrain *Terrain
}

// Part places a mesh file: scaled, then turned by Yaw radians, then moved to At.
type Part struct {
	File      string
	At, Scale motion.Vec
	Yaw       float64
}

// Terrain places a heightmap, in which white is Height metres high.
type Terrain struct {
	Image                             string
	OriginX, OriginZ, Spacing, Height float64
}

// Level is what an import makes.
type Level struct {
	// Digest names the index, which is among Files. Bytes is the size of them all.
	Digest level.Digest
	Files  level.Files
	Bytes  int
	Summary
}

// Summary describes the triangles of a level as they were placed.
type Summary struct {
	// Triangles counts all but decoration, and Outside those of them that touch nothing within the scene's bounds.
	Triangles, Outside int
	// Extent is the box around them all. It is zero if there are none.
	Extent motion.Box
}

// TerrainPart is the Part of a [FileError] in the terrain's image.
const TerrainPart = -1

// FileError is a mistake that one file is to blame for.
type FileError struct {
	// Part is an index of the input's Parts, or [TerrainPart].
	Part int
	File string
	Err  error
}

func (e *FileError) Error() string { return fmt.Sprintf("%q: %v", e.File, e.Err) }

func (e *FileError) Unwrap() error { return e.Err }

// builder fills in a level and its index.
type builder struct {
	Level
	index  *schemas.LevelIndex
	bounds motion.Box
}

func build(files *sources, in Input) (*Level, error) {
	b := &builder{Level: Level{Files: level.Files{}}, index: &schemas.LevelIndex{Format: level.Format}, bounds: geo.Box(in.Geometry.Bounds)}
	meshes, err := readMeshes(files, in.Parts)
	if err != nil {
		return nil, err
	}
	if in.Terrain != nil {
		if err := b.addTerrain(files, in.Terrain); err != nil {
			return nil, &FileError{TerrainPart, in.Terrain.Image, err}
		}
	}
	clear(files.held)
	if err := b.addTiles(in.Parts, meshes); err != nil {
		return nil, err
	}
	if err := b.addNavigation(geo.Geometry(in.Geometry)); err != nil {
		return nil, blameOnly(in.Parts, err)
	}
	b.Digest = b.Files.Add(encodeIndex(b.index))
	for _, data := range b.Files {
		if len(data) > level.MaxFileBytes {
			return nil, errors.New("a part of the level is too large to store; simplify its meshes")
		}
		b.Bytes += len(data)
	}
	return &b.Level, nil
}

// add keeps a file, and returns its digest as an index holds it.
func (b *builder) add(data []byte) []byte {
	digest := b.Files.Add(data)
	return digest[:]
}

func encodeIndex(index *schemas.LevelIndex) []byte {
	// The message holds no text, so nothing in it can fail to encode.
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(index)
	return data
}

func (b *builder) addTerrain(files *sources, t *Terrain) error {
	data, err := files.read(t.Image)
	if err != nil {
		return err
	}
	h, err := decodeHeightmap(data, t.Height)
	if err != nil {
		return err
	}
	b.index.Terrain = &schemas.LevelIndex_Terrain{
		OriginX: t.OriginX, OriginZ: t.OriginZ, Spacing: t.Spacing, Columns: uint32(h.columns), Rows: uint32(h.rows),
	}
	for _, patch := range motion.EncodePatches(h.columns, h.rows, h.millimetres) {
		b.index.Terrain.Patches = append(b.index.Terrain.Patches, b.add(patch))
	}
	return nil
}

// groundUnder returns the height of the flat ground in millimetres: 0, or low enough to fill in no cellar, within the bounds.
func groundUnder(lowest float64, bounds motion.Box) int32 {
	ground := math.Floor(min(lowest, 0) * 1000)
	floor := math.Ceil(bounds.Min.Y * 1000)
	if ground < floor || ground >= bounds.Max.Y*1000 {
		return int32(floor)
	}
	return int32(ground)
}
