package levelcheck

import (
	"image"
	"image/color"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
)

var v = leveltest.V

// survey takes the keys of scene s. The world also has the scene "other".
func survey(t *testing.T, keys string) *Survey {
	t.Helper()
	folder := leveltest.Folder(map[string][]byte{
		"house.glb":  leveltest.House().GLB(),
		"crate.obj":  leveltest.Box(v(-1.5, 0, -1.5), v(1.5, 3, 1.5)).OBJ(),
		"deck.obj":   leveltest.Floor(0, 0, 10, 10, 3).OBJ(),
		"hills.obj":  leveltest.Rolling(800, 1).OBJ(),
		"cliffs.png": leveltest.Heightmap(301, 301, func(column, _ int) float64 { return float64(column / 2 % 2) }),
		"large.png":  leveltest.Heightmap(301, 11, func(column, _ int) float64 { return float64(column) / 300 }),
	})
	text := "{name: w, start: s, scenes: {other: {portals: {in: {at: [0, 0, 0], to: s, arrive: [0, 0, -20]}}}, s: {" + keys + "}}}"
	w, err := worldfile.ParseIn(folder, "w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(w, "s")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFigures(t *testing.T) {
	for keys, want := range map[string]Report{
		// A deck that nobody can get onto, and the ground under it.
		"level: deck.obj": {Triangles: 2, Tiles: 4, WalkableArea: 200, ReachableArea: 100},
		// From the deck, one can drop to the ground.
		"level: deck.obj, spawn_points: [[5, 3, 5]]":           {Triangles: 2, Tiles: 4, WalkableArea: 200, ReachableArea: 200},
		"terrain: {image: large.png, height: 9, spacing: 0.5}": {Patches: 3, WalkableArea: 750, ReachableArea: 750},
	} {
		got := survey(t, keys).Report
		if got.Triangles != want.Triangles || got.Tiles != want.Tiles || got.Patches != want.Patches || len(got.Warnings) > 0 ||
			math.Abs(got.WalkableArea-want.WalkableArea) > 5 || math.Abs(got.ReachableArea-want.ReachableArea) > 5 {
			t.Errorf("%s: got %+v, want %+v", keys, got, want)
		}
	}
}

func TestCliffsAreNotWalkableOnGroundThatIsTooLargeToBake(t *testing.T) {
	// Every other strip of the terrain is a cliff.
	s := survey(t, "terrain: {image: cliffs.png, height: 20, spacing: 5}, areas: {main: {min: [-30, -10, -30], max: [1500, 99, 1500]}}, spawn_points: [[2, 0, 2]]")
	if share := s.WalkableArea / (1500 * 1500); math.Abs(share-0.5) > 0.05 {
		t.Errorf("%.2f of the terrain is walkable", share)
	}
	panel := image.NewRGBA(image.Rect(0, 0, 500, 500))
	s.drawFloor(panel, newView(s.outline, 500), floor{polygons: s.polygons})
	drawn := 0
	for alpha := 3; alpha < len(panel.Pix); alpha += 4 {
		drawn += int(panel.Pix[alpha] / 255)
	}
	if share := float64(drawn) / (500 * 500); math.Abs(share-0.5) > 0.15 {
		t.Errorf("%.2f of the picture shows a floor", share)
	}
}

func TestWarnings(t *testing.T) {
	const house = "level: house.glb, "
	const pen = "obstacles: [{min: [-4, 0, -4], max: [4, 3, -3]}, {min: [-4, 0, 3], max: [4, 3, 4]}, {min: [-4, 0, -4], max: [-3, 3, 4]}, {min: [3, 0, -4], max: [4, 3, 4]}], "
	for keys, want := range map[string]string{
		house + "spawn_points: [[0, 0, -10], [-3, 3, 0], [4.5, 1.75, 0.25]], portals: {up: {at: [-3, 3, 3], to: other}}": "",
		// A portal may reach into a wall.
		house + "portals: {hatch: {at: [-6, 0, 0], to: other}}":  "",
		"level: hills.obj, spawn_points: [[3, 9, 3], [0, 2, 0]]": "",
		"level: crate.obj, physics: false":                       "",

		house + "portals: {roof: {at: [0, 6, 0], to: other}}":                         "scenes.s.portals.roof: it stands at [0, 6, 0], which cannot be reached",
		house + "spawn_points: [[0, 0, -10], [0, 6, 0]]":                              "scenes.s.spawn_points.1: [0, 6, 0] cannot be reached on foot from spawn 0",
		house + "spawn_points: [[-5.9, 0, 0]]":                                        "scenes.s.spawn_points.0: [-5.9, 0, 0] is in a wall",
		"level: crate.obj":                                                            "scenes.s.spawn_points.0: [0, 0, 0] cannot be reached or left",
		"level: [{file: crate.obj, at: [0, 0, -20]}]":                                 "scenes.other.portals.in.arrive: [0, 0, -20] cannot be reached or left",
		"level: [{file: crate.obj, scale: 3}], spawn_points: [[0, 0, 0], [20, 0, 0]]": "scenes.s.spawn_points.0: [0, 0, 0] cannot be reached on foot from spawn 1",
		"level: [{file: crate.obj, at: [900, 0, 0]}]":                                 "scenes.s.level: 12 of its 12 triangles are outside the scene's areas",
		pen + "spawn_points: [[9, 0, 0]], portals: {a: {at: [0, 0, 0], to: other}}":   "scenes.s.portals.a: it stands at [0, 0, 0], which cannot be reached",
	} {
		got := survey(t, keys).Warnings
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], want)) {
			t.Errorf("%s:\ngot  %q\nwant %s", keys, got, want)
		}
	}
}

func TestThePictureTellsFloorsApart(t *testing.T) {
	s := survey(t, "level: house.glb, portals: {roof: {at: [0, 6, 0], to: other}, upstairs: {at: [-3, 3, 0], to: other}}")
	floors := s.floors()
	if len(floors) != 3 {
		t.Fatalf("there are %d floors", len(floors))
	}
	for want, y := range []float64{0, 3, 6} {
		if got := s.floorOf(v(-3, y, 0), floors); got != want {
			t.Errorf("y = %v is on floor %d", y, got)
		}
	}
	// Floors are told apart even if none of them can be reached.
	shut := survey(t, "level: [house.glb, {file: crate.obj, at: [0, 0, -8]}], spawn_points: [[0, 0, -8]]")
	if count := len(shut.floors()); count != 3 {
		t.Errorf("there are %d floors out of reach", count)
	}
	picture := s.Picture().(*image.RGBA)
	counts := map[color.RGBA]int{}
	for pixel := range slices.Chunk(picture.Pix, 4) {
		counts[color.RGBA{pixel[0], pixel[1], pixel[2], pixel[3]}]++
	}
	const inLegend = 12 * 12
	for _, colour := range []color.RGBA{lowFloor, unreachable, floorBelow, nothing, entryMark, portalMark, wrongMark} {
		if counts[colour] <= inLegend {
			t.Errorf("%v is only in the legend", colour)
		}
	}
}
