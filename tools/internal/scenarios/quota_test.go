package scenarios

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/dev"
	"github.com/areamesh/areamesh/tools/internal/worldtest"
)

func TestOnePlayerCannotPileUpLingeringRooms(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{
		File: "name: w\nscenes:\n  land: {}\n  den: {kind: multi_clone, linger: 600}\n", Game: game.New(),
		Tweak: func(c *dev.Configs) { c.SceneRoom.LingeringPerMinute = 2 },
	})
	ada, den := w.Join("Ada"), client.Destination{Scene: "den"}
	for range 2 {
		if _, err := ada.EnterRoom(t.Context(), den); err != nil {
			t.Fatal(err)
		}
	}
	_, err := ada.EnterRoom(t.Context(), den)
	wantRefusal(t, err, "rate_limited")
}
