package motion

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
)

const (
	// MaxTiles is the most tiles that a level may have.
	MaxTiles = 1 << 16

	tileFormat       = 1
	maxTileTriangles = 1 << 20
	// maxListings bounds the triangles of all tiles together, where one counts in each tile that it reaches.
	maxListings = 6_000_000
	// maxTileTests bounds how often a triangle is compared with a tile.
	maxTileTests = 1 << 27
	maxQuanta    = MaxCoordinate / quantum
	lastTile     = MaxCoordinate/TileSize + 1
)

// EncodeTiles rounds triangles to 1/1024 m, drops those that then have no area or are there twice,
// and gives each tile all that a body in it can touch. The bytes depend neither on the processor,
// nor on the order of the triangles or of their corners. docs/collision.md gives the format.
func EncodeTiles(triangles iter.Seq[Triangle]) (map[TileID][]byte, error) {
	tiles, err := sortIntoTiles(triangles)
	if err != nil {
		return nil, err
	}
	encoded := make(map[TileID][]byte, len(tiles))
	for _, id := range slices.SortedFunc(maps.Keys(tiles), compareTiles) {
		data := encodeTile(id, tiles[id])
		delete(tiles, id)
		if _, err := DecodeTile(data); err != nil {
			return nil, err
		}
		encoded[id] = data
	}
	return encoded, nil
}

func sortIntoTiles(triangles iter.Seq[Triangle]) (map[TileID][]face, error) {
	tiles := map[TileID][]face{}
	var listings, tests int64
	for t := range triangles {
		if !t[0].Valid() || !t[1].Valid() || !t[2].Valid() {
			return nil, fmt.Errorf("the triangle %v has a corner that is not within ±%d", t, MaxCoordinate)
		}
		f := quantise(t)
		if c := f.from(f[0].vec()); cross(c.b, c.c) == (Vec{}) {
			continue
		}
		under := squaresUnder(f.bounds().Grow(touchMargin), TileSize)
		tests += under.count()
		if tests > maxTileTests {
			return nil, fmt.Errorf("the triangles are too large for their number, such as %v", t)
		}
		for s := range under.all() {
			id := TileID{s.x, s.z}
			if !f.comesNear(id.origin().Add(Vec{X: TileSize / 2, Z: TileSize / 2}), TileSize) {
				continue
			}
			tiles[id] = append(tiles[id], f)
			listings++
			if len(tiles) > MaxTiles {
				return nil, fmt.Errorf("the triangles cover more than %d tiles of %d m", MaxTiles, TileSize)
			}
		}
		if listings > maxListings {
			return nil, fmt.Errorf("there are more than %d triangles, counting each in every tile of %d m that it reaches", maxListings, TileSize)
		}
	}
	return tiles, nil
}

func quantise(t Triangle) (f face) {
	round := func(x float64) int32 { return int32(math.Round(x / quantum)) }
	for i, p := range t {
		f[i] = vertex{round(p.X), round(p.Y), round(p.Z)}
	}
	slices.SortFunc(f[:], func(v, w vertex) int { return cmp.Or(cmp.Compare(w.y, v.y), compareVertices(v, w)) })
	return f
}

// compareVertices goes through squares of 4 m, so that neighbours are close in the bytes and in memory.
func compareVertices(v, w vertex) int {
	switch {
	case v.z>>12 != w.z>>12:
		return cmp.Compare(v.z, w.z)
	case v.x>>12 != w.x>>12:
		return cmp.Compare(v.x, w.x)
	case v.z != w.z:
		return cmp.Compare(v.z, w.z)
	case v.x != w.x:
		return cmp.Compare(v.x, w.x)
	}
	return cmp.Compare(v.y, w.y)
}

