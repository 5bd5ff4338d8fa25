package scenarios

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// delayLogouts makes the game keep players a second at a time, for as long as keep says. It counts how often the game is asked.
func delayLogouts(g *game.Game, keep func() bool) *atomic.Int32 {
	var asked atomic.Int32
	g.OnLogout(func(*game.Context) time.Duration {
		asked.Add(1)
		if keep() {
			return time.Second
		}
		return 0
	})
	return &asked
}

func awaitAsked(w *worldtest.World, asked *atomic.Int32, times int32) {
	w.Await(func() error {
		return worldtest.Unless(asked.Load() >= times, "the game was asked %d times", asked.Load())
	})
}

func TestALoginCancelsADelayedLogoutWhichOtherwiseEndsByItself(t *testing.T) {
	t.Parallel()
	options := valley(roomy)
	var released, left atomic.Bool
	asked := delayLogouts(options.Game, func() bool { return !released.Load() })
	options.Game.OnLeave(func(*game.Context) { left.Store(true) })
	w := worldtest.Start(t, options)

	ada := w.Join("Ada")
	ada.Close()
	awaitAsked(w, asked, 1)
	again := w.Join("Ada")
	wantSame(t, ada, again)
	earn(t, again, 1, 1)
	if left.Load() {
		t.Error("Ada left the world between her logins")
	}

	before := asked.Load()
	again.Close()
	awaitAsked(w, asked, before+1)
	released.Store(true)
	awaitEmpty(w)
	w.Audit(1)
}

func TestAKickEndsADelayedLogoutEvenAfterTheGrace(t *testing.T) {
	t.Parallel()
	options := valley(roomy)
	options.Grace = 3 * time.Second
	asked := delayLogouts(options.Game, func() bool { return true })
	w := worldtest.Start(t, options)

	w.Join("Ada").Close()
	awaitAsked(w, asked, 6)
	kicked, err := w.Console.Kick(t.Context(), "Ada")
	if err != nil || kicked.Area != "" {
		t.Fatalf("after the kick Ada is {%v}: %v", kicked, err)
	}
	w.Audit(1)
}
