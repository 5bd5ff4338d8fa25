package levelbuild

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/png"
	"io/fs"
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
	"github.com/areamesh/areamesh/schemas"
)

// input places files as they are, in a scene that reaches 500 m from the origin.
func input(files ...string) Input {
	in := Input{Geometry: &schemas.Geometry{Bounds: geo.BoxMessage(motion.Box{}.Grow(500))}}
	for _, file := range files {
		in.Parts = append(in.Parts, Part{File: file, Scale: leveltest.V(1, 1, 1)})
	}
	return in
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func TestTheSameTrianglesGiveTheSameLevel(t *testing.T) {
	house := leveltest.House()
	reversed := slices.Clone(house)
	slices.Reverse(reversed)
	folder := leveltest.Folder(map[string][]byte{"a.obj": house.OBJ(), "b.glb": house.GLB(), "c.obj": reversed.OBJ()})
	first := must(build(newSources(folder), input("a.obj")))
	for _, name := range []string{"a.obj", "b.glb", "c.obj"} {
		if again := must(build(newSources(folder), input(name))); again.Digest != first.Digest {
			t.Errorf("%s gives another digest", name)
		}
	}
	index := must(level.ParseIndex(first.Files[first.Digest]))
	if len(index.Tiles) != 4 || int(index.Triangles) != len(house) || len(index.Navigation) == 0 || len(first.Files) != len(level.Contents(index))+1 {
		t.Errorf("%d files, with the index %v", len(first.Files), index)
	}
}

type countingFS struct {
	fs.StatFS
	opened int
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.opened++
	return c.StatFS.Open(name)
}

func TestWorkIsNotRepeated(t *testing.T) {
	files := leveltest.Folder(map[string][]byte{"a.obj": leveltest.Floor(1, 1, 5, 5, 1).OBJ()})
	folder := &countingFS{StatFS: files}
	in := input("a.obj", "a.obj", "a.obj")
	first := must(Build(folder, in))
	if folder.opened != 1 || first.Triangles != 6 {
		t.Errorf("the file was opened %d times, for %d triangles", folder.opened, first.Triangles)
	}
	if must(Build(folder, in)) != first {
		t.Error("the same level was built again")
	}
	in.Geometry.Obstacles = []int32{2000, 0, 2000, 3000, 4000, 3000}
	second := must(Build(folder, in))
	if second.Digest == first.Digest {
		t.Error("a new obstacle left the navigation mesh as it was")
	}
	files["a.obj"].Data = leveltest.Floor(1, 1, 5, 5, 2).OBJ()
	if must(Build(folder, in)).Digest == second.Digest {
		t.Error("an edit of the same size went unnoticed")
	}
}

func TestLimitsNameTheFile(t *testing.T) {
	dir := t.TempDir()
	folder := leveltest.Folder(map[string][]byte{
		"small.obj": leveltest.Floor(0, 0, 1, 1, 0).OBJ(), "hills.glb": leveltest.Rolling(20_000, 1).GLB(),
		"sky.obj": leveltest.Floor(-9e5, -9e5, 9e5, 9e5, 9).OBJ(), "plain.obj": leveltest.Floor(-9e3, -9e3, 9e3, 9e3, 0).OBJ(),
		"far.obj": leveltest.Floor(0, 0, 1, 2e6, 0).OBJ(), "deck.obj": leveltest.Floor(0, 0, 200, 200, 0).OBJ(), "folder.obj/a": nil, "large.glb": nil,
	})
	if err := os.CopyFS(dir, folder); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(dir, "large.glb"), MaxSourceBytes); err != nil {
		t.Fatal(err)
	}
	stack := input(slices.Repeat([]string{"deck.obj"}, 240)...)
	for i := range stack.Parts {
		stack.Parts[i].At.Y = float64(2 * i)
	}
	for want, in := range map[string]Input{
		`"deck.obj": too many surfaces lie above one another`:           stack,
		`"hills.glb": with it, the scene's level has 2020000 triangles`: input(slices.Repeat([]string{"hills.glb"}, 9999)...),
		`"sky.obj": the triangles are too large`:                        input("small.obj", "sky.obj"),
		`"plain.obj": the triangles cover more than 65536 tiles`:        input("small.obj", "plain.obj"),
		`"far.obj": the triangle`:                                       input("far.obj"),
		`"folder.obj": it is not a file`:                                input("folder.obj"),
		`"large.glb": with its 268435456 bytes`:                         input("small.obj", "large.glb"),
	} {
		if _, err := Build(os.DirFS(dir), in); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func encodePNG(picture image.Image) []byte {
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func heightsOf(data []byte) ([][]float64, error) {
	return SmallTerrain(leveltest.Folder(map[string][]byte{"a.png": data}), "a.png", 255, 257)
}

func TestGreyIsReadHoweverItWasSaved(t *testing.T) {
	grey := &image.Gray{Pix: []uint8{0, 68, 255, 170, 136, 17}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}
	translucent := image.NewNRGBA(grey.Rect)
	for i, shade := range grey.Pix {
		translucent.SetNRGBA(i%3, i/3, color.NRGBA{shade, shade, shade, uint8(i)})
	}
	pictures := []image.Image{grey, translucent}
	for _, other := range []draw.Image{image.NewGray16(grey.Rect), image.NewRGBA(grey.Rect), image.NewRGBA64(grey.Rect), image.NewPaletted(grey.Rect, palette.Plan9)} {
		draw.Draw(other, grey.Rect, grey, image.Point{}, draw.Src)
		pictures = append(pictures, other)
	}
	for _, picture := range pictures {
		if got, err := heightsOf(encodePNG(picture)); !reflect.DeepEqual(got, [][]float64{{0, 68, 255}, {170, 136, 17}}) {
			t.Errorf("%T gives %v, %v", picture, got, err)
		}
	}
	fine := must(heightsOf(leveltest.Heightmap(2, 2, func(column, _ int) float64 { return float64(column) / 0xffff })))
	if fine[0][1] != 0.004 {
		t.Errorf("one step of 16 bits is %v m", fine[0][1])
	}
}

func TestBrokenHeightmaps(t *testing.T) {
	coloured := image.NewRGBA(image.Rect(0, 0, 2, 2))
	coloured.SetRGBA(1, 0, color.RGBA{200, 0, 0, 255})
	whole := encodePNG(coloured)
	// The header's chunk is bytes 12 to 29, starts with its name and the size, and is followed by a checksum.
	vast := slices.Clone(whole)
	binary.BigEndian.PutUint64(vast[16:], 100_000<<32|100_000)
	binary.BigEndian.PutUint32(vast[29:], crc32.ChecksumIEEE(vast[12:29]))
	for want, data := range map[string][]byte{
		"its pixel at 1, 0 is not grey":  whole,
		"it cannot be read as a PNG":     whole[:len(whole)-20],
		"it has 100000 by 100000 pixels": vast,
		"it has 1 by 9 pixels":           encodePNG(image.NewGray(image.Rect(0, 0, 1, 9))),
	} {
		if _, err := heightsOf(data); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkImport(b *testing.B) {
	for _, triangles := range []int{100_000, 1_000_000} {
		for name, encode := range map[string]func(leveltest.Mesh) []byte{"town.glb": leveltest.Mesh.GLB, "town.obj": leveltest.Mesh.OBJ} {
			b.Run(fmt.Sprint(triangles, "/", name), func(b *testing.B) {
				folder := leveltest.Folder(map[string][]byte{name: encode(leveltest.Town(triangles))})
				b.ReportAllocs()
				for b.Loop() {
					built := must(build(newSources(folder), input(name)))
					b.ReportMetric(float64(built.Bytes)/1e6, "MB-stored")
				}
			})
		}
	}
}
