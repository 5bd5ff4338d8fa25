package gametest_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

var (
	eastwards = motion.Input{Forward: 1, Sprint: true, Yaw: math.Pi / 2}
	// acrossX turns a gate so that it blocks a walk along x.
	acrossX = game.Facing(math.Pi / 2)
)

func solidGame() *game.Game {
	g := game.New()
	g.Type("gate").Size(motion.Vec{X: 6, Y: 3, Z: 0.2}).Solid()
	g.Type("deck").Size(motion.Vec{X: 4, Y: 2, Z: 4}).Solid()
	g.Type("crate").Size(cube)
	return g
}

func setOpen(w *gametest.World, id game.ID, open bool) {
	w.Do(id, func(c *game.Context) { c.SetOpen(open) })
	seeGhosts(w)
}

func wantNear(t *testing.T, what string, got, wanted float64) {
	t.Helper()
	if math.Abs(got-wanted) > 0.02 {
		t.Errorf("%s: got %.3f, want %.3f", what, got, wanted)
	}
}

func TestASolidStopsPlayersUntilItOpens(t *testing.T) {
	for _, ghostRange := range []string{"ghost_range: 100", "ghost_range: 0"} {
		onCuts(t, func(t *testing.T, cut int) {
			w := open(t, solidGame(), cut, ghostRange)
			gate, crate := w.Spawn("gate", at(1, 10), acrossX), w.Spawn("crate", at(2, 20))
			p := w.Join("ann")
			p.Teleport(at(-6, 10))
			p.SetInput(eastwards)
			w.Run(2 * time.Second)
			wantNear(t, "at the shut gate", p.Entity().Position().X, 0.5)
			w.Do(p.ID(), func(c *game.Context) {
				_, seen := c.Find(crate)
				want(t, "what is not solid is seen", seen, cut == 1 || ghostRange != "ghost_range: 0")
			})
			setOpen(w, gate, true)
			w.Run(time.Second)
			want(t, "through the open gate", p.Entity().Position().X > 6, true)
		})
	}
}

func TestBeingOpenIsDurable(t *testing.T) {
	w := open(t, solidGame(), 4)
	gate := w.Spawn("gate", at(10, 10))
	w.Do(gate, func(c *game.Context) {
		c.SetOpen(true)
		c.Fail(errors.New("on purpose"))
	})
	wantFailure(t, w, "on purpose")
	want(t, "open after a failed hook", get(t, w, gate).IsOpen(), false)

	w.Do(gate, func(c *game.Context) { c.SetOpen(true) })
	w.Crash()
	want(t, "open after a crash", get(t, w, gate).IsOpen(), true)
	w.Do(gate, func(c *game.Context) { c.SetMotion(motion.State{Position: at(12, 10)}) })
	teleport(w, gate, at(-50, -50))
	w.Until(func() bool { return w.AreaOf(gate) == "southwest" })
	want(t, "open after SetMotion, Teleport and a migration", get(t, w, gate).IsOpen(), true)
}

func TestRaysMeetASolidsTurnedBox(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := solidGame()
		var hits []game.Hit
		g.Type("arrow").OnHit(0, func(c *game.Context, hit game.Hit) {
			if hit.IsEntity && hit.Entity.Type() == "gate" {
				hits = append(hits, hit)
			}
			c.Remove()
		})
		w := open(t, g, cut)
		gate, archer := w.Spawn("gate", at(1, 10), game.Facing(math.Pi/4)), w.Spawn("crate", at(-10, 8))
		seeGhosts(w)
		from, to := motion.Vec{X: -9, Y: 1, Z: 8}, motion.Vec{X: 9, Y: 1, Z: 8}
		look := func(shut bool) {
			w.Do(archer, func(c *game.Context) {
				hit, met := c.Raycast(game.Ray{From: from, To: to})
				want(t, "the ray meets the gate", met && hit.IsEntity && hit.Entity.ID() == gate, shut)
				want(t, "a line of sight", c.LineOfSight(from, to), !shut)
				want(t, "the gate itself is seen", c.CanSee(at(1, 10)), true)
				c.Spawn(c.Lookup("arrow"), from, game.Launched(motion.Vec{X: 100}))
			})
			w.Run(time.Second)
		}
		look(true)
		w.Do(gate, func(c *game.Context) { want(t, "the gate sees through itself", c.LineOfSight(from, to), true) })
		setOpen(w, gate, true)
		look(false)
		if len(hits) != 1 {
			t.Fatalf("%d arrows hit the gate", len(hits))
		}
		wantNear(t, "where the arrow hit", hits[0].Point.X, 3-0.1*math.Sqrt2)
	})
}

