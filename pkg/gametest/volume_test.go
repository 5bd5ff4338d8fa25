package gametest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// estate is newBuilding's game, in which any entity can also take a plot and go there.
type estate struct {
	*game.Game
	// outcomes lists what became of each claim that settle made.
	outcomes []string
	settling *game.Claim[motion.Vec]
}

func newEstate() *estate {
	g, _ := newBuilding()
	e := &estate{Game: g}
	won := func(c *game.Context, place motion.Vec) {
		e.outcomes = append(e.outcomes, "won")
		c.Teleport(place)
	}
	lost := func(*game.Context, motion.Vec) { e.outcomes = append(e.outcomes, "lost") }
	e.settling = game.NewClaim(g, "settle", won, lost)
	return e
}

func (e *estate) settle(w *gametest.World, id game.ID, place motion.Vec) {
	w.Do(id, func(c *game.Context) { e.settling.Take(c, plot(place), place) })
}

func buildHut(t *testing.T, builder *gametest.Player, place motion.Vec) (hut game.ID) {
	t.Helper()
	if err := builder.Call("build", place, &hut); err != nil {
		t.Fatal(err)
	}
	return hut
}

func TestAVolumeIsHeldWhileItsHolderIsBetweenAreas(t *testing.T) {
	w := open(t, newEstate().Game, 2)
	ann := w.Join("ann")
	ann.Teleport(at(-30, 30))
	hut := buildHut(t, ann, at(1, 30))
	teleport(w, hut, at(6, 30))
	w.Run(time.Second)
	want(t, "the hut's first area", w.AreaOf(hut), "east")

	failCalls(w, func(call *pb.HolderCall) bool {
		return call.GetSettle().GetCause() == migration.CauseBorder && call.Holder.Area == "west"
	})
	teleport(w, hut, at(-5, 30))
	want(t, "a second build", code(ann.Call("build", at(1, 30), nil)), "overlap")
	w.Lockstep().Faults.Call = nil
	w.Run(4 * time.Second)
	want(t, "huts", len(w.Entities("hut")), 1)
}

func TestAVolumeCannotSlipBetweenTwoAreasThatAreAskedInTurn(t *testing.T) {
	w := open(t, newEstate().Game, 4)
	ann := w.Join("ann")
	hut := buildHut(t, ann, at(1, 1))
	teleport(w, hut, at(-6, 6))
	w.Run(time.Second)
	want(t, "the hut's first area", w.AreaOf(hut), "northwest")

	// Each area finds the hut gone when it is asked.
	elsewhere := map[string]motion.Vec{"northwest": at(-6, -6), "southwest": at(-6, 6)}
	dodges := 0
	w.Lockstep().Faults.Call = func(call *pb.HolderCall) error {
		if area := call.Holder.Area; call.GetCheck() != nil && w.AreaOf(hut) == area && dodges < 4 {
			dodges++
			teleport(w, hut, elsewhere[area])
		}
		return nil
	}
	want(t, "a second build", code(ann.Call("build", at(1, 1), nil)), "overlap")
	want(t, "the hut dodged", dodges > 0, true)
}

func TestAVolumeIsFoundFromItsFarSide(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		w := open(t, newEstate().Game, cut)
		ann := w.Join("ann")
		hut := buildHut(t, ann, at(16, 100))
		teleport(w, hut, at(-5, 100))
		w.Run(time.Second)
		want(t, "a build on the far side", code(ann.Call("build", at(27, 100), nil)), "overlap")
	})
}

func TestAVolumeIsGivenUpOnLeavingTheRoom(t *testing.T) {
	const scenes = "{version: 1, name: test, start: main, scenes: {main: {spawn_points: [[10, 0, 10]]}, cave: {spawn_points: [[10, 0, 10]]}}}"
	trips := map[string]struct {
		leave func(ann *gametest.Player) error
		back  func(w *gametest.World, ann *gametest.Player) error
	}{
		"logout": {
			func(ann *gametest.Player) error { ann.Leave(); return nil },
			func(w *gametest.World, _ *gametest.Player) error { w.Join("ann"); return nil },
		},
		"journey": {
			func(ann *gametest.Player) error { return ann.EnterRoom(game.Destination{Scene: "cave"}) },
			func(_ *gametest.World, ann *gametest.Player) error { return ann.LeaveRoom() },
		},
	}
	for name, trip := range trips {
		t.Run(name, func(t *testing.T) {
			e := newEstate()
			w := gametest.New(t, e.Game, gametest.Options{World: []byte(scenes)})
			ann, bob := w.Join("ann"), w.Join("bob")
			carried := buildHut(t, ann, at(10, 24))
			w.Do(carried, func(c *game.Context) { c.AttachTo(ann.ID(), motion.Vec{Z: 5}) })
			e.settle(w, ann.ID(), at(10, 10))
			w.Run(time.Second)
			want(t, "a build on her plot", code(bob.Call("build", at(10, 10), nil)), "overlap")
			want(t, "a build on her hut's", code(bob.Call("build", at(10, 24), nil)), "overlap")

			want(t, "leaving", trip.leave(ann), nil)
			huts := []game.ID{buildHut(t, bob, at(10, 10)), buildHut(t, bob, at(10, 24))}
			want(t, "coming back", trip.back(w, ann), nil)
			// A holder can take its own volume again only if nobody else has it.
			want(t, "the new holder of her plot", bob.CallEntity(huts[0], "move", at(10, 10), nil), nil)
			want(t, "the new holder of her hut's", bob.CallEntity(huts[1], "move", at(10, 24), nil), nil)
		})
	}
}

func TestAClaimIsLostIfItsClaimantLogsOutBeforeHearing(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		e := newEstate()
		w := open(t, e.Game, cut)
		ann, bob := w.Join("ann"), w.Join("bob")
		e.settle(w, ann.ID(), at(-30, 10))
		ann.Leave()
		w.Run(12 * time.Second)
		hut := buildHut(t, bob, at(-30, 10))
		w.Join("ann")
		w.Run(time.Second)
		want(t, "her claim", e.outcomes, []string{"lost"})
		want(t, "the new holder", bob.CallEntity(hut, "move", at(-30, 10), nil), nil)
	})
}

func TestAWonVolumeIsKeptHoweverLongItsClaimantTakesToGetThere(t *testing.T) {
	e := newEstate()
	w := open(t, e.Game, 2)
	bob := w.Join("bob")
	bob.Teleport(at(-100, 10))
	hut := w.Spawn("hut", at(100, 10))
	w.Lockstep().Faults.Call = func(call *pb.HolderCall) error {
		if seat := call.GetSeat(); seat != nil && seat.Sources[0].Entities[0] == uint64(hut) {
			return errors.New("no answer")
		}
		return nil
	}
	e.settle(w, hut, at(-100, 30))
	w.Run(15 * time.Second)
	want(t, "its claim, and its area", []any{e.outcomes, w.AreaOf(hut)}, []any{[]string{"won"}, "east"})
	want(t, "a build while it is held up", code(bob.Call("build", at(-100, 30), nil)), "overlap")

	w.Lockstep().Faults.Call = nil
	w.Run(3 * time.Second)
	want(t, "a build once it is there", code(bob.Call("build", at(-100, 30), nil)), "overlap")
	w.Do(hut, func(c *game.Context) { c.Remove() })
	want(t, "a build once it is gone", bob.Call("build", at(-100, 30), nil), nil)
}
