package navmesh

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// room is a square of walls, 8 m wide, with a doorway in the middle of the wall at z = −4.
func room(doorway float64) leveltest.Mesh {
	return slices.Concat(
		leveltest.Box(v(-4, 0, -4.1), v(-doorway/2, 3, -3.9)), leveltest.Box(v(doorway/2, 0, -4.1), v(4, 3, -3.9)),
		leveltest.Wall(v(-4, 0, -4), v(-4, 0, 4), 3), leveltest.Wall(v(4, 0, -4), v(4, 0, 4), 3), leveltest.Wall(v(-4, 0, 4), v(4, 0, 4), 3),
	)
}

// spiral is a stair of two turns round a post, 6.4 m high, whose treads reach out to a radius.
func spiral(radius float64) (mesh leveltest.Mesh) {
	mesh = leveltest.Box(v(-0.15, 0, -0.15), v(0.15, 9, 0.15))
	at := func(step int, y float64) motion.Vec {
		sin, cos := motion.SinCos(float64(step) * math.Pi / 8)
		return v(float64(radius*sin), y, float64(radius*cos))
	}
	for step := range 32 {
		y := float64(step+1) / 5
		mesh = append(mesh, leveltest.Triangle{v(0, y, 0), at(step, y), at(step+1, y)})
	}
	return mesh
}

// village has something of everything, around the corner that four tiles share.
func village() leveltest.Mesh {
	return slices.Concat(
		leveltest.House().Moved(v(0.3, 0, 0.1)),
		leveltest.House().Turned(0.6).Moved(v(-17, 0, 3)),
		room(1).Moved(v(14.13, 0, 2)),
		room(1.4).Turned(2.3).Moved(v(14, 0, -12)),
		spiral(2).Moved(v(0, 0, 14)),
		leveltest.Ramp(v(-12, 0, -20), v(-9, 3, -14)), leveltest.Floor(-12, -14, 4, -11, 3),
		leveltest.Stairs(v(0, 0, 0), v(1.2, 2, 3), 10).Turned(1).Moved(v(10, 0, 12)),
	)
}

func TestAPathTakesTheStairs(t *testing.T) {
	s := bake(t, leveltest.House())
	if length := s.arrives(t, leveltest.Outside, leveltest.Upstairs); length > 27 {
		t.Errorf("the way up is %.1f m long", length)
	}
	s.arrives(t, leveltest.Upstairs, leveltest.Downstairs)
	s.arrives(t, leveltest.Downstairs, leveltest.Upstairs)
}

func TestTheGoalsHeightChoosesTheFloor(t *testing.T) {
	s := bake(t, leveltest.House(), leveltest.Ramp(v(20, 0, 0), v(30, 5, 20)))
	for _, c := range []struct {
		goal  motion.Vec
		floor float64
	}{{v(-3, 1.7, 0), 0}, {v(-3, -5, 0), 0}, {v(-3, 2.9, 0), 3}, {v(-3, 4.5, 0), 3}, {v(25, 0, 4), 1.1}, {v(25, 0, 16), 0}, {v(25, 4, 16), 4.1}} {
		waypoints, ok := s.g.Path(leveltest.Outside, c.goal)
		if end := follow(s.g, leveltest.Outside, waypoints, paces[2]); !ok || math.Abs(end.Y-c.floor) > 0.05 || waypoints[len(waypoints)-1] != c.goal {
			t.Errorf("the path to %v is %v, %v, and ends at %v", c.goal, waypoints, ok, end)
		}
	}
}

func TestAGoalInsideAHillStandsForItsSurface(t *testing.T) {
	s := bakeOn(t, &motion.Geometry{Bounds: within(15)}, leveltest.Rolling(800, 2).Moved(v(0, 5, 0)))
	from := s.g.Stand(v(-10, 20, 0))
	waypoints, ok := s.g.Path(from, v(10, 3, 0))
	if end := follow(s.g, from, waypoints, paces[2]); !ok || end != s.g.Stand(v(10, 20, 0)) {
		t.Errorf("the path is %v, %v, and ends at %v", waypoints, ok, end)
	}
}

