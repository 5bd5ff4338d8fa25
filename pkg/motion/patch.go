package motion

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
)

const (
	// PatchSize is how many squares a patch of a large terrain has along each side. Those at the far edges may have fewer.
	PatchSize = 128
	// MaxTerrainSide is the most heights that a large terrain has along a side.
	MaxTerrainSide = 4097

	patchFormat    = 1
	maxMillimetres = MaxCoordinate * 1000
)

// TerrainPlan describes a terrain that comes in patches. Its surface is that of a [Terrain] with the same heights.
type TerrainPlan struct {
	// OriginX and OriginZ are where the first height is.
	OriginX, OriginZ float64
	// Spacing is the distance between heights, in metres.
	Spacing float64
	// Columns and Rows count heights along x and along z.
	Columns, Rows int
}

// Patches returns how many patches the terrain has.
func (t *TerrainPlan) Patches() int { return patchesAlong(t.Columns) * patchesAlong(t.Rows) }

func patchesAlong(heights int) int { return (heights - 2 + PatchSize) / PatchSize }

// heightsInPatch counts a patch's heights along one axis. It shares the last with its neighbour.
func heightsInPatch(heights, patch int) int { return min(PatchSize+1, heights-patch*PatchSize) }

func (t *TerrainPlan) check() error {
	if !(Vec{t.OriginX, t.Spacing, t.OriginZ}).Valid() || t.Spacing < Unit {
		return fmt.Errorf("terrain needs an origin and a positive spacing, within ±%d", MaxCoordinate)
	}
	if min(t.Columns, t.Rows) < 2 || max(t.Columns, t.Rows) > MaxTerrainSide {
		return fmt.Errorf("terrain has %d by %d heights, but needs 2 to %d along each side", t.Columns, t.Rows, MaxTerrainSide)
	}
	return nil
}

// EncodePatches cuts a terrain into patches, in order of z and then of x. Heights must be within ±[MaxCoordinate] metres.
func EncodePatches(columns, rows int, millimetres func(column, row int) int32) [][]byte {
	var patches [][]byte
	for z := range patchesAlong(rows) {
		for x := range patchesAlong(columns) {
			width, depth := heightsInPatch(columns, x), heightsInPatch(rows, z)
			data := appendNumbers([]byte{patchFormat}, int32(width), int32(depth))
			heights := make([]int32, width*depth)
			for i := range heights {
				heights[i] = millimetres(x*PatchSize+i%width, z*PatchSize+i/width)
				data = binary.AppendVarint(data, int64(heights[i])-expectedHeight(heights, i, width))
			}
			patches = append(patches, data)
		}
	}
	return patches
}

// expectedHeight guesses a height from those before it, so that smooth ground takes about a byte for each.
func expectedHeight(heights []int32, i, width int) int64 {
	switch {
	case i == 0:
		return 0
	case i < width:
		return int64(heights[i-1])
	case i%width == 0:
		return int64(heights[i-width])
	}
	return int64(heights[i-1]) + int64(heights[i-width]) - int64(heights[i-width-1])
}

// patch holds heights as millimetres above its lowest. They take 16 bits each, and 16 more where they span over 65 m.
type patch struct {
	width, depth int
	lowest       int32
	low, high    []uint16
}

func decodePatch(data []byte) (*patch, error) {
	r, err := newReader(data, patchFormat, "patch")
	if err != nil {
		return nil, err
	}
	p := &patch{width: int(r.after(0, 2, PatchSize+1)), depth: int(r.after(0, 2, PatchSize+1))}
	heights := make([]int32, p.width*p.depth)
	for i := range heights {
		heights[i] = r.after(expectedHeight(heights, i, p.width), -maxMillimetres, maxMillimetres)
	}
	if !r.finished() {
		return nil, errors.New("the patch is damaged")
	}
	p.lowest = slices.Min(heights)
	p.low = make([]uint16, len(heights))
	if slices.Max(heights)-p.lowest > math.MaxUint16 {
		p.high = make([]uint16, len(heights))
	}
	for i, height := range heights {
		p.low[i] = uint16(height - p.lowest)
		if p.high != nil {
			p.high[i] = uint16((height - p.lowest) >> 16)
		}
	}
	return p, nil
}

func (p *patch) height(i int) float64 {
	millimetres := p.lowest + int32(p.low[i])
	if p.high != nil {
		millimetres += int32(p.high[i]) << 16
	}
	return float64(millimetres) / 1000
}

// patches is a large terrain, of which any part may be loaded.
type patches struct {
	TerrainPlan
	// across is how many patches there are along x.
	across int
	loaded []atomic.Pointer[patch]
}

// corners returns the heights of a square, in order of z and then of x, kept between two heights.
// A patch that is not loaded lies at the lower one.
func (t *patches) corners(column, row int, low, high float64) (a, b, c, d float64) {
	p := t.loaded[row/PatchSize*t.across+column/PatchSize].Load()
	if p == nil {
		return low, low, low, low
	}
	i := row%PatchSize*p.width + column%PatchSize
	height := func(i int) float64 { return min(max(p.height(i), low), high) }
	return height(i), height(i + 1), height(i + p.width), height(i + p.width + 1)
}

// distance returns how far a point is from a patch, as seen from above. The patches at the edges go on outwards.
func (t *patches) distance(p Vec, index int) float64 {
	size := float64(t.Spacing * PatchSize)
	p.X = min(max(p.X-t.OriginX, 0), float64(t.Spacing*float64(t.Columns-1)))
	p.Z = min(max(p.Z-t.OriginZ, 0), float64(t.Spacing*float64(t.Rows-1)))
	return distanceToSquare(p, float64(float64(index%t.across)*size), float64(float64(index/t.across)*size), size)
}
