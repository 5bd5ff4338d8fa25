package play

import (
	"strings"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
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

func TestAHostLogsAHookWhileItBlocks(t *testing.T) {
	testload.Parallel(t, testload.Light)
	g, release := game.New(), make(chan struct{})
	game.OnRequest(g, "dawdle", func(*game.Context, struct{}) (struct{}, error) {
		<-release
		return struct{}{}, nil
	})
	var log keptLog
	w := worldtest.Start(t, worldtest.Options{File: "name: w\nscenes: {land: {}}\n", Game: g, Log: &log})
	defer close(release)
	ada := w.Join("Ada")
	go func() { _ = ada.Call(t.Context(), "dawdle", nil, nil) }()
	log.await(w, "dawdle")
}