func TestDoorways(t *testing.T) {
	for _, c := range []struct{ width, yaw float64 }{{1, 0}, {1, math.Pi / 2}, {1, 0.1}, {1, -0.2}, {1.2, 0.5}, {1.2, math.Pi / 4}} {
		for _, at := range []motion.Vec{v(10.07, 0, 10.21), v(0.26, 0, 4)} {
			t.Run(fmt.Sprint(c, at), func(t *testing.T) {
				s := bake(t, room(c.width).Turned(c.yaw).Moved(at))
				s.arrives(t, at.Add(v(9, 0, 9)), at)
				s.arrives(t, at, at.Add(v(9, 0, 9)))
			})
		}
	}
	bake(t, room(0.75)).fallsShort(t, v(0, 0, -9), v(0, 0, 0))
}

func TestALongNarrowPassageAcrossTiles(t *testing.T) {
	s := bake(t, room(1).Moved(v(0.2, 0, 24)), leveltest.Wall(v(-0.3, 0, -20), v(-0.3, 0, 20), 3), leveltest.Wall(v(0.7, 0, -20), v(0.7, 0, 20), 3))
	s.arrives(t, v(5, 0, 10), v(0, 0, 24))
	s.arrives(t, v(5, 0, 10), v(0.2, 0, 3))
	if length := s.arrives(t, v(0.2, 0, 3), v(0, 0, 24)); length > 22 {
		t.Errorf("from within the passage, the way is %.1f m long", length)
	}
}

// blindAlley is half a ring, too narrow for rectangles. It is open at x = 4.7 and shut at x = −4.7, where z is 0.
func blindAlley() leveltest.Mesh {
	at := func(radius float64, step int) motion.Vec {
		sin, cos := motion.SinCos(float64(step) * math.Pi / 16)
		return v(float64(radius*cos), 0, float64(radius*sin))
	}
	mesh := leveltest.Wall(at(4, 16), at(5.4, 16), 3)
	for step := range 16 {
		mesh = slices.Concat(mesh, leveltest.Wall(at(4, step), at(4, step+1), 3), leveltest.Wall(at(5.4, step), at(5.4, step+1), 3))
	}
	return mesh
}

func TestTheEndOfABlindAlley(t *testing.T) {
	t.Run("through which a drop from its wall leads out", func(t *testing.T) {
		bake(t, blindAlley().Moved(v(16, 0, -2))).arrives(t, v(20, 0, -9), v(11.375, 0, -1.125))
	})
	t.Run("whose mouth is on the side of a tile", func(t *testing.T) {
		bake(t, blindAlley().Turned(3.96054).Moved(v(16.22772, 0, -3.37735))).arrives(t, v(20, 0, 5), v(18.75, 0, -7.375))
	})
}

func TestSpiralStairs(t *testing.T) {
	for _, radius := range []float64{1.3, 2.5} {
		s := bake(t, spiral(radius))
		top := s.g.Stand(v(-0.4, 7, 0.9))
		if top.Y < 6 {
			t.Fatalf("the top is at %v", top)
		}
		s.arrives(t, v(8, 0, 8), top)
		s.arrives(t, top, v(8, 0, 8))
	}
}

// Beside turned stairs, the floor above is one step up from a tread and too high from the next, between the corners of one cell.
func TestSteppingSidewaysOffStairs(t *testing.T) {
	s := bake(t, leveltest.House().Turned(0.7).Moved(v(16, 0, 0)))
	s.arrives(t, v(6, 0, -3), v(13.726272583007812, 3, -2.6582183837890625))
	s.arrives(t, v(22.3731689453125, 0, -5.846435546875), v(19.667587280273438, 0, 5.4925689697265625))
}

func TestABridgeAndADrop(t *testing.T) {
	s := bake(t, leveltest.Ramp(v(-2, 0, -12), v(2, 4, 0)), leveltest.Floor(-2, 0, 2, 50, 4), leveltest.Box(v(20, 0, 0), v(26, 5, 6)))
	if length := s.arrives(t, v(-9, 0, 40), v(9, 0, 40)); length != 18 {
		t.Errorf("the way under the bridge is %.1f m long", length)
	}
	s.arrives(t, v(0, 0, 40), v(0, 4, 40))
	if length := s.arrives(t, v(0, 4, 40), v(0, 0, 40)); length > 20 {
		t.Errorf("the way off the bridge is %.1f m long", length)
	}
	s.arrives(t, v(23, 5, 3), v(0, 4, 40))
}

