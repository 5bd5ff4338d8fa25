package play

import (
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestAreaLeavesAHostWhoseHookHangs(t *testing.T) {
	testload.Parallel(t, testload.Light)
	g, release := game.New(), make(chan struct{})
	var hang atomic.Bool
	g.Player().OnTick(func(*game.Context) {
		if hang.CompareAndSwap(true, false) {
			<-release
		}
	})
	w := worldtest.Start(t, worldtest.Options{File: "name: w\nscenes: {land: {}}\n", Game: g})
	defer close(release)
	w.Join("Ada")
	first := w.Area("main").Host
	hang.Store(true)
	w.Await(func() error {
		area := w.Area("main")
		return worldtest.Unless(area.Online && area.Host != first && area.Players == 1, "the area is %v", area)
	})
}
