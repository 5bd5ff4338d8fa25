package gametest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

func plot(middle motion.Vec) motion.Box {
	return motion.Standing(middle, motion.Vec{X: 12, Y: 2, Z: 12})
}

// newBuilding is a game in which players build huts and move them. lost counts their lost claims.
func newBuilding() (g *game.Game, lost *game.Trait[int]) {
	g = game.New()
	lost = game.NewTrait(g, "lost", 0)
	g.Player().With(lost)
	hut := g.Type("hut")
	build := game.NewClaim(g, "build", nil, func(c *game.Context, _ none) { add(c, lost, 1) })
	move := game.NewClaim(g, "move", func(c *game.Context, to motion.Vec) { c.Teleport(to) }, nil)
	game.OnRequest(g, "build", func(c *game.Context, place motion.Vec) (game.ID, error) {
		return build.Spawn(c, plot(place), hut, place, func(game.ID) none { return none{} }), nil
	})
	game.OnEntityRequest(hut, "move", func(c *game.Context, _ game.Sender, to motion.Vec) (none, error) {
		move.Take(c, plot(to), to)
		return none{}, nil
	})
	return g, lost
}

func TestOfOverlappingClaimsExactlyOneWins(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		for round := range 96 {
			gap, slow, swapped, crashAt := round%4, round/4%2 == 1, round/8%2 == 1, round/16
			g, lost := newBuilding()
			w := open(t, g, cut)
			ann, bob := w.Join("ann"), w.Join("bob")
			bob.Teleport(at(-10, -10))
			places := []motion.Vec{at(5, 5), at(-5, -5)}
			if swapped {
				places[0], places[1] = places[1], places[0]
			}
			calls := 0
			if slow {
				slowCalls(w, func() {
					calls++
					if calls == 3*crashAt {
						w.Crash()
					}
				})
			}
			first := ann.Send(0, "build", places[0])
			w.Step(gap)
			second := bob.Send(0, "build", places[1])
			w.Step(crashAt)
			if !slow && crashAt > 0 {
				w.Crash()
			}
			want(t, "refusals", code(first.Wait(nil))+code(second.Wait(nil)), "overlap")
			w.Run(2 * time.Second)
			want(t, "huts", len(w.Entities("hut")), 1)
			want(t, "lost hooks", lost.Get(ann.Entity())+lost.Get(bob.Entity()), 1)
			if t.Failed() {
				t.Fatalf("round %d", round)
			}
		}
	})
}

func TestAClaimWaitsForAnAreaThatIsOnlyJustStarting(t *testing.T) {
	g, _ := newBuilding()
	w := open(t, g, 4)
	ann := w.Join("ann")
	// A new area still looks for entities outside its box, which would carry the claim over by another way.
	w.Run(time.Second)
	unanswered, startsAt := 0, w.Tick()+60
	w.Lockstep().Faults.Call = func(call *pb.HolderCall) error {
		if call.GetSeat() != nil && w.Tick() < startsAt {
			unanswered++
			return errors.New("no answer")
		}
		return nil
	}
	want(t, "build across the border", ann.Call("build", at(-20, 10), nil), nil)
	want(t, "a call went unanswered", unanswered > 0, true)
	want(t, "huts", len(w.Entities("hut")), 1)
}

func TestTakingAVolumeFreesTheOldOne(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g, _ := newBuilding()
		w := open(t, g, cut)
		ann := w.Join("ann")
		var hut, other game.ID
		want(t, "build", ann.Call("build", at(8, 8), &hut), nil)
		want(t, "build beside it", ann.Call("build", at(-8, 8), &other), nil)
		want(t, "move onto the other", code(ann.CallEntity(hut, "move", at(1, 8), nil)), "overlap")
		want(t, "move within its own volume", ann.CallEntity(hut, "move", at(9, 9), nil), nil)
		for _, place := range []motion.Vec{at(-30, -30), at(-30, 2), at(30, 2), at(30, -2), at(30, -40)} {
			old := get(t, w, hut).Position()
			want(t, "move", ann.CallEntity(hut, "move", place, nil), nil)
			want(t, "position", get(t, w, hut).Position(), place)
			want(t, "build on the new place", code(ann.Call("build", place, nil)), "overlap")
			if old.Distance(place) > 12 {
				want(t, "build on the old place", ann.Call("build", old, &other), nil)
				w.Do(other, func(c *game.Context) { c.Remove() })
			}
		}
	})
}

func TestAClaimWhereNoAreaAnswersIsLost(t *testing.T) {
	g, lost := newBuilding()
	w := open(t, g, 0, "areas: {a: {min: [0, -9, 0], max: [100, 9, 100]}, b: {min: [-100, -9, -100], max: [0, 9, 100]}}")
	ann := w.Join("ann")
	want(t, "between areas", code(ann.Call("build", at(50, -50), nil)), "invalid")
	w.Lockstep().Faults.Call = func(*pb.HolderCall) error { return errors.New("offline") }
	for _, place := range []motion.Vec{at(-50, 50), at(-8, 50), at(5, 50)} {
		want(t, "in or beside an offline area", code(ann.Call("build", place, nil)), "area_offline")
	}
	want(t, "huts and lost hooks", []int{len(w.Entities("hut")), lost.Get(ann.Entity())}, []int{0, 4})
}
