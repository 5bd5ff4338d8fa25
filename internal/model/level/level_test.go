package level

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

func TestADigestHasOneSpelling(t *testing.T) {
	// The SHA-256 of "abc", from FIPS 180.
	const text = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	if got, err := ParseDigest(text); err != nil || got != DigestOf([]byte("abc")) || got.String() != text {
		t.Errorf("got %v, %v", got, err)
	}
	for _, other := range []string{"", text[2:], text + "00", strings.ToUpper(text), " " + text, text[:63] + "g"} {
		if _, err := ParseDigest(other); err == nil {
			t.Errorf("%q is taken for a digest", other)
		}
	}
}

// oneTriangle returns a level whose ground is 2 m down, with a triangle 1 m up.
func oneTriangle(t *testing.T) (*schemas.LevelIndex, Files) {
	tiles, err := motion.EncodeTiles(slices.Values([]motion.Triangle{{{X: 8, Y: 1, Z: 8}, {X: 20, Y: 1, Z: 8}, {X: 8, Y: 1, Z: 20}}}))
	if err != nil {
		t.Fatal(err)
	}
	files := Files{}
	digest := files.Add(tiles[motion.TileID{}])
	return &schemas.LevelIndex{Format: Format, Ground: -2000, Tiles: []*schemas.LevelIndex_Tile{{Digest: digest[:]}}}, files
}

func load(t *testing.T, index *schemas.LevelIndex, files Files) (*motion.Level, error) {
	encoded, err := proto.Marshal(index)
	if err != nil {
		t.Fatal(err)
	}
	loaded, _, err := Load(files.Add(encoded), files.Get)
	return loaded, err
}

func TestALevelIsPutTogetherFromItsFiles(t *testing.T) {
	index, files := oneTriangle(t)
	loaded, err := load(t, index, files)
	if err != nil {
		t.Fatal(err)
	}
	bare := &motion.Geometry{Bounds: motion.Box{}.Grow(50)}
	g := bare.WithLevel(loaded)
	if on, beside := g.Ground(motion.Vec{X: 10, Y: 5, Z: 10}), g.Ground(motion.Vec{Y: 5}); on != 1 || beside != -2 {
		t.Errorf("the ground is at %v on the triangle, and at %v beside it", on, beside)
	}
}

func TestALevelThatIsNotWholeIsRefusedWithTheCause(t *testing.T) {
	for words, spoil := range map[string]func(*schemas.LevelIndex){
		"format 2":     func(index *schemas.LevelIndex) { index.Format = 2 },
		"names a file": func(index *schemas.LevelIndex) { index.Navigation = [][]byte{{1}} },
		"is missing":   func(index *schemas.LevelIndex) { index.Tiles[0].Digest[0]++ },
		"tile (1, 0)":  func(index *schemas.LevelIndex) { index.Tiles[0].X = 1 },
		"names 0 patches": func(index *schemas.LevelIndex) {
			index.Terrain = &schemas.LevelIndex_Terrain{Spacing: 1, Columns: 300, Rows: 300}
		},
	} {
		index, files := oneTriangle(t)
		spoil(index)
		if _, err := load(t, index, files); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}
