package navmesh

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// worldSize is the side of the square that is divided into tiles. It holds any bounds.
	worldSize = 1 << 21
	// maxGroundTiles bounds the tiles without triangles that are baked, for their obstacles or steep slopes.
	maxGroundTiles = 1024
)

// Bake returns the files of the navigation mesh of a geometry whose level is all loaded.
// walkableArea is in square metres, and counts the level's tiles and its terrain.
func Bake(g *motion.Geometry, plan motion.LevelPlan) (files [][]byte, walkableArea float64, err error) {
	return bakeWithin(g, plan, maxLinkWork)
}

func bakeWithin(g *motion.Geometry, plan motion.LevelPlan, linkWork int) (files [][]byte, walkableArea float64, err error) {
	g = g.WithoutSolids()
	tiles, rectangles := divide(g, plan.Tiles)

	// The rectangles of tile i are rectangles[firsts[i]:firsts[i+1]].
	firsts := []int{len(rectangles)}
	var count atomic.Int64
	for _, found := range forEach(len(tiles), func() func(int) []polygon {
		c := cells{walker: walker{g: g}}
		return func(i int) []polygon {
			if count.Load() > maxPolygons {
				return nil
			}
			found := c.rectangles(tiles[i])
			count.Add(int64(len(found)))
			return found
		}
	}) {
		rectangles = append(rectangles, found...)
		firsts = append(firsts, len(rectangles))
	}
	if len(rectangles) > maxPolygons {
		return nil, 0, errTooLarge
	}
	m, err := newMesh(rectangles, nil)
	if err != nil {
		return nil, 0, err
	}
	links := slices.Concat(findLinks(func() *linker { return newLinker(m, g) }, tiles, firsts, linkWork)...)

	files = encode(rectangles, links)
	// What a host could not load is refused now.
	if _, err := Load(files); err != nil {
		return nil, 0, err
	}
	return files, areaOf(g, rectangles, plan), nil
}

// forEach computes n results on all processors. Each gets a function of its own from newWorker.
func forEach[T any](n int, newWorker func() func(int) T) []T {
	results := make([]T, n)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) {
		workers.Go(func() {
			work := newWorker()
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				results[i] = work(i)
			}
		})
	}
	workers.Wait()
	return results
}

// square is a part of the world, with the tiles in it that have triangles.
type square struct {
	rect
	tiles []motion.TileID
}

// divide quarters the world again and again, leaving whole each square that has only gentle ground.
// It returns those as polygons, and the tiles that are left to bake, all cut to the bounds.
func divide(g *motion.Geometry, withTriangles []motion.TileID) (tiles []rect, land []polygon) {
	// The bounds do not include their far sides.
	bounds := rect{
		point{cellSize * math.Ceil(g.Bounds.Min.X/cellSize), cellSize * math.Ceil(g.Bounds.Min.Z/cellSize)},
		point{cellSize * (math.Ceil(g.Bounds.Max.X/cellSize) - 1), cellSize * (math.Ceil(g.Bounds.Max.Z/cellSize) - 1)},
	}
	if bounds.min.x >= bounds.max.x || bounds.min.z >= bounds.max.z {
		return nil, nil
	}
	squares := []square{{around(point{}, worldSize/2), withTriangles}}
	for size := worldSize; size > motion.TileSize; size /= 2 {
		var next, cluttered []square
		for _, parent := range squares {
			for _, corner := range parent.corners() {
				s := square{rect: spanning(corner, parent.centre())}
				if !s.touches(bounds) || s.within(bounds).area() == 0 {
					continue
				}
				for _, id := range parent.tiles {
					if s.contains(middleOf(id)) {
						s.tiles = append(s.tiles, id)
					}
				}
				switch inside := s.within(bounds); {
				case len(s.tiles) > 0:
					next = append(next, s)
				case g.Bare(inside.grow(resolution).column()):
					land = append(land, landPolygon(g, inside, open))
				default:
					cluttered = append(cluttered, s)
				}
			}
		}
		if len(cluttered) > maxGroundTiles {
			for _, s := range cluttered {
				land = append(land, landPolygon(g, s.within(bounds), rough))
			}
			cluttered = nil
		}
		squares = append(next, cluttered...)
	}
	for _, s := range squares {
		tiles = append(tiles, s.within(bounds))
	}
	return tiles, land
}

func middleOf(id motion.TileID) point {
	return point{float64(id.X) + 0.5, float64(id.Z) + 0.5}.times(motion.TileSize)
}

func landPolygon(g *motion.Geometry, r rect, k kind) polygon {
	p := polygon{rect: r, kind: k}
	for i, corner := range r.corners() {
		p.heights[i] = g.Land(corner.x, corner.z)
	}
	return p
}

func areaOf(g *motion.Geometry, rectangles []polygon, plan motion.LevelPlan) (area float64) {
	withTriangles := map[motion.TileID]bool{}
	for _, id := range plan.Tiles {
		withTriangles[id] = true
	}
	terrain := nowhere
	if t := plan.Terrain; t != nil {
		terrain.min = point{t.OriginX, t.OriginZ}
		terrain.max = terrain.min.plus(point{float64(t.Columns - 1), float64(t.Rows - 1)}.times(t.Spacing))
	}
	for i := range rectangles {
		switch p := &rectangles[i]; {
		case p.kind == baked && withTriangles[motion.TileAt(p.centre().at(0))]:
			area += p.area()
		case !p.touches(terrain):
		case p.kind == rough:
			part := p.within(terrain)
			area += float64(part.area() * WalkableShare(g, part.column()))
		default:
			area += p.within(terrain).area()
		}
	}
	return area
}
