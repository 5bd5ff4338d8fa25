package meshfile

import (
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/motion"
)

var v = leveltest.V

func readFrom(name string, files map[string][]byte) ([]Triangle, error) {
	return Read(name, func(name string) ([]byte, error) {
		if data, found := files[name]; found {
			return data, nil
		}
		return nil, fs.ErrNotExist
	})
}

// checkTriangles compares with triangles in a file's own axes.
func checkTriangles(t *testing.T, got []Triangle, err error, want ...Triangle) {
	t.Helper()
	same := func(a, b Triangle) bool {
		return slices.EqualFunc(a[:], b[:], func(p, q motion.Vec) bool { return p.Distance(v(-q.X, q.Y, q.Z)) < 1e-4 })
	}
	if err != nil || !slices.EqualFunc(got, want, same) {
		t.Errorf("got %v, %v\nwant, with x negated, %v", got, err, want)
	}
}

// checkRefused also shows that the refusal came before much was allocated.
func checkRefused(t *testing.T, name string, files map[string][]byte, want string) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readFrom(name, files)
	runtime.ReadMemStats(&after)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 32<<20 {
		t.Errorf("%s: %d bytes were allocated", want, allocated)
	}
}

func TestEachFormatGivesTheSameHouse(t *testing.T) {
	house := leveltest.House()
	for name, data := range map[string][]byte{"House.OBJ": house.OBJ(), "house.glb": house.GLB(), "house.gltf": house.GLB()} {
		got, err := readFrom(name, map[string][]byte{name: data})
		if err != nil || len(got) != len(house) {
			t.Fatalf("%s gives %d triangles, %v", name, len(got), err)
		}
		for i := range got {
			for corner := range 3 {
				if got[i][corner].Distance(house[i][corner]) > 1e-5 {
					t.Fatalf("%s: triangle %d is %v, not %v", name, i, got[i], house[i])
				}
			}
		}
	}
}

func TestWhatIsFoundInPlaceOfALevel(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
	for _, test := range []struct{ name, text, want string }{
		{"a.glb", pointer, "Git LFS pointer"},
		{"a.obj", pointer, "Git LFS pointer"},
		{"a.glb", "", "it is empty"},
		{"a.glb", "<!DOCTYPE html>", "neither GLB nor glTF's JSON"},
		{"a.obj", "<!DOCTYPE html>", "holds no triangles"},
		{"a.blend", "BLENDER", "export the level"},
	} {
		checkRefused(t, test.name, map[string][]byte{test.name: []byte(test.text)}, test.want)
	}
}

func TestDecorationIsAWord(t *testing.T) {
	for name, want := range map[string]bool{
		"nocol": true, "Ivy_nocol": true, "Ivy-NoCol.001": true, "NOCOL grass": true, "Ivy_nocol.001_Mesh.004": true, "Ivy_nocol (2)": true,
		"": false, "Monocolour": false, "nocolumn": false, "no_col": false,
	} {
		if isDecoration(name) != want {
			t.Errorf("%q: got %t", name, !want)
		}
	}
}

func fuzz(f *testing.F, name string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		triangles, _ := readFrom(name, map[string][]byte{name: data})
		if len(triangles) > MaxTriangles {
			t.Fatalf("%d triangles", len(triangles))
		}
		for _, corners := range triangles {
			for _, p := range corners {
				if sum := p.X + p.Y + p.Z; math.IsNaN(sum) || math.IsInf(sum, 0) {
					t.Fatal(corners)
				}
			}
		}
	})
}

func FuzzOBJ(f *testing.F) {
	fuzz(f, "a.obj", leveltest.Floor(0, 0, 1, 1, 0).OBJ(), []byte("g nocol\r\no a\nv 0 0 0\nv 2 0 1\nv 0 0 2 \\\n1\nv 1 0 1\nf 1/1 2//1 -2 -1 # a dart"))
}

func FuzzGLTF(f *testing.F) {
	var seeds [][]byte
	for _, test := range gltfSamples {
		seeds = append(seeds, glb(test.changes), inlineGLTF(test.changes))
	}
	fuzz(f, "a.glb", seeds...)
}
