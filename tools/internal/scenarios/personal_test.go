package scenarios

import (
	"bytes"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func TestAPersonalAnswerIsForgottenAtLogoutAndItsRepeatHasNoEffect(t *testing.T) {
	t.Parallel()
	g := fixture.ShopGame()
	asked := game.NewTrait(g, "asked", 0)
	g.Player().With(asked)
	count := func(c *game.Context, _ int) (int, error) {
		asked.Set(c, asked.Get(c)+1)
		return 7_000_000 + asked.Get(c), nil
	}
	game.OnRequest(g, "plain", count)
	game.OnPersonalRequest(g, "personal", count)
	w := start(t, setup{Game: g, File: fixture.PurseFile})
	ada := w.Join("Ada")
	for range 2 {
		wantAnswer(w, ada.Send(driver.RawCall("a", "plain", 0)), 7_000_001)
		wantAnswer(w, ada.Send(driver.RawCall("b", "personal", 0)), 7_000_002)
	}
	ada.LogOut()
	characters, err := w.sim.Storage.Direct.Players.List(w.Context(), "character.*")
	driver.Check(t, err)
	if stored := characters[0].Value; !bytes.Contains(stored, []byte("7000001")) || bytes.Contains(stored, []byte("7000002")) {
		t.Errorf("the vault holds %q", stored)
	}
	ada = w.Join("Ada")
	wantAnswer(w, ada.Send(driver.RawCall("a", "plain", 0)), 7_000_001)
	if _, err := ada.Send(driver.RawCall("b", "personal", 0)).Wait(w.Context()); refusal.Code(err) != refusal.AnswerExpired {
		t.Errorf("the repeat gave %v", err)
	}
	wantAnswer(w, ada.Send(driver.RawCall("c", "personal", 0)), 7_000_003)
}
