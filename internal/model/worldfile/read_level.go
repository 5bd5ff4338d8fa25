package worldfile

import (
	"math"

	"go.yaml.in/yaml/v3"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/meshfile"
)

const (
	maxLevelFiles = 16_384
	maxScale      = 10_000
	// maxYaw is a whole turn, as people round it up.
	maxYaw = 6.3
)

// pendingImport is a scene that names files. They are read once all else is known to be valid.
type pendingImport struct {
	scene *Scene
	// level and image are the keys that name files, and files holds the key of each of the level's.
	level, image value
	files        []value
}

// readScenery reads all that a scene's geometry is made of, but for its areas.
func readScenery(o *object, s *Scene) {
	pending := &pendingImport{scene: s, level: o.get("level")}
	s.Obstacles = readObstacles(o.get("obstacles"))
	s.Terrain, pending.image = readTerrain(o.get("terrain"))
	s.Level = pending.readLevel()
	if s.Level != nil || pending.image.given() {
		o.report.imports = append(o.report.imports, pending)
	}
}

func (p *pendingImport) readLevel() *Level {
	v := p.level
	if !v.given() {
		return nil
	}
	l := &Level{}
	switch {
	case v.hasKey("files", "digest"):
		o, _ := v.object()
		p.files, _ = o.get("files").list(maxLevelFiles)
		readDigest(o.get("digest"), &l.Digest)
		o.rejectUnknown()
	case v.node.Kind == yaml.SequenceNode:
		p.files, _ = v.list(maxLevelFiles)
	default:
		p.files = []value{v}
	}
	for _, item := range p.files {
		l.Files = append(l.Files, readLevelFile(item))
	}
	if len(l.Files) == 0 && l.Digest.IsZero() {
		return nil
	}
	return l
}

func readDigest(v value, dst *level.Digest) {
	var text string
	if !v.given() || !v.text(&text, MaxFileBytes) {
		return
	}
	digest, err := level.ParseDigest(text)
	if err != nil {
		v.fail("expected 64 hexadecimal digits, as check --json prints them; remove the key")
	}
	*dst = digest
}

func readLevelFile(v value) LevelFile {
	f := LevelFile{Scale: Point{1, 1, 1}}
	if v.isScalar("!!str") {
		v.localPath(&f.File)
		return f
	}
	if v.node.Kind != yaml.MappingNode {
		v.mismatch("a file's path, or {file, at, yaw, scale}")
		return f
	}
	o, _ := v.object()
	if file := o.get("file"); file.require("give the path of a glTF, GLB or OBJ file") {
		file.localPath(&f.File)
	}
	o.get("at").point(&f.At)
	o.get("yaw").yaw(&f.Yaw)
	readScale(o.get("scale"), &f.Scale)
	o.rejectUnknown()
	return f
}

// readScale takes one factor, or one for each axis.
func readScale(v value, dst *Point) {
	if !v.given() {
		return
	}
	var valid bool
	if v.node.Kind == yaml.SequenceNode {
		valid = v.numbers(dst[:], "a number, or one for each of [x, y, z]", -maxScale, maxScale)
	} else {
		valid = v.number(&dst[0], -maxScale, maxScale)
		*dst = Point{dst[0], dst[0], dst[0]}
	}
	if valid && (dst[0] == 0 || dst[1] == 0 || dst[2] == 0) {
		v.fail("must not be 0")
	}
}

// yaw refuses more than a whole turn, which is nearly always meant as degrees.
func (v value) yaw(dst *float64) bool {
	if !v.number(dst, -maxCoordinate, maxCoordinate) {
		return false
	}
	return math.Abs(*dst) <= maxYaw || v.fail("is in radians, from -2π to 2π; for %v degrees write %.4f", *dst, math.Mod(*dst, 360)*math.Pi/180)
}

// localPath reads the path of a file in or below the world file's folder.
func (v value) localPath(dst *string) bool {
	var written string
	if !v.text(&written, maxScriptPath) {
		return false
	}
	clean, err := meshfile.LocalPath(written)
	if err != nil {
		return v.fail("%s %v; give a path in or below the world file's folder", quote(written), err)
	}
	*dst = clean
	return true
}

// requireStored reports the scenes that name files which have not been imported, when there is no folder to find them in.
func requireStored(r *report) {
	for _, p := range r.imports {
		if p.scene.Level == nil || p.scene.Level.Digest.IsZero() {
			p.failWithoutFolder()
		}
	}
}

func (p *pendingImport) failWithoutFolder() {
	p.key().fail("this world was not read from a folder, so the files that it names cannot be found; " +
		"name the world file by its path, or embed its folder in the binary and call cli.MainFS")
}

// key returns the key that is blamed for a mistake of the whole import.
func (p *pendingImport) key() value {
	if p.level.given() {
		return p.level
	}
	return p.image
}
