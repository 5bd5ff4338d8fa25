package levelfetch

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// patchBytes is about what a patch of terrain takes. The index gives only the sizes of tiles.
const patchBytes = 2 * motion.PatchSize * motion.PatchSize

// piece is a tile or a patch. It is in its level from when a loader has loaded it until no loader holds it.
type piece struct {
	digest level.Digest
	bytes  int
	// low and high are the corners of the ground on which a body needs it.
	low, high motion.Vec
	// add and drop change the level.
	add  func(data []byte) error
	drop func()

	loading task.Lock
	loaded  atomic.Bool
	// lock covers holders, and the dropping.
	lock    sync.Mutex
	holders int
}

// distance leaves height aside.
func (p *piece) distance(from motion.Vec) float64 {
	return math.Hypot(max(p.low.X-from.X, 0, from.X-p.high.X), max(p.low.Z-from.Z, 0, from.Z-p.high.Z))
}

func (p *piece) hold() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.holders++
}

func (p *piece) release() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.holders--
	if p.holders == 0 && p.loaded.Load() {
		p.loaded.Store(false)
		p.drop()
	}
}

// load puts the piece into its level, unless another loader has.
func (p *piece) load(ctx context.Context, get getFile) error {
	// The loader may move on meanwhile. The piece is then dropped here.
	p.hold()
	defer p.release()
	if err := p.loading.Acquire(ctx); err != nil {
		return err
	}
	defer p.loading.Release()
	if p.loaded.Load() {
		return nil
	}
	data, err := get(p.digest)
	if err != nil {
		return err
	}
	if err := p.add(data); err != nil {
		return fmt.Errorf("file %s: %w", p.digest, err)
	}
	p.loaded.Store(true)
	return nil
}

// pieces finds a level's pieces by place.
type pieces struct {
	tiles map[motion.TileID]*piece
	// patches needs no index, since a terrain has at most 1,024.
	patches []*piece
}

// listPieces takes an index that level.Plan has accepted.
func listPieces(index *schemas.LevelIndex, into *motion.Level) (*pieces, error) {
	all := &pieces{tiles: map[motion.TileID]*piece{}}
	for _, tile := range index.Tiles {
		digest, err := level.DigestFrom(tile.Digest)
		if err != nil {
			return nil, err
		}
		id := motion.TileID{X: tile.X, Z: tile.Z}
		low := motion.Vec{X: float64(id.X), Z: float64(id.Z)}.Scale(motion.TileSize)
		all.tiles[id] = &piece{
			digest: digest, bytes: int(tile.Size), low: low, high: low.Add(motion.Vec{X: motion.TileSize, Z: motion.TileSize}),
			add: func(data []byte) error { return into.AddTile(id, data) }, drop: func() { into.DropTile(id) },
		}
	}
	if index.Terrain == nil {
		return all, nil
	}
	return all, all.listPatches(index.Terrain, into)
}

func (all *pieces) listPatches(terrain *schemas.LevelIndex_Terrain, into *motion.Level) error {
	across, down := patchesAlong(terrain.Columns), patchesAlong(terrain.Rows)
	length := terrain.Spacing * motion.PatchSize
	for i, raw := range terrain.Patches {
		digest, err := level.DigestFrom(raw)
		if err != nil {
			return err
		}
		p := &piece{
			digest: digest, bytes: patchBytes,
			add: func(data []byte) error { return into.AddPatch(i, data) }, drop: func() { into.DropPatch(i) },
		}
		p.low.X, p.high.X = patchSpan(terrain.OriginX, length, i%across, across)
		p.low.Z, p.high.Z = patchSpan(terrain.OriginZ, length, i/across, down)
		all.patches = append(all.patches, p)
	}
	return nil
}

func patchesAlong(heights uint32) int { return (int(heights)-2)/motion.PatchSize + 1 }

// patchSpan gives the outermost patches no end, since the heights at a terrain's edge go on beyond it.
func patchSpan(origin, length float64, number, count int) (low, high float64) {
	low = origin + float64(number)*length
	high = low + length
	if number == 0 {
		low = math.Inf(-1)
	}
	if number == count-1 {
		high = math.Inf(1)
	}
	return low, high
}

// within returns the pieces that come as near as that to a point.
func (all *pieces) within(at motion.Vec, distance float64) (found []*piece) {
	consider := func(p *piece) {
		if p != nil && p.distance(at) <= distance {
			found = append(found, p)
		}
	}
	reach := motion.Vec{X: distance, Z: distance}
	first, last := motion.TileAt(at.Sub(reach)), motion.TileAt(at.Add(reach))
	for z := first.Z; z <= last.Z; z++ {
		for x := first.X; x <= last.X; x++ {
			consider(all.tiles[motion.TileID{X: x, Z: z}])
		}
	}
	for _, p := range all.patches {
		consider(p)
	}
	return found
}
