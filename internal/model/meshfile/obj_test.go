package meshfile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/areamesh/areamesh/pkg/motion"
)

const threeVertices = "v 1 0 0\nv 0 2 0\nv 0 0 3\n"

func readText(text string) ([]Triangle, error) {
	return readFrom("a.obj", map[string][]byte{"a.obj": []byte(text)})
}

func TestOBJAsEditorsWriteIt(t *testing.T) {
	const plain = threeVertices + "f 1 2 3\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":                plain,
		"no last line end":     strings.TrimSpace(plain),
		"CRLF and a mark":      "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                   strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":               wide,
		"Latin-1":              "o T\xfcr\n" + plain,
		"tabs and spaces":      " \t" + strings.ReplaceAll(plain, " ", " \t "),
		"textures and normals": "mtllib absent.mtl\nusemtl stone\ns off\nvt 0 0\nvn 0 1 0\n" + threeVertices + "f 1/1 2//1 3/1/1\n",
		"negative indices":     threeVertices + "f -3 -2 -1\nv 9 9 9\n",
		"later vertices":       "f 1 2 3\n" + threeVertices,
		"colours and weights":  "v 1 0 0 0.5 0.5 0.5\nv -0 +2. .0 1\nv 0 0 0.3E+01\nf 1 2 3\n",
		"continued lines":      threeVertices + "f 1 \\\r\n 2\\  \n3\n",
		"comments":             "# from C:\\levels\\\n" + threeVertices + "f 1 2 3 # 4\n",
		"lines and points":     plain + "l 1 2\np 3\nf 1 2\n",
		"decoration":           threeVertices + "o ivy_nocol.001\ng leaves\nf 3 2 1\no wall\ng a nocol\nf 2 1 3\ng bricks\nf 1 2 3\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := readText(text)
			checkTriangles(t, got, err, Triangle{v(1, 0, 0), v(0, 2, 0), v(0, 0, 3)})
		})
	}
}

func TestBrokenOBJ(t *testing.T) {
	for want, text := range map[string]string{
		`line 1: expected a finite number, found "nan"`:          "v nan 0 0\n" + threeVertices + "f 1 2 3",
		`line 2: expected a finite number, found "1,5"`:          "\r\nv 1,5 0 0\n" + threeVertices + "f 1 2 3",
		"line 5: a vertex needs 3 numbers, but has 2":            threeVertices + "f 1 2 3\nv 1 2",
		"line 4: a face names vertex 4, but the vertices are 1 ": threeVertices + "f 1 2 4",
		"line 4: a face names vertex 0":                          threeVertices + "f 0 1 2",
		"line 4: a face names vertex -4":                         threeVertices + "f -4 1 2",
		`line 4: expected the number of a vertex, found "x"`:     threeVertices + "f 1 2 x",
		"curved surfaces are not supported":                      threeVertices + "surf 0 1 0 1 1 2 3",
		"holds no triangles":                                     threeVertices,
		"a face has 10002 corners":                               threeVertices + "f" + strings.Repeat(" 1 2 3", 3334),
		"the limit for a scene's level is 2000000":               threeVertices + strings.Repeat("f"+strings.Repeat(" 1 2 3", 3000)+"\n", 230),
	} {
		checkRefused(t, "a.obj", map[string][]byte{"a.obj": []byte(text)}, want)
	}
}

// Triangles that overlap, or reach outside their polygon, add up to more than its area.
func TestPolygonsAreCoveredExactly(t *testing.T) {
	outlines := [][][2]float64{
		{{0, 0}, {4, 2}, {0, 4}, {1, 2}},
		// A wall with a doorway, and corners in line.
		{{0, 0}, {2, 0}, {2, 2}, {3, 2}, {3, 0}, {5, 0}, {5, 2}, {5, 3}, {2, 3}, {0, 3}, {0, 2}},
		// A floor with a hole, which a cut leads to.
		{{0, 0}, {6, 0}, {6, 6}, {0, 6}, {0, 0}, {2, 2}, {2, 4}, {4, 4}, {4, 2}, {2, 2}},
		// An L whose inner corner is written twice.
		{{0, 0}, {4, 0}, {4, 1}, {1, 1}, {1, 1}, {1, 4}, {0, 4}},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		var star [][2]float64
		for angle := 0.0; angle < 2*math.Pi; angle += 0.1 + random.Float64()/2 {
			radius := 1 + 9*random.Float64()
			star = append(star, [2]float64{radius * math.Cos(angle), radius * math.Sin(angle)})
		}
		outlines = append(outlines, star)
	}
	for _, outline := range outlines {
		want := 0.0
		for i, a := range outline {
			b := outline[(i+1)%len(outline)]
			want += (a[0]*b[1] - a[1]*b[0]) / 2
		}
		// Each corner comes first once, in both directions, in a plane that is level and in one that is aslant.
		for variant := range 4 * len(outline) {
			first := variant / 4
			corners := slices.Concat(outline[first:], outline[:first])
			if variant&1 != 0 {
				slices.Reverse(corners)
			}
			across, up := v(1, 0, 0), v(0, 0, 1)
			if variant&2 != 0 {
				across, up = v(0.6, 0, 0.8), v(-0.48, 0.8, 0.36)
			}
			if got := coveredArea(t, corners, across, up); math.Abs(got-want) > 1e-3 {
				t.Fatalf("%v along %v: the triangles cover %v, not %v", corners, across, got, want)
			}
		}
	}
}

func coveredArea(t *testing.T, corners [][2]float64, across, up motion.Vec) (area float64) {
	var vertices, face string
	for i, c := range corners {
		p := across.Scale(c[0]).Add(up.Scale(c[1]))
		vertices += fmt.Sprintf("v %.6f %.6f %.6f\n", p.X, p.Y, p.Z)
		face += fmt.Sprint(" ", i+1)
	}
	triangles, err := readText(vertices + "f" + face)
	if err != nil || len(triangles) != len(corners)-2 {
		t.Fatalf("%v gives %d triangles, %v", corners, len(triangles), err)
	}
	for _, c := range triangles {
		area += cross(c[1].Sub(c[0]), c[2].Sub(c[0])).Length() / 2
	}
	return area
}
