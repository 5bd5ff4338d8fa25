package motion

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
)

// LoadRadius is how far around a body a level must be loaded for it to move, in metres.
const LoadRadius = 8

// LevelPlan says what parts a level has.
type LevelPlan struct {
	// Tiles lists the tiles that hold triangles. All others are empty.
	Tiles []TileID
	// Ground is the height of the flat ground, in a scene without terrain.
	Ground float64
	// Terrain is nil unless the scene's terrain comes in patches.
	Terrain *TerrainPlan
}

// Level is the triangles and the large terrain of a scene, of which any part may be loaded.
// Parts may be added and dropped while other goroutines use it.
type Level struct {
	tiles map[TileID]*atomic.Pointer[Tile]
	// extent holds all tiles.
	extent  squares
	ground  float64
	terrain *patches
	// missing counts the tiles and patches that are not loaded.
	missing atomic.Int32
}

// NewLevel returns a level of which nothing is loaded yet.
func NewLevel(plan LevelPlan) (*Level, error) {
	if len(plan.Tiles) > MaxTiles {
		return nil, fmt.Errorf("the level has %d tiles, and the limit is %d", len(plan.Tiles), MaxTiles)
	}
	if !(Vec{Y: plan.Ground}).Valid() {
		return nil, fmt.Errorf("the level's ground is at %v, which is not within ±%d", plan.Ground, MaxCoordinate)
	}
	l := &Level{tiles: make(map[TileID]*atomic.Pointer[Tile], len(plan.Tiles)), ground: snapUp(plan.Ground)}
	l.extent = squares{square{lastTile, lastTile}, square{-lastTile, -lastTile}}
	slots := make([]atomic.Pointer[Tile], len(plan.Tiles))
	for i, id := range plan.Tiles {
		if min(id.X, id.Z) < -lastTile || max(id.X, id.Z) > lastTile {
			return nil, fmt.Errorf("tile (%d, %d) is not within ±%d m", id.X, id.Z, MaxCoordinate)
		}
		l.tiles[id] = &slots[i]
		l.extent.first = square{min(l.extent.first.x, id.X), min(l.extent.first.z, id.Z)}
		l.extent.last = square{max(l.extent.last.x, id.X), max(l.extent.last.z, id.Z)}
	}
	l.missing.Store(int32(len(l.tiles)))
	if t := plan.Terrain; t != nil {
		if err := t.check(); err != nil {
			return nil, err
		}
		l.terrain = &patches{*t, patchesAlong(t.Columns), make([]atomic.Pointer[patch], t.Patches())}
		l.missing.Add(int32(t.Patches()))
	}
	return l, nil
}

// AddTile decodes and loads one of the level's tiles.
func (l *Level) AddTile(id TileID, data []byte) error {
	slot := l.tiles[id]
	if slot == nil {
		return fmt.Errorf("the level has no tile (%d, %d)", id.X, id.Z)
	}
	t, err := DecodeTile(data)
	if err != nil {
		return fmt.Errorf("tile (%d, %d): %w", id.X, id.Z, err)
	}
	if t.id != id {
		return fmt.Errorf("tile (%d, %d) was given the bytes of tile (%d, %d)", id.X, id.Z, t.id.X, t.id.Z)
	}
	if slot.Swap(t) == nil {
		l.missing.Add(-1)
	}
	return nil
}

// DropTile unloads a tile.
func (l *Level) DropTile(id TileID) {
	if slot := l.tiles[id]; slot != nil && slot.Swap(nil) != nil {
		l.missing.Add(1)
	}
}

// Tile returns a tile, or nil if it is empty or not loaded.
func (l *Level) Tile(id TileID) *Tile {
	if slot := l.tiles[id]; slot != nil {
		return slot.Load()
	}
	return nil
}

