package worldfile

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/levelbuild"
)

const (
	// maxLevelBytes bounds what is imported for all of a world's scenes.
	maxLevelBytes = 1 << 30
	// maxImageHeights is as many as could ever fit the stored form.
	maxImageHeights = MaxFileBytes / 2
)

// importer reads the levels and images of a world that is valid otherwise.
type importer struct {
	world  *World
	folder fs.FS
	// These count what all scenes so far have taken.
	levelBytes, imageHeights int
}

func importLevels(r *report, w *World, folder fs.FS) {
	all := &importer{world: w, folder: folder}
	for _, p := range r.imports {
		switch {
		case folder == nil:
			p.failWithoutFolder()
		case all.readImage(p):
			all.build(p)
		}
		if all.levelBytes > maxLevelBytes {
			p.key().fail("with this level, those of the world take more than the limit of %d MiB once imported", maxLevelBytes>>20)
			return
		}
		if all.imageHeights > maxImageHeights {
			p.key().fail("with this terrain, the world is larger than the limit of 16 MiB")
			return
		}
	}
}

// readImage turns a small image into ordinary heights, which every client understands. A large one is left for the level.
func (all *importer) readImage(p *pendingImport) bool {
	if !p.image.given() {
		return true
	}
	t := p.scene.Terrain
	heights, err := levelbuild.SmallTerrain(all.folder, t.Image, t.Height, maxTerrainSide)
	if err != nil {
		return p.image.fail("%q: %v", t.Image, err)
	}
	if heights != nil {
		*t = Terrain{Origin: t.Origin, Spacing: t.Spacing, Heights: heights}
		all.imageHeights += len(heights) * len(heights[0])
	}
	return true
}

func (all *importer) build(p *pendingImport) {
	s := p.scene
	var files []LevelFile
	if s.Level != nil {
		files = s.Level.Files
	}
	// A digest that the file gave counts for nothing.
	s.Level = nil
	in := levelbuild.Input{Geometry: s.Geometry()}
	for _, f := range files {
		in.Parts = append(in.Parts, levelbuild.Part{File: f.File, At: geo.Point(f.At), Yaw: f.Yaw, Scale: geo.Point(f.Scale)})
	}
	if t := s.Terrain; t != nil && t.Image != "" {
		in.Terrain = &levelbuild.Terrain{Image: t.Image, OriginX: t.Origin[0], OriginZ: t.Origin[1], Spacing: t.Spacing, Height: t.Height}
	}
	if in.Parts == nil && in.Terrain == nil {
		return
	}
	built, err := levelbuild.Build(all.folder, in)
	if err != nil {
		p.fail(err)
		return
	}
	s.Level = &Level{Files: files, Digest: built.Digest}
	if all.world.LevelFiles == nil {
		all.world.LevelFiles = level.Files{}
		all.world.Imported = map[string]levelbuild.Summary{}
	}
	all.world.Imported[s.Name] = built.Summary
	// Scenes may share a level.
	if all.world.LevelFiles[built.Digest] == nil {
		maps.Copy(all.world.LevelFiles, built.Files)
		all.levelBytes += built.Bytes
	}
}

// fail reports an error of the import at the line that names the file to blame.
func (p *pendingImport) fail(err error) {
	key := p.key()
	if inFile, ok := errors.AsType[*levelbuild.FileError](err); ok && inFile.Part == levelbuild.TerrainPart {
		key = p.image
	} else if ok {
		key = p.files[inFile.Part]
	}
	key.fail("%v", err)
}

// importLevels is that function for a folder on disk, which no path and no symbolic link can lead out of.
func (f *folder) importLevels(r *report, w *World) {
	if len(r.imports) == 0 {
		return
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		r.imports[0].key().fail("cannot open the world file's folder: %v", err)
		return
	}
	defer root.Close()
	importLevels(r, w, notingFS{root.FS(), f})
}

// notingFS adds to a folder's paths each file that is looked at.
type notingFS struct {
	fs.FS
	folder *folder
}

// Stat is called for each file before it is opened.
func (n notingFS) Stat(name string) (fs.FileInfo, error) {
	n.folder.paths = append(n.folder.paths, filepath.Join(n.folder.dir, filepath.FromSlash(name)))
	return fs.Stat(n.FS, name)
}
