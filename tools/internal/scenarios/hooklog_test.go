package scenarios

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

func TestAHostLogsWhatAScriptPrints(t *testing.T) {
	t.Parallel()
	const file = `{name: w, scenes: {land: {script: {file: land.star, source: 'def on_spawn(ctx): print("tu-whit")'}}}}`
	w := start(t, setup{File: file, Game: game.New()})
	w.until("the text is logged", func() bool { return len(w.sim.Logs.Containing("tu-whit")) > 0 })
}

func TestAHostCountsEveryFailedHook(t *testing.T) {
	t.Parallel()
	const file = `{name: w, scenes: {land: {spawns: {owls: {type: owl, at: [0, 0, 0], count: 100, radius: 50}}}},
		types: {owl: {script: {file: owl.star, source: 'def on_spawn(ctx): fail("no mice")'}}}}`
	w := start(t, setup{File: file, Game: game.New()})
	w.Await(func() error {
		failed := w.Counter("hooks_failed")
		return driver.Unless(failed == 100, "%d failures are counted, want 100", failed)
	})
}
