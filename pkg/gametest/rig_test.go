package gametest_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

type none = struct{}

var cube = motion.Vec{X: 1, Y: 2, Z: 1}

func at(x, z float64) motion.Vec { return motion.Vec{X: x, Z: z} }

// onCuts runs a test on one area and on four.
func onCuts(t *testing.T, test func(t *testing.T, cut int)) {
	for _, cut := range []int{1, 4} {
		t.Run(fmt.Sprintf("%d areas", cut), func(t *testing.T) { test(t, cut) })
	}
}

// open returns a world whose one scene has these keys, and audits it when the test ends.
func open(t *testing.T, g *game.Game, cut int, sceneKeys ...string) *gametest.World {
	file := "{version: 1, name: test, start: main, scenes: {main: {" + strings.Join(append(sceneKeys, "spawn_points: [[10, 0, 10]]"), ", ") + "}}}"
	w := gametest.New(t, g, gametest.Options{World: []byte(file), Cut: cut})
	t.Cleanup(func() {
		if err := w.Lockstep().Audit(); err != nil && !t.Failed() {
			t.Error(err)
		}
	})
	return w
}

// slowCalls makes each step of a migration take a tick, until the returned function is called.
func slowCalls(w *gametest.World, each func()) (stop func()) {
	w.Lockstep().Faults.Call = func(*pb.HolderCall) error {
		w.Step(1)
		each()
		return nil
	}
	return func() { w.Lockstep().Faults.Call = nil }
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func get(t *testing.T, w *gametest.World, id game.ID) game.Entity {
	t.Helper()
	e, ok := w.Entity(id)
	if !ok {
		t.Fatalf("entity %d is gone", id)
	}
	return e
}

func teleport(w *gametest.World, id game.ID, to motion.Vec) {
	w.Do(id, func(c *game.Context) { c.Teleport(to) })
}

func seeGhosts(w *gametest.World) { w.Run(250 * time.Millisecond) }

func add(c *game.Context, trait *game.Trait[int], n int) { trait.Set(c, trait.Get(c)+n) }

func wantFailure(t *testing.T, w *gametest.World, text string) {
	t.Helper()
	if failures := w.Failures(); len(failures) != 1 || !strings.Contains(failures[0].Error(), text) {
		t.Errorf("got failures %v, want one about %q", failures, text)
	}
}

var code = gametest.Code

// heard returns the names of a player's events, sorted.
func heard(p *gametest.Player) string {
	var names []string
	for _, event := range p.Events() {
		names = append(names, event.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func failCalls(w *gametest.World, which func(*pb.HolderCall) bool) {
	w.Lockstep().Faults.Call = func(call *pb.HolderCall) error {
		if which(call) {
			return errors.New("lost")
		}
		return nil
	}
}

func isLogout(call *pb.HolderCall) bool { return call.GetSeat().GetCause() == migration.CauseLogout }
