package scenarios

import (
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// keptLog collects what a world's services log.
type keptLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *keptLog) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *keptLog) await(w *worldtest.World, text string) {
	w.Await(func() error {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		return worldtest.Unless(strings.Contains(l.text.String(), text), "no log line has %q", text)
	})
}

func TestAHostLogsWhatAScriptPrints(t *testing.T) {
	t.Parallel()
	const file = `{name: w, scenes: {land: {script: {file: land.star, source: 'def on_spawn(ctx): print("tu-whit")'}}}}`
	var log keptLog
	log.await(worldtest.Start(t, worldtest.Options{File: file, Game: game.New(), Log: &log}), "tu-whit")
}

func TestAHostCountsEveryFailedHook(t *testing.T) {
	t.Parallel()
	const file = `{name: w, scenes: {land: {spawns: {owls: {type: owl, at: [0, 0, 0], count: 100, radius: 50}}}},
		types: {owl: {script: {file: owl.star, source: 'def on_spawn(ctx): fail("no mice")'}}}}`
	w := worldtest.Start(t, worldtest.Options{File: file, Game: game.New(), Log: io.Discard})
	w.Await(func() error {
		failed := w.Counter("hooks_failed")
		return worldtest.Unless(failed == 100, "%d failures are counted, want 100", failed)
	})
}
