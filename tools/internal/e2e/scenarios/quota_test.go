package scenarios

import (
	"testing"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const lingeringWorld = "name: w\nscenes:\n  land: {}\n  den: {kind: multi_clone, linger: 600}\n"

func TestOnePlayerCannotPileUpLingeringRooms(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{
		File: lingeringWorld, Game: game.New(),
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

func TestAJourneyThatIsTriedAgainCountsOnceAndLeavesOneRoom(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{
		File: lingeringWorld, Game: game.New(), Gated: true,
		Tweak: func(c *dev.Configs) { c.SceneRoom.LingeringPerMinute = 1 },
	})
	ada, den := w.Join("Ada"), client.Destination{Scene: "den"}
	// The gate stays shut, so the first try opens a room and then times out.
	held := w.Hold(ada.EntityID, migration.CauseRoom, gate.Opened)
	room, err := ada.EnterRoom(t.Context(), den)
	if err != nil {
		t.Fatal(err)
	}
	w.AwaitGate(held)
	w.AwaitOnlyRooms("land", room)
	_, err = ada.EnterRoom(t.Context(), den)
	wantRefusal(t, err, "rate_limited")
}
