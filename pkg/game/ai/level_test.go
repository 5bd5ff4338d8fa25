package ai_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// onLevel is a world of one level, cut at x = 0, with more keys for its scene.
func onLevel(obj []byte, sceneKeys string) gametest.Options {
	file := fmt.Appendf(nil, "name: test\nscenes:\n  field: {spawn_points: [[-100, 0, 100]], level: level.obj, %s}\n", sceneKeys)
	return gametest.Options{World: file, Files: leveltest.Folder(map[string][]byte{"level.obj": obj}), Cut: 2}
}

func biter(reach float64) ai.Behaviour {
	return ai.Behaviour{Speed: 6, Chase: &ai.Chase{Range: 20}, Attack: &ai.Attack{Range: reach}}
}

func TestTakesTheStairsToAPlayerWhoStandsRightAboveIt(t *testing.T) {
	// The player is within the bite's range, but for the floor.
	h := newHuntIn(t, biter(4), onLevel(leveltest.House().OBJ(), ""))
	p := h.Join("Ada")
	p.Teleport(leveltest.Upstairs)
	wolf := h.Spawn("wolf", leveltest.Downstairs)
	h.Until(func() bool { return h.bites.Get(p.Entity()) > 0 })
	if at := h.get(wolf).Position(); at.Y != 3 {
		t.Fatalf("the wolf bit from %v", at)
	}
}

func TestWaitsAtAShutDoorWithFewSearchesAndComesInWhenItOpens(t *testing.T) {
	h := newHuntIn(t, biter(3), onLevel(leveltest.House().OBJ(), ""))
	door := h.Spawn("door", motion.Vec{Z: -5.9})
	p := h.Join("Ada")
	p.Teleport(motion.Vec{Z: -5})
	wolf := h.Spawn("wolf", leveltest.Outside)
	h.Run(2 * time.Second)
	asked := map[int64]bool{}
	for think := range 24 {
		p.Teleport(motion.Vec{X: float64(think%2) - 0.5, Z: -5})
		h.Step(15)
		asked[h.mind.AskedAt(h.get(wolf))] = true
	}
	at := h.get(wolf).Position()
	if bites := h.bites.Get(p.Entity()); bites > 0 || len(asked) > 7 || at.Distance(p.Entity().Position()) > 3 {
		t.Fatalf("in 6 s the wolf searched %d times and bit %d times, and is at %v", len(asked), bites, at)
	}
	p.Teleport(leveltest.Upstairs)
	h.Run(5 * time.Second)
	h.Do(door, func(c *game.Context) { c.SetOpen(true) })
	h.Until(func() bool { return h.bites.Get(p.Entity()) > 0 })
}

func TestBreaksIntoADoorThatItIsSetOn(t *testing.T) {
	var struck game.ID
	b := biter(2)
	b.Attack.Strike = func(_ *game.Context, target game.Entity) { struck = target.ID() }
	h := newHunt(t, b)
	door := h.Spawn("door", motion.Vec{X: -20})
	h.order(h.Spawn("wolf", motion.Vec{X: -20, Z: -10}), door)
	h.Until(func() bool { return struck == door })
}

func TestWandersOnItsOwnFloor(t *testing.T) {
	hills := leveltest.Rolling(800, 2).Moved(motion.Vec{X: -44, Y: 3})
	h := newHuntIn(t, ai.Behaviour{Speed: 8, Wander: 15}, onLevel(slices.Concat(leveltest.House(), hills).OBJ(), ""))
	home := motion.Vec{X: -44, Y: 5.5}
	upstairs, onHills := h.Spawn("wolf", leveltest.Upstairs), h.Spawn("wolf", home)
	var strayedUpstairs, lowest, highest float64 = 0, 5, 5
	for range 240 {
		h.Step(15)
		at, onHill := h.get(upstairs).Position(), h.get(onHills).Position()
		if max(math.Abs(at.X), math.Abs(at.Z)) > 6 || at.Y < 3 && at.X < 3 || onHill.Y < 3 {
			t.Fatalf("the wolves are at %v and %v", at, onHill)
		}
		strayedUpstairs = max(strayedUpstairs, at.Distance(leveltest.Upstairs))
		lowest, highest = min(lowest, onHill.Y), max(highest, onHill.Y)
	}
	if strayedUpstairs < 3 || highest-lowest < 2 {
		t.Fatalf("one strayed %.1f m upstairs, and the other kept to heights from %.1f to %.1f", strayedUpstairs, lowest, highest)
	}
}