func TestThoseOnASolidFallAndThoseInOneArePushedOut(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		w := open(t, solidGame(), cut)
		deck := w.Spawn("deck", at(1, 10))
		top := motion.Vec{X: -0.5, Y: 2, Z: 10}
		crate, hung := w.Spawn("crate", top), w.Spawn("crate", top.Add(motion.Vec{Y: 3}))
		p := w.Join("ann")
		p.Teleport(at(-20, 10))
		seeGhosts(w)
		p.Teleport(top)
		w.Run(time.Second)
		p.Drop()
		w.Crash()
		w.Run(time.Second)
		heights := func() []float64 {
			return []float64{p.Entity().Position().Y, get(t, w, crate).Position().Y, get(t, w, hung).Position().Y}
		}
		want(t, "heights on the deck", heights(), []float64{2, 2, 5})
		setOpen(w, deck, true)
		w.Run(time.Second)
		want(t, "heights without it", heights(), []float64{0, 0, 5})
		setOpen(w, deck, false)
		w.Run(time.Second)
		for _, e := range []game.Entity{p.Entity(), get(t, w, crate)} {
			if place := e.Position(); place.X > -1.4 || place.Distance(at(-1.4, 10)) > 0.3 {
				t.Errorf("the %s is at %v, and not just beside the deck", e.Type(), place)
			}
		}
		want(t, "the deck itself", get(t, w, deck).Position(), at(1, 10))
	})
}

func TestNobodySlipsThroughANeighboursSolidBeforeItIsKnown(t *testing.T) {
	// The beam belongs to the west, and lies across the way just where a walker passes to the east.
	newWorld := func(t *testing.T) (*gametest.World, *gametest.Player) {
		g := game.New()
		g.Type("beam").Size(motion.Vec{X: 40, Y: 3, Z: 0.1}).Solid()
		w := open(t, g, 2)
		w.Spawn("beam", at(-1, 200))
		return w, w.Join("ann")
	}
	stopped := func(t *testing.T, w *gametest.World, p *gametest.Player) {
		w.Run(time.Second)
		wantNear(t, "z", p.Entity().Position().Z, 199.55)
		want(t, "area", w.AreaOf(p.ID()), "east")
	}
	north := motion.Input{Forward: 1, Sprint: true}
	t.Run("handoff", func(t *testing.T) {
		w, p := newWorld(t)
		p.Teleport(at(-8, 199))
		w.Run(10 * time.Second)
		p.SetInput(motion.Input{Forward: 1, Sprint: true, Yaw: math.Pi / 4})
		w.Until(func() bool { return w.AreaOf(p.ID()) == "east" })
		p.SetInput(north)
		stopped(t, w, p)
	})
	t.Run("teleport", func(t *testing.T) {
		w, p := newWorld(t)
		p.Teleport(at(300, -300))
		w.Run(10 * time.Second)
		p.SetInput(north)
		p.Teleport(at(10, 199.5))
		stopped(t, w, p)
	})
	t.Run("failover", func(t *testing.T) {
		w, p := newWorld(t)
		p.Teleport(at(10, 199))
		p.SetInput(north)
		w.Run(2 * time.Second)
		w.Crash()
		stopped(t, w, p)
	})
}

func TestASolidStandsStill(t *testing.T) {
	w := open(t, solidGame(), 1)
	gate, crate, p := w.Spawn("gate", at(5, 5)), w.Spawn("crate", at(5, 9)), w.Join("ann")
	for _, c := range []struct {
		id   game.ID
		hook func(*game.Context)
		text string
	}{
		{gate, func(c *game.Context) { c.WalkTo(at(9, 9), 1) }, "solid, so it cannot walk"},
		{gate, func(c *game.Context) { c.AttachTo(crate, motion.Vec{}) }, "solid, so it cannot be attached"},
		{gate, func(c *game.Context) { c.SetMotion(motion.State{Velocity: at(1, 0)}) }, "solid, so it cannot have a velocity"},
		{p.ID(), func(c *game.Context) { c.Control(gate, motion.Vec{}) }, "solid, so it cannot be driven"},
		{crate, func(c *game.Context) { c.Spawn(c.Lookup("gate"), at(0, 0), game.Launched(at(1, 0))) }, "solid, so it cannot be launched"},
		{crate, func(c *game.Context) { c.SetOpen(true) }, "not solid"},
	} {
		w.Do(c.id, c.hook)
		wantFailure(t, w, c.text)
	}
}

