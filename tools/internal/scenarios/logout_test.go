package scenarios

import (
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// delayLogouts makes the game keep players a second at a time, for as long as keep says. It counts how often the game is asked.
func delayLogouts(g *game.Game, keep func() bool) *int {
	asked := 0
	g.OnLogout(func(*game.Context) time.Duration {
		asked++
		if keep() {
			return time.Second
		}
		return 0
	})
	return &asked
}

func awaitAsked(w *world, asked *int, times int) {
	w.Await(func() error {
		return driver.Unless(*asked >= times, "the game was asked %d times", *asked)
	})
}

func TestALoginCancelsADelayedLogoutWhichOtherwiseEndsByItself(t *testing.T) {
	t.Parallel()
	options := valley(fixture.Roomy)
	var released, left bool
	asked := delayLogouts(options.Game, func() bool { return !released })
	options.Game.OnLeave(func(*game.Context) { left = true })
	w := start(t, options)

	ada := w.Join("Ada")
	ada.Close()
	awaitAsked(w, asked, 1)
	again := w.Join("Ada")
	again.WantSameAs(ada)
	fixture.Earn(again, 1, 1)
	if left {
		t.Error("Ada left the world between her logins")
	}

	before := *asked
	again.Close()
	awaitAsked(w, asked, before+1)
	released = true
	fixture.AwaitEmptyValley(&w.Operator)
	w.Audit(1)
}

func TestAKickEndsADelayedLogoutEvenAfterTheGrace(t *testing.T) {
	t.Parallel()
	options := valley(fixture.Roomy)
	options.Grace = 3 * time.Second
	asked := delayLogouts(options.Game, func() bool { return true })
	w := start(t, options)

	w.Join("Ada").Close()
	awaitAsked(w, asked, 6)
	kicked, err := w.Console.Kick(w.Context(), "Ada")
	if err != nil || kicked.Area != "" {
		t.Fatalf("after the kick Ada is {%v}: %v", kicked, err)
	}
	w.Audit(1)
}
