package area_test

import (
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

var east = motion.Input{Right: 1}

func TestOneSecondOfMovement(t *testing.T) {
	for name, c := range map[string]struct {
		inputs []motion.Input
		want   motion.Vec
	}{
		"walk":              {[]motion.Input{{Forward: 1}}, motion.Vec{Z: 5}},
		"sprint":            {[]motion.Input{{Right: -1, Sprint: true}}, motion.Vec{X: -8}},
		"half":              {[]motion.Input{{Forward: 0.5, Yaw: math.Pi / 2}}, motion.Vec{X: 2.5}},
		"diagonal":          {[]motion.Input{{Forward: 1, Right: 1}}, motion.Vec{X: 5 / math.Sqrt2, Z: 5 / math.Sqrt2}},
		"clamped axes":      {[]motion.Input{{Forward: 900, Right: -3}}, motion.Vec{X: -5 / math.Sqrt2, Z: 5 / math.Sqrt2}},
		"a flood of inputs": {slices.Repeat([]motion.Input{east}, 10), motion.Vec{X: 5}},
	} {
		r := newRig(t, 0)
		r.repeat(60, c.inputs...)
		if at := r.position(); at.Distance(c.want) > 0.002 {
			t.Errorf("%s: at %v, want %v", name, at, c.want)
		}
	}
}

// crossing walks a player from the border to just past the margin.
func crossing(t *testing.T) (*rig, *pb.Migration) {
	r := newRig(t, borderX-0.01)
	r.repeat(48, east)
	if moves := r.Ready(area.WantEffects).Moves; len(moves) > 0 {
		t.Fatalf("within the margin, at %v: %v", r.position(), moves)
	}
	r.repeat(12, east)
	moves := r.Ready(area.WantEffects).Moves
	if len(moves) != 1 || moves[0].Target.Area != "east" || !slices.Equal(moves[0].Sources[0].Entities, []uint64{playerID}) {
		t.Fatalf("past the margin: %v", moves)
	}
	return r, moves[0]
}

func TestRefusedPlayerIsHeldAtTheMarginAndToldOnce(t *testing.T) {
	r, move := crossing(t)
	for range 3 {
		r.Step(area.MoveDone(move, refusal.New(refusal.AreaFull, "full")))
		r.repeat(20, east)
		if moves := r.Ready(area.WantEffects).Moves; len(moves) > 0 {
			t.Fatal("the area asked again without a pause")
		}
		r.repeat(20, east)
		moves := r.Ready(area.WantEffects).Moves
		if x := r.position().X; len(moves) != 1 || x != borderX+area.Margin-motion.Unit {
			t.Fatalf("at x = %v, with %d new attempts", x, len(moves))
		}
		move = moves[0]
	}
	var message schemas.ServerMessage
	if len(r.told) != 1 || proto.Unmarshal(r.told[0].Message, &message) != nil || message.GetHeld().GetReason() != refusal.AreaFull {
		t.Fatalf("the player was told %v", r.told)
	}
	r.repeat(60, motion.Input{Right: -1})
	if x := r.position().X; x > borderX {
		t.Fatalf("the player could not walk back from x = %v", x)
	}
}

func TestEntityThawedPastTheMarginIsNotForgotten(t *testing.T) {
	r, move := crossing(t)
	r.step(motion.Input{})
	r.ask(releaseCall("m"))
	r.Step(area.MoveDone(move, refusal.New(refusal.Unavailable, "no router answers")))
	r.abort("m")
	r.repeat(60)
	if x := r.position().X; x >= borderX+area.Margin && len(r.Ready(area.WantEffects).Moves) == 0 {
		t.Fatalf("the player stands at x = %v, neither held nor migrating", x)
	}
}

func TestFrozenPlayerStandsStillUntilThawed(t *testing.T) {
	r := newRig(t, 0)
	r.ask(releaseCall("m"))
	r.repeat(6, east)
	if at := r.position(); at.X != 0 {
		t.Fatalf("moved to %v in escrow", at)
	}
	r.abort("m")
	r.repeat(6)
	if at := r.position(); math.Abs(at.X-0.5) > 0.001 {
		t.Fatalf("at %v after six inputs", at)
	}
}
