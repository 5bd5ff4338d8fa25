package worldfile

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/motion"
)

var at = leveltest.V

// slab is 4 m along x and 2 m along z, and starts at the origin. Its top is at y = 1.
var slab = leveltest.Box(at(0, 0, 0), at(4, 1, 2))

func ramp(columns, rows int) []byte {
	return leveltest.Heightmap(columns, rows, func(column, row int) float64 { return float64(column+2*row) / 1000 })
}

func levelFolder() map[string][]byte {
	return map[string][]byte{
		"slab.obj": slab.OBJ(), "kit/slab.glb": slab.GLB(), "small.png": ramp(3, 2), "large.png": ramp(258, 3),
		"a.star": []byte("a = 1\n"), "broken.obj": []byte("v 0 0 0\nf 1 2 3\n"),
	}
}

func mustImport(t *testing.T, text string) (*World, *motion.Geometry) {
	t.Helper()
	w, err := ParseIn(leveltest.Folder(levelFolder()), "w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s := w.Scenes["s"]
	g := geo.Geometry(s.Geometry())
	if s.Level != nil {
		surface, _, err := level.Load(s.Level.Digest, w.LevelFiles.Get)
		if err != nil {
			t.Fatal(err)
		}
		g = g.WithLevel(surface)
	}
	return w, g
}

func TestSceneryIsWhereTheFileSays(t *testing.T) {
	// Each point is where a ray from above lands.
	for line, points := range map[string][]motion.Vec{
		"level: slab.obj":                                                   {at(3, 1, 1), at(-3, 0, 1)},
		`level: [.\kit\slab.glb]`:                                           {at(3, 1, 1), at(-3, 0, 1)},
		"level: {file: slab.obj, yaw: 1.5708}":                              {at(1, 1, -3), at(3, 0, 1)},
		"level: [{file: slab.obj, scale: [-1, 3, 1]}]":                      {at(-3, 3, 1), at(3, 0, 1)},
		"level: [slab.obj, {file: slab.obj, at: [9, 2, 0]}]":                {at(3, 1, 1), at(12, 3, 1)},
		"level: [{file: slab.obj, at: [0, -5, 0]}]":                         {at(3, -4, 1), at(99, -5, 99)},
		"level: [{file: slab.obj, at: [0, -500.5, 0]}]":                     {at(3, -499.5, 1), at(99, -500, 99)},
		"level: [slab.obj, {file: slab.obj, at: [900, -9, 0]}]":             {at(99, 0, 99)},
		"terrain: {spacing: 2, image: small.png, height: 100}":              {at(0, 0, 0), at(4, 0.2, 0), at(2, 0.3, 2)},
		"terrain: {spacing: 0.5, image: large.png, height: 10}":             {at(0, 0, 0), at(128, 2.56, 0), at(1, 0.06, 1)},
		"obstacles: [{center: [5, 1, 0], size: [6, 2, 1]}]":                 {at(7.5, 2, 0), at(5, 0, 1)},
		"obstacles: [{center: [0, 1, 0], size: [6, 2, 1], yaw: 0.7854}]":    {at(2, 2, -2), at(2, 0, 2)},
		"level: [{file: slab.obj, at: [10, 0, 0], yaw: -1.5708, scale: 2}]": {at(7, 2, 7), at(11, 0, 7)},
	} {
		w, g := mustImport(t, scene(line))
		for _, p := range points {
			from, to := at(p.X, 400, p.Z), at(p.X, -600, p.Z)
			share, _ := g.Raycast(from, to)
			if got := 400 - 1000*share; math.Abs(got-p.Y) > 0.003 {
				t.Errorf("%s: the surface of %v is at %v", line, p, got)
			}
		}
		stored := mustParse(t, string(w.JSON()))
		if !reflect.DeepEqual(stored.Scenes, w.Scenes) || stored.LevelFiles != nil {
			t.Errorf("%s: reads back as %s", line, stored.JSON())
		}
		if again, _ := mustImport(t, string(w.JSON())); !bytes.Equal(again.JSON(), w.JSON()) {
			t.Errorf("%s: its stored form loads as %s", line, again.JSON())
		}
		for _, form := range []string{scene(line), string(w.JSON())} {
			if err := compileSchema(t, "").Validate(asJSON(t, form)); err != nil {
				t.Errorf("the schema refuses %s: %v", form, err)
			}
		}
	}
}

func TestOnlyMeshesAndLargeTerrainsMakeALevel(t *testing.T) {
	for line, want := range map[string]bool{
		"level: []":       false,
		"level: slab.obj": true,
		"terrain: {spacing: 1, image: small.png, height: 1}":        false,
		"terrain: {spacing: 1, image: large.png, height: 1}":        true,
		"obstacles: [{center: [0, 1, 0], size: [1, 1, 1], yaw: 1}]": false,
	} {
		w, _ := mustImport(t, scene(line))
		if got := w.Scenes["s"].Geometry().Level != nil; got != want || (len(w.LevelFiles) > 0) != want {
			t.Errorf("%s: has a level: %t, and %d files", line, got, len(w.LevelFiles))
		}
	}
}

func TestLevelMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"level: ../a.obj":                                   `level: "../a.obj" leads outside the folder`,
		`level: kit\..\..\a.obj`:                            "leads outside the folder",
		"level: /srv/a.obj":                                 `level: "/srv/a.obj" is absolute`,
		`level: C:\a.obj`:                                   "is absolute",
		"level: https://example.invalid/a.glb":              "is a URL",
		"level: 5":                                          "level: expected a file's path, or {file, at, yaw, scale}",
		"level: [{at: [0, 0, 0]}]":                          "level.0.file: missing",
		"level: [{file: slab.obj, yaw: 90}]":                "level.0.yaw: is in radians, from -2π to 2π; for 90 degrees write 1.5708",
		"level: [{file: slab.obj, scale: 0}]":               "level.0.scale: must not be 0",
		"level: {digest: abc}":                              "level.digest: expected 64 hexadecimal digits",
		"level: [slab.obj, absent.obj]":                     `level.1: "absent.obj": file does not exist`,
		"level: [slab.obj, broken.obj]":                     `level.1: "broken.obj": line 2: a face names vertex 2`,
		"level: castle.fbx":                                 `level: "castle.fbx": its name does not end in .glb, .gltf or .obj`,
		"terrain: {spacing: 1, image: ../a.png, height: 1}": "terrain.image: \"../a.png\" leads outside",
		"terrain: {spacing: 1, image: slab.obj, height: 1}": `terrain.image: "slab.obj": it cannot be read as a PNG`,
		"terrain: {spacing: 1, image: small.png}":           "terrain.height: missing",
		"terrain: {spacing: 1, image: small.png, heights: [[0, 0], [0, 0]]}":  "terrain.image: a terrain has either heights or an image",
		"obstacles: [{min: [0, 0, 0], max: [1, 1, 1], yaw: 1}]":               "obstacles.0: an obstacle is either {min, max} or",
		"obstacles: [{center: [0, 0, 0], size: [1, 0, 1]}]":                   "obstacles.0.size: must be greater than 0",
		"obstacles: [{center: [999999, 0, 0], size: [1, 1, 9], yaw: 1.5708}]": "obstacles.0: reaches beyond",
	} {
		_, err := ParseIn(leveltest.Folder(levelFolder()), "w.yaml", []byte(scene(line)))
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || problems[0].Line != 4 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want only %s", line, err, want)
		}
	}
}

