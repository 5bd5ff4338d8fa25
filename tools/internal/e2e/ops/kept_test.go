package ops

import (
	"path/filepath"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
)

func TestAStowedRoomIsBackedUpAndRestored(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := worldtest.Options{File: fixture.PurseFile + fixture.HouseScene, Game: fixture.PurseGame(false)}
	w := worldtest.Start(t, options)
	ada := w.Join("Ada")
	house := worldtest.Must(ada.EnterRoom(t.Context(), client.Destination{Scene: "house"}))
	var purse game.ID
	worldtest.Check(t, ada.Call(t.Context(), "drop", 1, &purse))
	ada.LogOut()
	w.Await(func() error {
		kept, err := w.Console.KeptRooms(t.Context())
		return worldtest.Unless(len(kept) == 1 && kept[0].Stowed, "the kept rooms are %v (error: %v)", kept, err)
	})
	path := filepath.Join(t.TempDir(), "world.backup")
	runJSON[backup.Report](t, "backup", path, "--nats", w.NatsURL)

	options.NatsURL = natstest.Single(t)
	runJSON[backup.Summary](t, "restore", path, "--nats", options.NatsURL)
	restored := worldtest.Start(t, options)
	ada = restored.Join("Ada")
	restored.Await(func() error {
		_, seen := ada.Entity(uint64(purse))
		return worldtest.Unless(seen && ada.Self().Room == house, "Ada is in %s, and sees no purse", ada.Self().Room)
	})
}
