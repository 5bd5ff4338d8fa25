package faults

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// withExit gives a game a request that ends the host's process on the spot.
func withExit(g *game.Game) *game.Game {
	game.OnRequest(g, "exit", func(*game.Context, int) (int, error) {
		os.Exit(3)
		return 0, nil
	})
	return g
}

// The gateway sends an unanswered request to each next host. Only a real process shows that its last note outlives it.
func TestARequestThatEndsItsHostSparesTheLast(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startCoinWorld(t, 3)
	w.join(client.Options{}).Send(driver.RawCall("", "exit", 0))
	w.Await(func() error {
		forest, town := w.Area("forest"), w.Area("town")
		return worldtest.Unless(strings.HasPrefix(forest.HeldBack, "it brings hosts down") && town.Online, "the areas are {%v} and {%v}", forest, town)
	})
	if alive := slices.DeleteFunc(w.Members(cluster.Host), func(m *cluster.Member) bool { return !m.Running() }); len(alive) != 1 {
		t.Errorf("%d hosts are left, want one", len(alive))
	}
}