func TestADropIsNotClimbed(t *testing.T) {
	s := bake(t, leveltest.Box(v(0.2, 0, 0.2), v(6.2, 1, 6.2)))
	for along := 0.0; along < 6; along += 0.25 {
		for _, way := range compass[:4] {
			edge := point{3.2, 3.2}.plus(way.times(3.4)).plus(point{way.z, way.x}.times(along - 3))
			s.fallsShort(t, edge.plus(way.times(0.03)).snap().at(0), edge.plus(way.times(-0.03)).at(1))
		}
	}
}

func TestAGoalOutOfReachIsCheapAndIsApproached(t *testing.T) {
	s := bake(t, leveltest.Box(v(-3, 0, -3), v(3, 5, 3)), room(0).Moved(v(20, 0, 0)))
	for goal, nearest := range map[motion.Vec]motion.Vec{v(2, 5, 0): v(3.4, 0, 0), v(20, 0, 3): v(20, 0, 4.4)} {
		if end, work := s.fallsShort(t, v(-40, 0, -9), goal); end.Distance(nearest) > 0.1 || work > 1000 {
			t.Errorf("the path to %v ends at %v, after %d of work", goal, end, work)
		}
		if s.mesh.Reaches(s.g, v(-40, 0, -9), goal) || !s.mesh.Reaches(s.g, v(-40, 0, -9), nearest.Scale(1.1)) {
			t.Errorf("Reaches is wrong about %v", goal)
		}
	}
}

func TestTheGroundBeyondTheTiles(t *testing.T) {
	base, err := motion.NewGeometry(within(motion.MaxCoordinate), []motion.Box{{Min: v(-60, 0, -200), Max: v(60, 3, -199)}}, nil)
	must(t, err)
	s := bakeOn(t, base, leveltest.House())
	s.arrives(t, v(0, 0, -250), leveltest.Upstairs)
	if waypoints, ok, work := s.g.Search(v(-999_999, 0, 999_999), leveltest.Upstairs); !ok || work > 10_000 {
		t.Errorf("from the world's corner the path is %v, %v, after %d of work", waypoints, ok, work)
	}
	if size := len(slices.Concat(s.files...)); size > 20_000 {
		t.Errorf("the files have %d bytes", size)
	}
}

func TestGroundThatIsTooLargeToBake(t *testing.T) {
	// Beyond its edge, a terrain's steep ridge goes on to the bounds.
	terrain := &motion.Terrain{OriginX: 60, Spacing: 4, Heights: [][]float64{{0, 9, 0}, {0, 0, 0}}}
	base, err := motion.NewGeometry(within(100_000), nil, terrain)
	must(t, err)
	s := bakeOn(t, base, leveltest.House())
	if !s.mesh.hasRough {
		t.Fatal("all was baked")
	}
	s.arrives(t, v(80, 0, -10), leveltest.Upstairs)
	s.arrives(t, leveltest.Upstairs, v(80, 0, -10))
}

func TestASteepTerrainInPatches(t *testing.T) {
	// The small one is baked, and the large one is not.
	for _, spacing := range []float64{0.25, 8} {
		plan := motion.LevelPlan{Terrain: &motion.TerrainPlan{Spacing: spacing, Columns: 300, Rows: 300}}
		level, err := motion.NewLevel(plan)
		must(t, err)
		for i, patch := range motion.EncodePatches(300, 300, func(x, z int) int32 {
			a, _ := motion.SinCos(float64(x) * spacing / 11)
			b, _ := motion.SinCos(float64(z) * spacing / 8)
			return int32(10_000 * a * b)
		}) {
			must(t, level.AddPatch(i, patch))
		}
		g := (&motion.Geometry{Bounds: motion.Box{Min: v(0, -99, 0), Max: v(299*spacing, 99, 299*spacing)}}).WithLevel(level)
		files, _, err := Bake(g, plan)
		must(t, err)
		m, err := Load(files)
		must(t, err)
		s, random := scene{g: g.WithNavigator(m)}, rand.New(rand.NewPCG(1, 2))
		places := walkable(g, g.Stand(v(17, 99, 13)), rect{point{1, 1}, point{70, 70}}, 0.25)
		if found := s.tryPairs(t, random, 100, func() motion.Vec { return places[random.IntN(len(places))] }); found < 98 || m.hasRough != (spacing > 1) {
			t.Errorf("with a spacing of %v, %d of 100 paths were found; rough: %v", spacing, found, m.hasRough)
		}
	}
}