func TestASpawnerKeepsToTheFloorAndTheSideOfTheWallsOfItsPoint(t *testing.T) {
	// The pen has no roof and no gate, and the rock is hollow.
	pen := slices.Concat(
		leveltest.Wall(leveltest.V(8, 0, -14), leveltest.V(14, 0, -14), 2), leveltest.Wall(leveltest.V(14, 0, -14), leveltest.V(14, 0, -8), 2),
		leveltest.Wall(leveltest.V(14, 0, -8), leveltest.V(8, 0, -8), 2), leveltest.Wall(leveltest.V(8, 0, -8), leveltest.V(8, 0, -14), 2),
	)
	rock := leveltest.Box(leveltest.V(-14, 0, -14), leveltest.V(-8, 3, -8))
	within := func(p motion.Vec, x, z, half float64) bool { return max(math.Abs(p.X-x), math.Abs(p.Z-z)) < half }
	fits := map[string]func(motion.Vec) bool{
		"owl": func(p motion.Vec) bool { return within(p, 0, 0, 6) && (p.Y == 3 || p.Y < 3 && p.X > 3) },
		"cat": func(p motion.Vec) bool { return within(p, 0, 0, 6) && (p.Y == 0 || p.X > 3) },
		"dog": func(p motion.Vec) bool {
			return p.Y == 0 && !within(p, 0, 0, 6) && !within(p, 11, -11, 3) && !within(p, -11, -11, 3)
		},
	}
	g := game.New()
	for kind := range fits {
		g.Type(kind)
	}
	const spawns = `spawns: {owls: {type: owl, at: [-3, 3, 0], radius: 15, count: 40}, cats: {type: cat, at: [-3, 0, 0], radius: 15, count: 40},
    dogs: {type: dog, at: [0, 0, -10], radius: 15, count: 40}}`
	w := gametest.New(t, g, onLevel(slices.Concat(leveltest.House(), pen, rock).OBJ(), spawns))
	for kind, fit := range fits {
		w.Until(func() bool { return len(w.Entities(kind)) == 40 })
		places := map[motion.Vec]bool{}
		for _, e := range w.Entities(kind) {
			places[e.Position()] = true
			if !fit(e.Position()) {
				t.Errorf("there is a %s at %v", kind, e.Position())
			}
		}
		if len(places) < 35 {
			t.Errorf("40 of %s are in %d places", kind, len(places))
		}
	}
}

// walkPairs has wolves walk between places that draw gives, all at once, and counts those whom WalkTo said would get there.
// It fails the test for each wolf for whom WalkTo or FallsShort was wrong.
func walkPairs(t *testing.T, options gametest.Options, pairs int, draw func(*motion.Geometry) motion.Vec) (promised int) {
	type walk struct {
		from, to, end          motion.Vec
		speed                  float64
		promised, ended, short bool
	}
	var walks []*walk
	byWolf, ended := map[game.ID]*walk{}, 0
	g := game.New()
	g.Type("wolf").OnArrive(func(c *game.Context) {
		its := byWolf[c.ID()]
		its.ended, its.end, its.short = true, c.Position(), c.FallsShort()
		ended++
	})
	w := gametest.New(t, g, options)
	scout := w.Spawn("wolf", motion.Vec{X: -100, Z: 100})
	for i := range pairs {
		its := &walk{speed: []float64{2, 6, 15}[i%3]}
		w.Do(scout, func(c *game.Context) { its.from, its.to = draw(c.Geometry()), draw(c.Geometry()) })
		wolf := w.Spawn("wolf", its.from)
		walks, byWolf[wolf] = append(walks, its), its
		w.Do(wolf, func(c *game.Context) { its.promised = c.WalkTo(its.to, its.speed) })
	}
	for second := 0; second < 600 && ended < pairs; second++ {
		w.Run(time.Second)
	}
	for _, its := range walks {
		arrived := its.end.Distance(its.to) < 0.1
		if !its.ended || arrived != its.promised || arrived == its.short {
			t.Errorf("%+v", *its)
		}
		if its.promised {
			promised++
		}
	}
	return promised
}

func TestAWalkerArrivesWhereverWalkToSaysItWill(t *testing.T) {
	terrace := slices.Concat(
		leveltest.Ramp(leveltest.V(-16, 0, -12), leveltest.V(-12, 2.5, -4)), leveltest.Box(leveltest.V(-16, 2.2, -4), leveltest.V(-9, 2.5, 8)),
	)
	level := slices.Concat(leveltest.House(), terrace, leveltest.House().Turned(0.7).Moved(motion.Vec{X: 16}))
	random := rand.New(rand.NewPCG(1, 2))
	const pairs = 150
	promised := walkPairs(t, onLevel(level.OBJ(), ""), pairs, func(g *motion.Geometry) motion.Vec {
		return g.Stand(motion.Vec{X: random.Float64()*40 - 17, Y: []float64{0, 3, 3, 3, 7}[random.IntN(5)], Z: random.Float64()*18 - 9})
	})
	if promised < pairs/2 || promised == pairs {
		t.Errorf("WalkTo said true for %d pairs of %d", promised, pairs)
	}
}