func encodeTile(id TileID, faces []face) []byte {
	numbers := make(map[vertex]int32, len(faces))
	for _, f := range faces {
		for _, v := range f {
			numbers[v] = 0
		}
	}
	vertices := slices.SortedFunc(maps.Keys(numbers), compareVertices)
	for i, v := range vertices {
		numbers[v] = int32(i)
	}
	triples := make([][3]int32, len(faces))
	for i, f := range faces {
		triples[i] = [3]int32{numbers[f[0]], numbers[f[1]], numbers[f[2]]}
	}
	slices.SortFunc(triples, func(s, t [3]int32) int { return slices.Compare(s[:], t[:]) })
	triples = slices.Compact(triples)

	data := appendNumbers([]byte{tileFormat}, id.X, id.Z, int32(len(vertices)), int32(len(triples)))
	var last vertex
	for _, v := range vertices {
		data = appendNumbers(data, v.x-last.x, v.y-last.y, v.z-last.z)
		last = v
	}
	var first int32
	for _, t := range triples {
		data = appendNumbers(data, t[0]-first, t[1]-t[0], t[2]-t[0])
		first = t[0]
	}
	return data
}

// DecodeTile reads what [EncodeTiles] wrote. It is safe on any bytes.
func DecodeTile(data []byte) (*Tile, error) {
	r, err := newReader(data, tileFormat, "tile")
	if err != nil {
		return nil, err
	}
	id := TileID{r.after(0, -lastTile, lastTile), r.after(0, -lastTile, lastTile)}
	// Each vertex and each triangle takes at least three bytes.
	most := int64(len(data) / 3)
	vertexCount, faceCount := r.after(0, 0, most), r.after(0, 0, most)
	if faceCount > maxTileTriangles || vertexCount > 3*maxTileTriangles {
		at := id.origin()
		return nil, fmt.Errorf("the tile of %d m at x = %.0f, z = %.0f has more than %d triangles", TileSize, at.X, at.Z, maxTileTriangles)
	}
	vertices := make([]vertex, vertexCount)
	var last vertex
	for i := range vertices {
		last = vertex{r.after(int64(last.x), -maxQuanta, maxQuanta), r.after(int64(last.y), -maxQuanta, maxQuanta), r.after(int64(last.z), -maxQuanta, maxQuanta)}
		vertices[i] = last
	}
	faces := make([]face, faceCount)
	var a int32
	for i := range faces {
		a = r.after(int64(a), 0, int64(vertexCount)-1)
		b, c := r.after(int64(a), 0, int64(vertexCount)-1), r.after(int64(a), 0, int64(vertexCount)-1)
		if r.damaged || vertices[a].y < vertices[b].y || vertices[b].y < vertices[c].y {
			return nil, errDamagedTile
		}
		faces[i] = face{vertices[a], vertices[b], vertices[c]}
	}
	if !r.finished() {
		return nil, errDamagedTile
	}
	return newTile(id, faces)
}

var errDamagedTile = errors.New("the tile is damaged")

func appendNumbers(data []byte, numbers ...int32) []byte {
	for _, n := range numbers {
		data = binary.AppendVarint(data, int64(n))
	}
	return data
}

// reader reads the numbers of a tile or a patch. Once one is wrong, it sets damaged and returns zeros.
type reader struct {
	rest    []byte
	damaged bool
}

func newReader(data []byte, format byte, what string) (*reader, error) {
	if len(data) == 0 {
		return nil, fmt.Errorf("the %s is empty", what)
	}
	if data[0] != format {
		return nil, fmt.Errorf("the %s has format %d, and this program reads format %d", what, data[0], format)
	}
	return &reader{rest: data[1:]}, nil
}

// after reads a difference, and adds it to a base. The sum must be from low to high.
func (r *reader) after(base, low, high int64) int32 {
	const longest = 5
	difference, size := binary.Varint(r.rest)
	sum := base + difference
	if r.damaged || size <= 0 || size > longest || sum < low || sum > high {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return int32(sum)
}

func (r *reader) finished() bool { return !r.damaged && len(r.rest) == 0 }
