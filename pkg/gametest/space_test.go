package gametest_test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

var west = motion.Input{Forward: 1, Yaw: -math.Pi / 2}

func TestAVehicleCrossesWithItsRiders(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		g.Type("crate")
		g.Type("cart").Step(func(s motion.State, in motion.Input, tickRate int, _ *motion.Geometry) motion.State {
			s.Position.X -= in.Forward * 15 / float64(tickRate)
			s.Predicted[0] += in.Forward
			return s
		})
		w := open(t, g, cut)
		ann, bob, cart, crate := w.Join("ann"), w.Join("bob"), w.Spawn("cart", at(10, 10)), w.Spawn("crate", at(-2, 10))
		seeGhosts(w)
		w.Do(ann.ID(), func(c *game.Context) { c.Control(cart, at(0, 1)) })
		w.Do(bob.ID(), func(c *game.Context) { c.AttachTo(cart, at(0, -1)) })
		w.Do(crate, func(c *game.Context) { c.AttachTo(bob.ID(), at(0, 0)) })
		w.Step(2)
		ann.SetInput(west)
		bob.SetInput(west)
		for range 120 {
			w.Step(1)
			for id, z := range map[game.ID]float64{ann.ID(): 1, bob.ID(): -1, crate: -1} {
				want(t, "rider's area", w.AreaOf(id), w.AreaOf(cart))
				want(t, "rider's place", get(t, w, id).Position(), get(t, w, cart).Position().Add(at(0, z)))
			}
		}
		want(t, "cart's place", get(t, w, cart).Position(), at(-20, 10))
		want(t, "predicted state", get(t, w, cart).Motion().Predicted[0], 120)

		bob.Leave()
		want(t, "area of what bob carried", w.AreaOf(crate), "")
		w.Join("bob")
		w.Do(cart, func(c *game.Context) { c.Remove() })
		w.Step(1)
		for id, parent := range map[game.ID]game.ID{ann.ID(): 0, bob.ID(): 0, crate: bob.ID()} {
			w.Do(id, func(c *game.Context) { want(t, "parent", c.Parent(), parent) })
		}
	})
}

func TestAttachmentsCountTowardsAnEntitysSize(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		pages := game.NewRecord[string](g, "pages")
		g.Type("book", pages)
		w := open(t, g, cut)
		write := func(id game.ID, n int) game.ID {
			w.Do(id, func(c *game.Context) {
				for i := range n {
					pages.Set(c, strconv.Itoa(i), strings.Repeat("x", 8000))
				}
			})
			return id
		}
		root := write(w.Spawn("book", at(10, 10)), 5)
		for i, place := range []motion.Vec{at(11, 10), at(-10, 10), at(12, 10), at(-12, 10)} {
			book := write(w.Spawn("book", place), 5)
			seeGhosts(w)
			w.Do(book, func(c *game.Context) { c.AttachTo(root, at(0, 0)) })
			w.Step(2)
			w.Do(book, func(c *game.Context) { want(t, "attached", c.Parent() == root, i < 2) })
			if i >= 2 {
				wantFailure(t, w, "128 KiB")
			}
		}
		write(root, 7)
		wantFailure(t, w, "128 KiB")
	})
}

func TestACustomStepKeepsItsPredictedStateAcrossBorders(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		dash := func(s motion.State, in motion.Input, tickRate int, g *motion.Geometry) motion.State {
			in.Sprint = in.Buttons&1 != 0 && s.Predicted[0] < 150
			if in.Sprint {
				s.Predicted[0]++
			}
			return motion.Step(s, in, tickRate, g)
		}
		g := game.New()
		g.Player().Step(dash)
		w := open(t, g, cut)
		ann := w.Join("ann")
		in, _ := motion.Input{Forward: 1, Yaw: -2.3, Buttons: 1}.Normalize()
		ann.SetInput(in)
		predicted := ann.Entity().Motion()
		for range 300 {
			predicted = dash(predicted, in, 60, w.Lockstep().Geometry)
			w.Step(1)
		}
		want(t, "state", ann.Entity().Motion(), predicted)
		want(t, "past both borders", max(predicted.Position.X, predicted.Position.Z) < -5, true)
	})
}