// AddPatch decodes and loads a patch of the terrain. The index is its place among those of [EncodePatches].
func (l *Level) AddPatch(index int, data []byte) error {
	t := l.terrain
	if t == nil || index < 0 || index >= len(t.loaded) {
		return fmt.Errorf("the level has no patch %d", index)
	}
	p, err := decodePatch(data)
	if err != nil {
		return fmt.Errorf("patch %d: %w", index, err)
	}
	if width, depth := heightsInPatch(t.Columns, index%t.across), heightsInPatch(t.Rows, index/t.across); p.width != width || p.depth != depth {
		return fmt.Errorf("patch %d has %d by %d heights, but needs %d by %d", index, p.width, p.depth, width, depth)
	}
	if t.loaded[index].Swap(p) == nil {
		l.missing.Add(-1)
	}
	return nil
}

// DropPatch unloads a patch.
func (l *Level) DropPatch(index int) {
	if t := l.terrain; t != nil && index >= 0 && index < len(t.loaded) && t.loaded[index].Swap(nil) != nil {
		l.missing.Add(1)
	}
}

// Missing returns the tiles and patches that are not loaded and come within a radius of a point, as
// seen from above. The nearest are first.
func (l *Level) Missing(around Vec, radius float64) (tiles []TileID, patches []int) {
	if l.missing.Load() == 0 {
		return nil, nil
	}
	distance := func(id TileID) float64 { return distanceToSquare(around, id.origin().X, id.origin().Z, TileSize) }
	for id, tile := range l.under(Box{around, around}.Grow(radius + 1)) {
		if tile == nil && distance(id) <= radius {
			tiles = append(tiles, id)
		}
	}
	slices.SortFunc(tiles, func(a, b TileID) int { return cmp.Or(cmp.Compare(distance(a), distance(b)), compareTiles(a, b)) })
	if t := l.terrain; t != nil {
		size := t.Spacing * PatchSize
		first := func(x float64, count int) int { return indexOf((x-radius-1)/size, count-1) }
		last := func(x float64, count int) int { return indexOf((x+radius+1)/size, count-1) }
		x, z, rows := around.X-t.OriginX, around.Z-t.OriginZ, len(t.loaded)/t.across
		x = min(max(x, 0), float64(size*float64(t.across)))
		z = min(max(z, 0), float64(size*float64(rows)))
		for row := max(first(z, rows)-1, 0); row <= last(z, rows); row++ {
			for column := max(first(x, t.across)-1, 0); column <= last(x, t.across); column++ {
				if i := row*t.across + column; t.loaded[i].Load() == nil && t.distance(around, i) <= radius {
					patches = append(patches, i)
				}
			}
		}
		slices.SortStableFunc(patches, func(a, b int) int { return cmp.Compare(t.distance(around, a), t.distance(around, b)) })
	}
	return tiles, patches
}

func (l *Level) isLoaded(around Vec, radius float64) bool {
	tiles, patches := l.Missing(around, radius)
	return len(tiles) == 0 && len(patches) == 0
}

// tileAt returns the tile that holds a point, or nil. The level may be nil.
func (l *Level) tileAt(p Vec) *Tile {
	if l == nil {
		return nil
	}
	return l.Tile(TileAt(p))
}

// under yields, in no fixed order, the level's tiles that a box touches. Those that are not loaded are nil.
func (l *Level) under(b Box) iter.Seq2[TileID, *Tile] {
	return func(yield func(TileID, *Tile) bool) {
		squares := squaresUnder(b, TileSize).within(l.extent)
		if squares.count() > int64(len(l.tiles)) {
			for id, slot := range l.tiles {
				if squares.contains(square{id.X, id.Z}) && !yield(id, slot.Load()) {
					return
				}
			}
			return
		}
		for s := range squares.all() {
			id := TileID{s.x, s.z}
			if slot := l.tiles[id]; slot != nil && !yield(id, slot.Load()) {
				return
			}
		}
	}
}

// raycast returns the share of a way at which it first meets a triangle.
func (l *Level) raycast(from, to Vec) (share float64, hit bool) {
	share = 1
	way := to.Sub(from)
	for s, part := range l.extent.crossed(from, way, TileSize, stretch{0, 1}) {
		if part.start > share {
			break
		}
		if t := l.Tile(TileID{s.x, s.z}); t != nil {
			if at, met := t.raycast(from, way, part); met {
				share = min(share, at)
				hit = true
			}
		}
	}
	return share, hit
}
