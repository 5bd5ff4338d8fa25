package replay

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
)

func TestARecordingOfQuarantinedHooksVerifies(t *testing.T) {
	g := game.New()
	count := game.NewTrait(g, "count", 0)
	runs := 0
	raise := func(c *game.Context) {
		count.Set(c, count.Get(c)+1)
		runs++
	}
	g.Type("owl", count).OnReload(raise).OnTick(raise)
	banning := func(hook string) *pb.Bans {
		return &pb.Bans{Bans: []*pb.Ban{{Hook: &schemas.HookName{Type: "owl", Hook: hook}}}}
	}

	s := newTestHost()
	s.Renew(&pb.TapeLease{Recorder: "r", Room: "field"})
	s.bans = banning("reload")
	a := s.startWith(t, entity.RulesOf(g), []*entity.Entity{{ID: 1, Type: "owl"}})
	for _, step := range []struct {
		what string
		next *pb.Bans
		runs int
	}{
		{"two ticks", banning("tick"), 2},
		{"the reload that was held back", nil, 3},
		{"two more ticks", nil, 5},
	} {
		run(a, 2)
		if runs != step.runs {
			t.Fatalf("after %s, hooks have run %d times, want %d", step.what, runs, step.runs)
		}
		if err := a.Step(area.Ban(step.next)); err != nil {
			t.Fatal(err)
		}
	}
	s.tape.End()

	v := NewVerifier(entity.RulesOf(g))
	for _, piece := range s.pieces["r"] {
		if err := v.Take(piece); err != nil {
			t.Fatal(err)
		}
	}
	if v.Ticks != 6 || v.Mismatch != nil {
		t.Errorf("%d ticks verify, and then %+v", v.Ticks, v.Mismatch)
	}
}