func TestATriggerSeesEachVisitOnce(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		log := game.NewTrait(g, "log", "")
		g.Type("gate", log).Trigger(motion.Vec{X: 30, Y: 4, Z: 4}).
			OnEnter(func(c *game.Context, _ game.Entity) { log.Set(c, log.Get(c)+"in ") }).
			OnExit(func(c *game.Context, _ game.ID) { log.Set(c, log.Get(c)+"out ") })
		w := open(t, g, cut)
		ann, gate := w.Join("ann"), w.Spawn("gate", at(-1, 20))
		ann.WalkTo(at(10, 20))
		w.Run(2 * time.Second)
		w.Crash()
		w.Run(time.Second)
		ann.WalkTo(at(-10, 20))
		ann.WalkTo(at(10, 20))
		ann.WalkTo(at(-5, 20))
		want(t, "while inside", log.Get(get(t, w, gate)), "in ")
		ann.Leave()
		w.Step(3)
		want(t, "after logging out", log.Get(get(t, w, gate)), "in out ")
	})
}

func TestProjectilesAreSwept(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		var hits []string
		g.Type("dummy").Size(cube)
		g.Type("bolt").OnHit(0, func(c *game.Context, hit game.Hit) {
			what := "scene"
			if hit.IsEntity {
				what = hit.Entity.Type()
			}
			hits = append(hits, what+" at "+strconv.FormatFloat(hit.Point.X, 'f', 2, 64))
			c.Remove()
		})
		w := open(t, g, cut, "obstacles: [{min: [-30.02, 0, 28], max: [-30, 3, 32]}]")
		w.Join("ann")
		w.Spawn("dummy", at(-2, 20))
		w.Spawn("dummy", at(-40, 30))
		w.Spawn("dummy", at(-300, 40))
		seeGhosts(w)
		for _, speed := range []float64{50, 900, 30_000} {
			hits = nil
			for _, z := range []float64{20, 30, 40} {
				if speed > 6000 && z == 40 {
					// One step would carry it beyond the ghost range.
					speed = 5000
				}
				w.Spawn("bolt", motion.Vec{X: 20, Y: 1, Z: z}, game.Launched(at(-speed, 0)))
				w.Until(func() bool { return len(w.Entities("bolt")) == 0 })
			}
			want(t, "hits", hits, []string{"dummy at -1.50", "scene at -30.00", "dummy at -299.50"})
		}
	})
}

func TestRaysRewindGhostsAndNeverHitMidTeleport(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		w := open(t, game.New(), cut)
		ann, bob := w.Join("ann"), w.Join("bob")
		hits := func(x float64, tick uint64) (hit bool) {
			w.Do(ann.ID(), func(c *game.Context) {
				_, hit = c.Raycast(game.Ray{From: motion.Vec{X: x, Y: 1, Z: 15}, To: motion.Vec{X: x, Y: 1, Z: 25}, ViewTick: float64(tick)})
			})
			return hit
		}
		bob.Teleport(at(8, 20))
		bob.SetInput(motion.Input{Forward: 1, Yaw: west.Yaw, Sprint: true})
		past := map[uint64]float64{}
		for i := range 180 {
			w.Step(1)
			now := w.Tick()
			past[now] = bob.Entity().Position().X
			if i < 40 {
				continue
			}
			want(t, "a hit 200 ms back, at "+strconv.Itoa(i), hits(past[now-12], now-12), true)
			want(t, "a hit there without rewinding", hits(past[now-12], 0), false)
			want(t, "a hit 500 ms back", hits(past[now-30], now-30), false)
		}
		bob.SetInput(motion.Input{})
		w.Run(time.Second)
		x, before := bob.Entity().Position().X, w.Tick()
		bob.Teleport(at(x+4, 20))
		w.Step(9)
		want(t, "a hit before the teleport", hits(x, before-1), true)
		for tick := before; tick < w.Tick(); tick++ {
			want(t, "a hit on the way", hits(x+1.3, tick) || hits(x+2.7, tick), false)
		}
		want(t, "a hit after it", hits(x+4, w.Tick()), true)
	})
}

func TestARemovedArrivalLeavesNoGhost(t *testing.T) {
	g := game.New()
	g.Type("coin")
	w := open(t, g, 4)
	ann, coin := w.Join("ann"), w.Spawn("coin", at(-10, 10))
	seeGhosts(w)
	teleport(w, coin, at(11, 10))
	w.Do(coin, func(c *game.Context) { c.Remove() })
	for range 60 {
		w.Do(ann.ID(), func(c *game.Context) { want(t, "entities in sight", len(c.Nearby(50)), 0) })
		w.Step(1)
	}
}