func TestATextWithoutAFolderSaysWhatToDo(t *testing.T) {
	imported, _ := mustImport(t, scene("level: slab.obj"))
	_, stored := ParseIn(nil, "w.yaml", imported.JSON())
	_, mesh := Parse("w.yaml", []byte(scene("level: slab.obj")))
	_, image := Parse("w.yaml", []byte(scene("terrain: {spacing: 1, image: small.png, height: 1}")))
	for _, err := range []error{stored, mesh, image} {
		if err == nil || !strings.Contains(err.Error(), "cli.MainFS") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnEmbeddedWorldFindsItsFilesBesideIt(t *testing.T) {
	files := leveltest.Folder(map[string][]byte{
		"game/w.yaml": []byte(scene("level: slab.obj", "script: a.star")), "game/slab.obj": slab.OBJ(), "game/a.star": []byte("a = 1\r\n"),
	})
	w, err := LoadFS(files, "game/w.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if s := w.Scenes["s"]; s.Script.Source != "a = 1\n" || w.Imported["s"].Triangles != len(slab) {
		t.Errorf("got %s", w.JSON())
	}
}

func TestLevelsOnDisk(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "world")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.CopyFS(dir, leveltest.Folder(levelFolder())))
	file, mesh := filepath.Join(dir, "w.yaml"), filepath.Join(dir, "slab.obj")
	load := func(lines ...string) (*World, []string, error) {
		check(os.WriteFile(file, []byte(scene(lines...)), 0o600))
		return LoadWithPaths(file)
	}

	// The second time, the level is remembered.
	var first *World
	for range 2 {
		w, paths, err := load("level: slab.obj", "terrain: {spacing: 1, image: small.png, height: 1}")
		if want := []string{mesh, filepath.Join(dir, "small.png")}; err != nil || !slices.Equal(paths, want) {
			t.Fatalf("got %v and the paths %q", err, paths)
		}
		first = w
	}
	check(os.WriteFile(mesh, slab.Moved(at(1, 0, 0)).OBJ(), 0o600))
	edited, err := Load(file)
	check(err)
	if edited.Scenes["s"].Level.Digest == first.Scenes["s"].Level.Digest {
		t.Error("an edited mesh has the same digest")
	}
	if _, paths, err := load("level: later.obj"); err == nil || !slices.Equal(paths, []string{filepath.Join(dir, "later.obj")}) {
		t.Errorf("a missing file gives %v and the paths %q", err, paths)
	}

	check(os.WriteFile(filepath.Join(outer, "other.obj"), slab.OBJ(), 0o600))
	check(os.Symlink("../other.obj", filepath.Join(dir, "out.obj")))
	check(os.Symlink("slab.obj", filepath.Join(dir, "in.obj")))
	if _, _, err := load("level: out.obj"); err == nil || !strings.Contains(err.Error(), `"out.obj": path escapes`) {
		t.Errorf("a link that leaves the folder gives %v", err)
	}
	_, _, err = load("level: in.obj")
	check(err)
}