func TestWhatCannotBeSolidIsRefused(t *testing.T) {
	solid := func(g *game.Game) *game.Type { return g.Type("x").Size(cube).Solid() }
	for text, declare := range map[string]func(*game.Game){
		"no size":       func(g *game.Game) { g.Type("x").Solid() },
		"character":     func(g *game.Game) { g.Player().Solid() },
		"no place":      func(g *game.Game) { solid(g).Placeless() },
		"projectile":    func(g *game.Game) { solid(g).OnHit(0, func(*game.Context, game.Hit) {}) },
		"out of play":   func(g *game.Game) { solid(g).OutOfPlay(1 << 7) },
		"cannot wander": func(g *game.Game) { ai.Add(g, solid(g), ai.Behaviour{Wander: 1}) },
	} {
		func() {
			defer func() {
				if cause := fmt.Sprint(recover()); !strings.Contains(cause, text) {
					t.Errorf("got %s, want a panic about %q", cause, text)
				}
			}()
			declare(game.New())
		}()
	}
}

func TestAWorldFileMakesATypeSolidAndItsScriptOpensIt(t *testing.T) {
	const file = `
name: test
types:
  gate:
    size: [0.2, 3, 6]
    solid: %t
    script:
      file: gate.star
      source: |
        def on_request(ctx, sender, name, data):
            ctx.set_open(not ctx.is_open)
            return ctx.is_open
scenes:
  main: {spawn_points: [[-6, 0, 10]], ghost_range: 0}
`
	onCuts(t, func(t *testing.T, cut int) {
		w := gametest.New(t, game.New(), gametest.Options{World: fmt.Appendf(nil, file, false), Cut: cut})
		gate, p := w.Spawn("gate", at(1, 10)), w.Join("ann")
		w.Do(gate, func(c *game.Context) { c.WalkTo(at(1, 100), 0.1) })
		seeGhosts(w)
		want(t, "applying", w.Apply(fmt.Appendf(nil, file, true)), nil)
		stood := get(t, w, gate).Position()
		p.SetInput(eastwards)
		w.Run(2 * time.Second)
		wantNear(t, "at the gate", p.Entity().Position().X, 0.5)
		want(t, "the gate's place", get(t, w, gate).Position(), stood)
		var open bool
		want(t, "opening", p.CallEntity(gate, "toggle", nil, &open), nil)
		w.Run(time.Second)
		want(t, "open, and passed", open && p.Entity().Position().X > 5, true)
	})
}

func TestAPlayersWalkGoesRoundASolid(t *testing.T) {
	w := open(t, solidGame(), 1)
	w.Spawn("gate", at(10, 14))
	p := w.Join("ann")
	p.WalkTo(at(10, 18))
	want(t, "arrived", p.Entity().Position().Distance(at(10, 18)) < 0.1, true)
}

func TestAShutGateDoesNotMoveThePortalInIt(t *testing.T) {
	const file = `
name: test
scenes:
  main:
    view_distance: %d
    portals: {cellar: {at: [10, 0, 10], size: [1, 2, 0.2], to: cellar}}
  cellar: {kind: single_clone}
start: main
`
	w := gametest.New(t, solidGame(), gametest.Options{World: fmt.Appendf(nil, file, 50)})
	w.Spawn("gate", at(10, 10))
	want(t, "applying", w.Apply(fmt.Appendf(nil, file, 60)), nil)
	w.Run(time.Second)
	want(t, "the portal's place", w.Entities("portal")[0].Position(), at(10, 10))
}

func TestADoorThatOpensDuringAHandoffHoldsNobodyUp(t *testing.T) {
	for early := range 6 {
		w := open(t, solidGame(), 2)
		gate, p := w.Spawn("gate", at(12, 10), acrossX), w.Join("ann")
		p.Teleport(at(-8, 10))
		w.Run(time.Second)
		p.SetInput(eastwards)
		w.Until(func() bool { return p.Entity().Position().X > 1-0.2*float64(early) })
		w.Do(gate, func(c *game.Context) { c.SetOpen(true) })
		w.Run(time.Second)
		if x := p.Entity().Position().X; x < 6 {
			t.Errorf("with the gate opened %d steps early, the player has got only to x = %v", early, x)
		}
	}
}

func TestAWaitAtABorderDoesNotDelayLaterInputs(t *testing.T) {
	w := open(t, solidGame(), 2)
	p := w.Join("ann")
	p.Teleport(at(-3, 10))
	w.Run(time.Second)
	p.SetInput(eastwards)
	w.Step(1)
	want(t, "moving at once", p.Entity().Position().X > -3, true)
	// With no solid near, neither handoff costs a step.
	w.Run(2 * time.Second)
	p.SetInput(motion.Input{Forward: 1, Sprint: true, Yaw: -math.Pi / 2})
	w.Step(1)
	w.Run(2 * time.Second)
	wantNear(t, "there and back", p.Entity().Position().X, -3)
}
