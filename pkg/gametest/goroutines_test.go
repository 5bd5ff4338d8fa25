package gametest_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// innerTest is a test whose end another test looks at.
type innerTest struct {
	cleanups []func()
	errors   []string
}

func (t *innerTest) Helper()          {}
func (t *innerTest) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *innerTest) Errorf(format string, args ...any) {
	t.errors = append(t.errors, fmt.Sprintf(format, args...))
}

func (t *innerTest) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

// runInner runs a test as package testing does, and returns its errors. The bubble fails if any goroutine is left.
func runInner(t *testing.T, test func(t gametest.T)) []string {
	inner := &innerTest{}
	synctest.Test(t, func(*testing.T) {
		go func() {
			defer func() {
				for _, cleanup := range slices.Backward(inner.cleanups) {
					cleanup()
				}
			}()
			test(inner)
		}()
		synctest.Wait()
	})
	return inner.errors
}

func TestAWorldLeavesNoGoroutineBehind(t *testing.T) {
	errors := runInner(t, func(t gametest.T) {
		w := gametest.New(t, game.New(), gametest.Options{Cut: 2})
		ann := w.Join("ann")
		// The test ends while an append waits.
		w.Lockstep().Faults.StallJournal = func(string) bool { return true }
		ann.Teleport(at(-100, 0))
	})
	want(t, "errors", errors, nil)
}

func TestAHookMayEndTheTest(t *testing.T) {
	hooks := map[string]func(g *game.Game, hook func(*game.Context)){
		"tick":   func(g *game.Game, hook func(*game.Context)) { g.Player().OnTick(hook) },
		"spawn":  func(g *game.Game, hook func(*game.Context)) { g.Player().OnSpawn(hook) },
		"reload": func(g *game.Game, hook func(*game.Context)) { g.Player().OnReload(hook) },
	}
	for name, declare := range hooks {
		errors := runInner(t, func(t gametest.T) {
			g := game.New()
			declare(g, func(*game.Context) { t.Fatalf("enough") })
			w := gametest.New(t, g, gametest.Options{})
			w.Join("ann")
			w.Step(1)
			w.Crash()
			t.Errorf("the test went on")
		})
		want(t, "errors after a "+name+" hook", errors, []string{"enough"})
	}
}
