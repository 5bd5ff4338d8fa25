package ai_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/motion"
)

func (h hunt) order(wolf, target game.ID) {
	h.Do(wolf, func(c *game.Context) { ai.Of(c).SetTarget(c, target) })
}

func (h hunt) untilNear(id game.ID, place motion.Vec) {
	h.t.Helper()
	h.Until(func() bool { return h.get(id).Position().Distance(place) < 1 })
}

func TestAnOrderGoesBeforeRangeAndKindUntilItsTargetIsGone(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Speed: 10, Chase: &ai.Chase{Range: 5, GiveUp: 8}})
	home, pasture := motion.Vec{X: -20, Z: -20}, motion.Vec{X: 15, Z: -20}
	wolf, sheep := h.Spawn("wolf", home), h.Spawn("sheep", pasture)
	p := h.Join("Ada")
	p.Teleport(home.Add(motion.Vec{Z: 3}))
	h.Until(func() bool { return h.mind.Target(h.get(wolf)) == p.ID() })
	h.order(wolf, sheep)
	h.Step(2)
	h.Crash()
	h.untilNear(wolf, pasture)
	p.Teleport(motion.Vec{X: -90})
	h.Do(sheep, func(c *game.Context) { c.Remove() })
	h.untilNear(wolf, home)
	if target := h.mind.Target(h.get(wolf)); target != 0 {
		t.Fatalf("still after %v", target)
	}
}

func TestAClearedTargetIsLeftAndANewOrderEndsTheWayHome(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Speed: 5, Chase: &ai.Chase{Range: 5}})
	home, pasture := motion.Vec{X: -40, Z: -20}, motion.Vec{X: -20, Z: -20}
	wolf, sheep := h.Spawn("wolf", home), h.Spawn("sheep", pasture)
	h.order(wolf, sheep)
	h.untilNear(wolf, pasture)
	h.Do(wolf, h.mind.ClearTarget)
	h.untilNear(wolf, motion.Vec{X: -26, Z: -20})
	h.order(wolf, sheep)
	h.Run(2 * time.Second)
	if at := h.get(wolf).Position(); at.Distance(pasture) > 1 {
		t.Fatalf("the wolf is at %v", at)
	}
}

func TestAGuardStrikesItsOrderedTargetFirst(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Attack: &ai.Attack{Range: 10}})
	near, far := h.Join("Ada"), h.Join("Bo")
	near.Teleport(motion.Vec{X: -22})
	far.Teleport(motion.Vec{X: -28})
	h.order(h.Spawn("wolf", motion.Vec{X: -20}), far.ID())
	h.Run(1500 * time.Millisecond)
	if atNear, atFar := h.bites.Get(near.Entity()), h.bites.Get(far.Entity()); atNear != 0 || atFar != 2 {
		t.Fatalf("%d bites at the nearer player, and %d at the target", atNear, atFar)
	}
}

func TestAnOrderThatCannotBeFollowedFailsItsHook(t *testing.T) {
	h := newHunt(t, ai.Behaviour{Wander: 5})
	wolf := h.Spawn("wolf", motion.Vec{X: -20})
	for target, want := range map[game.ID]string{wolf: "its own target", h.Spawn("sheep", motion.Vec{X: -9}): "a chase or an attack"} {
		h.order(wolf, target)
		if failures := fmt.Sprint(h.Failures()); !strings.Contains(failures, want) {
			t.Errorf("got %s, want %q", failures, want)
		}
	}
}
