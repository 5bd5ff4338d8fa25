package playtest

import "github.com/areamesh/areamesh/tools/internal/e2e/worldtest"

// awaitEmpty waits until only the room's scene entity is left.
func awaitEmpty(w *worldtest.World) {
	w.Await(func() error {
		held := w.Area("forest").Entities + w.Area("town").Entities + w.Area("hills").Entities
		players := w.Players()
		return worldtest.Unless(held == 1 && len(players) == 0, "the areas hold %d entities, and the console lists %v", held, players)
	})
}