func TestSolids(t *testing.T) {
	s := bake(t, leveltest.House(), room(1).Moved(v(20, 0, 0)))
	door := func(x, y, z, yaw float64) motion.Block {
		return motion.Block{Base: v(x, y, z), Size: v(2, 2.5, 0.3), Yaw: yaw}
	}
	t.Run("a shut door", func(t *testing.T) {
		shut := s.with(door(0, 0, -6, 0), door(20, 0, -4, 0))
		for _, goal := range []motion.Vec{leveltest.Upstairs, v(20, 0, -2)} {
			if _, work := shut.fallsShort(t, leveltest.Outside, goal); work > 5*shortWork {
				t.Errorf("learning that %v is shut in took %d of work", goal, work)
			}
		}
		shut.arrives(t, leveltest.Downstairs, leveltest.Upstairs)
	})
	t.Run("another door", func(t *testing.T) {
		hall := bake(t, leveltest.Wall(v(-30, 0, 0), v(-0.6, 0, 0), 3), leveltest.Wall(v(0.6, 0, 0), v(8, 0, 0), 3), leveltest.Wall(v(9, 0, 0), v(30, 0, 0), 3))
		if length := hall.with(door(0, 0, 0, 0)).arrives(t, v(0, 0, -3), v(0, 0, 3)); length > 20 {
			t.Errorf("the way is %.1f m long", length)
		}
	})
	t.Run("on another floor", func(t *testing.T) {
		if length := s.with(door(-3, 3, 0, 0)).arrives(t, v(-3, 0, -3), v(-3, 0, 3)); length != 6 {
			t.Errorf("under the solid, the way is %.1f m long", length)
		}
		if length := s.with(door(-3, 0, 0, 0)).arrives(t, v(-3, 3, -3), v(-3, 3, 3)); length != 6 {
			t.Errorf("over the solid, the way is %.1f m long", length)
		}
	})
	t.Run("turned, and far from the level", func(t *testing.T) {
		if length := s.with(door(5000, 0, 5000, 0.7)).arrives(t, v(4997, 0, 4997), v(5003, 0, 5003)); length > 10 {
			t.Errorf("the way is %.1f m long", length)
		}
	})
	t.Run("stepped on", func(t *testing.T) {
		steps := s.with(motion.Block{Base: v(0, 0, -6), Size: v(4, 0.4, 1)}, motion.Block{Base: v(0, 0, -20), Size: v(4, 0.4, 4)}, motion.Block{Base: v(0, 0, -20), Size: v(2, 0.8, 2)})
		steps.arrives(t, v(0, 0.8, -20), leveltest.Downstairs)
		steps.arrives(t, leveltest.Downstairs, v(0, 0.8, -20))
	})
	t.Run("a gap at a wall", func(t *testing.T) {
		// The rectangles keep 0.8 m from these walls, and the solid leaves 1 m.
		corridor := bake(t, leveltest.Wall(v(-2.3, 0, -30), v(-2.3, 0, 30), 3), leveltest.Wall(v(2.3, 0, -30), v(2.3, 0, 30), 3))
		if length := corridor.with(motion.Block{Base: v(-0.5, 0, 0), Size: v(3.6, 2, 0.3)}).arrives(t, v(0, 0, -3), v(0, 0, 3)); length > 9 {
			t.Errorf("the way is %.1f m long", length)
		}
	})
	t.Run("as the goal", func(t *testing.T) {
		if end, work := s.with(door(0, 0, -20, 0)).fallsShort(t, v(0, 0, -30), v(0, 0, -20)); end.Distance(v(0, 0, -20)) > 0.7 || work > 2*shortWork {
			t.Errorf("the path ends at %v, after %d of work", end, work)
		}
	})
}

