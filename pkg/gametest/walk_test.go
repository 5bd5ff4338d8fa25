package gametest_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// walkers is a game of wolves that note how their walks end, and of walls 20 m long that run along z.
type walkers struct {
	*game.Game
	// fellShort has FallsShort at each arrive hook.
	fellShort map[game.ID][]bool
}

func newWalkers() walkers {
	g := walkers{game.New(), map[game.ID][]bool{}}
	g.Type("wolf").OnArrive(func(c *game.Context) { g.fellShort[c.ID()] = append(g.fellShort[c.ID()], c.FallsShort()) })
	g.Type("wall").Size(motion.Vec{X: 0.3, Y: 2.5, Z: 20}).Solid()
	return g
}

// send spawns a wolf that WalkTo promises to bring to a place.
func send(t *testing.T, w *gametest.World, from, to motion.Vec) game.ID {
	t.Helper()
	wolf := w.Spawn("wolf", from)
	w.Do(wolf, func(c *game.Context) { want(t, "the answer of WalkTo", c.WalkTo(to, 10), true) })
	return wolf
}

// wantEnd waits until a wolf's walk has ended, once, and returns where.
func (g walkers) wantEnd(t *testing.T, w *gametest.World, wolf game.ID, short bool) motion.Vec {
	t.Helper()
	w.Until(func() bool { return len(g.fellShort[wolf]) > 0 })
	w.Run(100 * time.Millisecond)
	want(t, "FallsShort at each arrive hook", g.fellShort[wolf], []bool{short})
	return get(t, w, wolf).Position()
}

func TestAWalkerGoesRoundAWallThatIsBuiltInItsWay(t *testing.T) {
	for _, yaw := range []float64{0, 0.6} {
		onCuts(t, func(t *testing.T, cut int) {
			g := newWalkers()
			w := open(t, g.Game, cut)
			wolf := send(t, w, at(-15, 3), at(15, 3))
			w.Spawn("wall", at(2, 3), game.Facing(yaw))
			w.Run(1500 * time.Millisecond)
			w.Crash()
			want(t, "the end", g.wantEnd(t, w, wolf, false), at(15, 3))
		})
	}
}

func TestAWalkerGoesRoundAWallThatItsFirstAreaCouldNotSee(t *testing.T) {
	g := newWalkers()
	w := open(t, g.Game, 2, "ghost_range: 20")
	w.Spawn("wall", at(70, 3))
	seeGhosts(w)
	wolf := send(t, w, at(-15, 3), at(80, 3))
	want(t, "the waypoints at first", len(w.Lockstep().OfType("wolf")[0].Route.Waypoints), 1)
	want(t, "the end", g.wantEnd(t, w, wolf, false), at(80, 3))
}

func TestAWalkerWhoseGoalIsWalledInStopsBesideItAndSaysSo(t *testing.T) {
	g := newWalkers()
	w := open(t, g.Game, 1)
	wolf := send(t, w, at(-15, 0), at(20, 0))
	w.Spawn("wall", at(17, 0))
	w.Spawn("wall", at(23, 0))
	w.Spawn("wall", at(20, 9), game.Facing(math.Pi/2))
	w.Spawn("wall", at(20, -9), game.Facing(math.Pi/2))
	if end := g.wantEnd(t, w, wolf, true); end.Distance(at(20, 0)) > 4 {
		t.Errorf("the wolf stopped at %v", end)
	}
	w.Run(2 * time.Second)
	w.Crash()
	w.Do(wolf, func(c *game.Context) {
		want(t, "FallsShort after a failover", c.FallsShort(), true)
		c.HeadFor(at(0, 0), 10)
		want(t, "FallsShort of the next walk", c.FallsShort(), false)
	})
}

func TestAWalkerGoesRoundAnObstacleThatAnEditPutsInItsWay(t *testing.T) {
	g := newWalkers()
	w := open(t, g.Game, 1)
	wolf := send(t, w, at(-15, 3), at(15, 3))
	edited := "{name: test, start: main, scenes: {main: {spawn_points: [[10, 0, 10]], obstacles: [{min: [0, 0, -5], max: [1, 3, 8]}]}}}"
	if err := w.Apply([]byte(edited)); err != nil {
		t.Fatal(err)
	}
	want(t, "the end", g.wantEnd(t, w, wolf, false), at(15, 3))
}

func TestAWalkerThatIsPushedOffItsFloorGoesBackUp(t *testing.T) {
	steps := []string{"{min: [20, 2.5, 60], max: [40, 3, 70]}"}
	for i := range 5 {
		steps = append(steps, fmt.Sprintf("{min: [%d, 0, 60], max: [%d, %g, 70]}", 15+i, 16+i, 0.5*float64(i+1)))
	}
	g := newWalkers()
	w := open(t, g.Game, 1, "obstacles: ["+strings.Join(steps, ", ")+"]")
	onDeck := motion.Vec{X: 30, Y: 3, Z: 65}
	wolf := send(t, w, motion.Vec{X: 25, Y: 3, Z: 65}, onDeck)
	w.Do(wolf, func(c *game.Context) { c.SetMotion(motion.State{Position: at(25, 65)}) })
	want(t, "the end", g.wantEnd(t, w, wolf, false), onDeck)
}

func TestALongPathIsStoredInParts(t *testing.T) {
	// Each baffle leaves a gap at one side of a closed corridor, and takes two waypoints.
	const baffles = 70
	walls := []string{"{min: [-5, 0, 19], max: [150, 3, 20]}", "{min: [-5, 0, 23], max: [150, 3, 24]}", "{min: [-5, 0, 19], max: [-4, 3, 24]}"}
	for i := range baffles {
		walls = append(walls, fmt.Sprintf("{min: [%d, 0, %d], max: [%d.5, 3, %d]}", 2*i, 20+i%2, 2*i, 22+i%2))
	}
	g := newWalkers()
	w := open(t, g.Game, 1, "obstacles: ["+strings.Join(walls, ", ")+"]")
	goal := at(2*baffles+1, 21.5)
	wolf := send(t, w, at(-2, 21.5), goal)
	want(t, "the stored waypoints", len(w.Lockstep().OfType("wolf")[0].Route.Waypoints), entity.MaxWaypoints)
	w.Do(wolf, func(c *game.Context) {
		to, _ := c.WalkingTo()
		want(t, "WalkingTo", to, goal)
	})
	w.Run(15 * time.Second)
	want(t, "the end", g.wantEnd(t, w, wolf, false), goal)
}
