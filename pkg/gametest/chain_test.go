package gametest_test

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestACallThatIsPassedOnWithinAShardTakesNoTickAndCannotGoOnForEver(t *testing.T) {
	g := game.New()
	relay := g.Type("relay").Keyed()
	hop := game.NewCall[int, bool](g, "hop")
	pass := func(c *game.Context, left int) (bool, error) { return hop.Pass(c, relay.Key("only"), left) }
	ticks := map[uint64]bool{}
	hop.On(relay, func(c *game.Context, _ game.Sender, left int) (bool, error) {
		ticks[c.Tick()] = true
		if left == 0 {
			return true, nil
		}
		return pass(c, left-1)
	})
	game.OnRequest(g, "hop", pass)
	ada := gametest.New(t, g, gametest.Options{}).Join("Ada")
	if err := ada.Call("hop", 20, nil); err != nil || len(ticks) != 1 {
		t.Errorf("20 passes took %d ticks, and gave %v", len(ticks), err)
	}
	if err := ada.Call("hop", -1, nil); gametest.Code(err) != "too_large" {
		t.Errorf("an endless chain gave %v", err)
	}
}