func scatter(random *rand.Rand, count int, places []motion.Vec) (blocks []motion.Block) {
	for range count {
		size := v(float64(1+random.IntN(8))/2, float64(1+random.IntN(10))/4, 0.3)
		blocks = append(blocks, motion.Block{Base: places[random.IntN(len(places))], Size: size, Yaw: float64(random.IntN(63)) / 10})
	}
	return blocks
}

func TestPathsAreFoundAndWalkedBetweenRandomPlaces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := bake(t, village())
	area := around(point{}, 25)
	places := walkable(s.g, v(0, 0, -24), area, 0.125)
	pick := func() motion.Vec { return places[random.IntN(len(places))] }
	if found := s.tryPairs(t, random, 400, pick); found < 398 {
		t.Errorf("%d of 400 paths were found", found)
	}
	s = s.with(scatter(random, 60, places)...)
	places = walkable(s.g, s.g.Stand(v(0, 0, -24)), area, 0.25)
	if found := s.tryPairs(t, random, 400, pick); found < 380 {
		t.Errorf("among solids, %d of 400 paths were found", found)
	}
}

// The digest holds on every processor. It changes with any change to the step, to baking or to searching, and so do replays.
func TestSearchesGiveTheSameBitsEverywhere(t *testing.T) {
	s := bake(t, leveltest.House(), spiral(2).Moved(v(12, 0, 0)), leveltest.Ramp(v(-12, 0, -8), v(-9, 3, 1)))
	places := walkable(s.g, leveltest.Outside, around(point{}, 15), 0.25)
	var searches sync.WaitGroup
	for range 2 {
		searches.Go(func() {
			random, digest := rand.New(rand.NewPCG(5, 6)), sha256.New()
			digest.Write(slices.Concat(s.files...))
			g := s.with(scatter(rand.New(rand.NewPCG(3, 4)), 20, places)...).g
			for range 200 {
				waypoints, ok, work := g.Search(places[random.IntN(len(places))], places[random.IntN(len(places))])
				fmt.Fprintln(digest, waypoints, ok, work)
			}
			if got := fmt.Sprintf("%x", digest.Sum(nil)[:8]); got != "27e4350281db78c5" {
				t.Errorf("the digest is %s", got)
			}
		})
	}
	searches.Wait()
}

func TestPolygonsCoverTheWalkableArea(t *testing.T) {
	s := bakeOn(t, &motion.Geometry{Bounds: within(10)}, leveltest.Box(v(-4, 0, -4), v(4, 1, 4)))
	areas := map[int]float64{}
	for p := range s.mesh.Polygons() {
		areas[p.Region] += flat(p.Corners[1].Sub(p.Corners[0])).cross(flat(p.Corners[3].Sub(p.Corners[0])))
	}
	// The ground ends half a metre before the far bounds and before the box.
	if ground, top := 19.5*19.5-9*9, 8.0*8; len(areas) != 2 || areas[0] != ground || areas[1] != top || s.area != ground+top {
		t.Errorf("the regions have %v, and the level %v", areas, s.area)
	}
}

func TestDamagedFiles(t *testing.T) {
	s := bake(t, leveltest.House())
	if _, err := Load([][]byte{{format + 1}}); err == nil {
		t.Error("a later format was loaded")
	}
	if _, err := Load([][]byte{s.files[0][:len(s.files[0])-1]}); err == nil {
		t.Error("a file that was cut short was loaded")
	}
	random := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		file := slices.Clone(s.files[0])
		file[random.IntN(len(file))] = byte(random.Uint32())
		if m, err := Load([][]byte{file}); err == nil {
			if waypoints, _, work := m.Navigate(s.g, leveltest.Outside, leveltest.Upstairs); len(waypoints) == 0 || work > 3*maxWork {
				t.Fatalf("the path is %v, after %d of work", waypoints, work)
			}
		}
	}
}
