package ai_test

import (
	"math"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

const walled = `
name: test
start: field
scenes:
  field:
    spawn_points: [[-100, 0, 100]]
    obstacles: [{min: [20, 0, 10], max: [21, 4, 30]}]
`

type hunt struct {
	*gametest.World
	t     *testing.T
	mind  *ai.Mind
	bites *game.Trait[int]
}

func newHunt(t *testing.T, b ai.Behaviour) hunt {
	return newHuntIn(t, b, gametest.Options{World: []byte(walled), Cut: 2})
}

func newHuntIn(t *testing.T, b ai.Behaviour, options gametest.Options) hunt {
	g := game.New()
	bites := game.NewTrait(g, "bites", 0)
	bite := game.NewMessage[int](g, "bite").On(g.Player().With(bites), func(c *game.Context, _ game.Sender, n int) error {
		bites.Set(c, bites.Get(c)+n)
		return nil
	})
	if b.Attack != nil && b.Attack.Strike == nil {
		b.Attack.Strike = func(c *game.Context, target game.Entity) { bite.Send(c, target.ID(), 1) }
	}
	g.Type("sheep")
	g.Type("door").Size(motion.Vec{X: 2, Y: 2.5, Z: 0.3}).Solid()
	mind := ai.Add(g, g.Type("wolf"), b)
	return hunt{gametest.New(t, g, options), t, mind, bites}
}

func (h hunt) get(id game.ID) game.Entity {
	e, ok := h.Entity(id)
	if !ok {
		h.t.Fatalf("entity %v is gone", id)
	}
	return e
}

func TestChasesAcrossABorderThenGivesUp(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Speed: 5, Chase: &ai.Chase{Range: 25, GiveUp: 40}, Attack: &ai.Attack{Range: 2}})
	home, p := motion.Vec{X: -10, Z: -20}, h.Join("Ada")
	p.Teleport(motion.Vec{X: 12, Z: -20})
	wolf := h.Spawn("wolf", home)
	den := h.AreaOf(wolf)
	h.Until(func() bool { return h.bites.Get(p.Entity()) == 1 })
	if h.AreaOf(wolf) == den || h.mind.Target(h.get(wolf)) != p.ID() {
		t.Fatalf("the wolf is in %s, after %v", h.AreaOf(wolf), h.mind.Target(h.get(wolf)))
	}
	h.Run(3500 * time.Millisecond)
	if got := h.bites.Get(p.Entity()); got != 4 {
		t.Fatalf("%d bites in 3.5 s, want 4", got)
	}
	h.Crash()
	p.Teleport(motion.Vec{X: 35, Z: -20})
	h.Until(func() bool { return h.get(wolf).Position().Distance(home) < 0.1 })
	if target := h.mind.Target(h.get(wolf)); target != 0 {
		t.Fatalf("still after %v", target)
	}
}

func TestGoesRoundAWallToStrike(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Speed: 5, Chase: &ai.Chase{Range: 20}, Attack: &ai.Attack{Range: 4}})
	p := h.Join("Ada")
	p.Teleport(motion.Vec{X: 22, Z: 20})
	wolf, detour := h.Spawn("wolf", motion.Vec{X: 19, Z: 20}), 0.0
	h.Until(func() bool {
		detour = max(detour, math.Abs(h.get(wolf).Position().Z-20))
		return h.bites.Get(p.Entity()) > 0
	})
	if detour < 10 {
		t.Fatalf("bit through the wall, after a detour of %.1f m", detour)
	}
}

func TestPatrolsInOrderAcrossABorder(t *testing.T) {
	home, points := motion.Vec{X: -8, Z: -20}, []motion.Vec{{X: 16}, {X: 16, Z: -8}, {}}
	h := newHunt(t, ai.Behaviour{Speed: 10, Patrol: points})
	wolf := h.Spawn("wolf", home)
	var visits []int
	h.Until(func() bool {
		for i, point := range points {
			if h.get(wolf).Position().Distance(home.Add(point)) < 0.05 && (visits == nil || visits[len(visits)-1] != i) {
				visits = append(visits, i)
			}
		}
		return len(visits) == 7
	})
	for i := 1; i < len(visits); i++ {
		if visits[i] != (visits[i-1]+1)%len(points) {
			t.Fatalf("visited %v", visits)
		}
	}
}

func TestWandersWithinItsRadius(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Wander: 6})
	home := motion.Vec{X: -1, Z: -20}
	wolf, farthest := h.Spawn("wolf", home), 0.0
	for range 120 {
		h.Step(15)
		farthest = max(farthest, h.get(wolf).Position().Distance(home))
	}
	if farthest < 2 || farthest > 6.1 {
		t.Fatalf("strayed %.2f m", farthest)
	}
}

func TestTheGameChoosesTargets(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Chase: &ai.Chase{Range: 20}, IsTarget: func(_ *game.Context, e game.Entity) bool { return e.Type() == "sheep" }})
	h.Join("Ada").Teleport(motion.Vec{X: -31})
	sheep, wolf := h.Spawn("sheep", motion.Vec{X: -40}), h.Spawn("wolf", motion.Vec{X: -30})
	h.Run(time.Second)
	if got := h.mind.Target(h.get(wolf)); got != sheep {
		t.Fatalf("after %v, want %v", got, sheep)
	}
}

// BenchmarkTenThousandWanderers times a tick, with the journal and feed that gametest keeps.
func BenchmarkTenThousandWanderers(b *testing.B) {
	g := game.New()
	ai.Add(g, g.Type("sheep"), ai.Behaviour{Wander: 10})
	w := gametest.New(b, g, gametest.Options{World: []byte(walled), Cut: 1})
	for i := range 10_000 {
		w.Spawn("sheep", motion.Vec{X: float64(i%100*8 - 400), Z: float64(i/100*8 - 400)})
	}
	w.Run(5 * time.Second)
	for b.Loop() {
		w.Step(1)
	}
}

func TestReturnsToANewHome(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Speed: 5, Chase: &ai.Chase{Range: 25, GiveUp: 40}})
	home, p := motion.Vec{X: -30, Z: -20}, h.Join("Ada")
	wolf := h.Spawn("wolf", motion.Vec{X: -10, Z: -20}, game.Facing(1))
	if yaw := h.get(wolf).Motion().Yaw; math.Abs(yaw-1) > 0.01 {
		t.Errorf("the wolf faces %g", yaw)
	}
	h.Do(wolf, func(c *game.Context) { h.mind.SetHome(c, home) })
	p.Teleport(motion.Vec{X: -20, Z: -30})
	h.Until(func() bool { return h.mind.Target(h.get(wolf)) == p.ID() })
	p.Teleport(motion.Vec{X: 90, Z: -90})
	h.Until(func() bool { return h.get(wolf).Position().Distance(home) < 0.1 })
}
