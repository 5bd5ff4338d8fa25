// Package driver plays and operates a running world for a test, whether the world is real or simulated.
// It waits only through package task, so on whichever clock its context carries.
// Whatever takes no error fails the test instead, and so belongs on the test's goroutine.
package driver

import (
	"context"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// Operator is a test's view of a running world, wherever its services run.
type Operator struct {
	T       testing.TB
	Console console.Client
	Store   *store.Store

	ctx context.Context
}

// NewOperator returns an operator whose calls and waits are made under ctx. The caller sets Console and Store.
func NewOperator(ctx context.Context, t testing.TB) Operator { return Operator{T: t, ctx: ctx} }

// Context is the one for the test's own calls. In a simulation, time passes while they wait.
func (w *Operator) Context() context.Context { return w.ctx }

// patiently returns a context that also ends after Patience.
func (w *Operator) patiently() context.Context {
	ctx, cancel := task.WithTimeout(w.ctx, Patience)
	w.T.Cleanup(cancel)
	return ctx
}

// Await repeats check until it returns nil. If it never does, its last error fails the test.
func (w *Operator) Await(check func() error) {
	w.T.Helper()
	Await(w.ctx, w.T, check)
}

// AwaitGate returns once a migration is held at the gate.
func (w *Operator) AwaitGate(g *gate.Gate) {
	w.T.Helper()
	if g.Await(w.patiently()) != nil {
		w.T.Fatalf("no migration came to the gate in %v", Patience)
	}
}

// Area returns what the console says of the area with that name.
func (w *Operator) Area(name string) *schemas.AreaInfo {
	w.T.Helper()
	areas, err := w.Console.Areas(w.ctx)
	i := slices.IndexFunc(areas, func(a *schemas.AreaInfo) bool { return a.Name == name })
	if i < 0 {
		w.T.Fatalf("the console lists no area %q (error: %v)", name, err)
	}
	return areas[i]
}

// Players returns the players who are in an area, by id.
func (w *Operator) Players() map[string]*schemas.PlayerInfo {
	w.T.Helper()
	list, err := w.Console.Players(w.ctx)
	if err != nil {
		w.T.Fatal(err)
	}
	players := map[string]*schemas.PlayerInfo{}
	for _, p := range list {
		players[p.Id] = p
	}
	return players
}

// Counter returns one of the world's counters, as of the latest heartbeats.
func (w *Operator) Counter(name string) uint64 {
	w.T.Helper()
	status, err := w.Console.Status(w.ctx)
	if err != nil {
		w.T.Fatal(err)
	}
	return status.Counters[name]
}

// Audit waits until no migration is pending, and requires that many entities, each exactly once,
// beside the scene entity of the world's one room.
func (w *Operator) Audit(entities int) {
	w.T.Helper()
	entities++
	w.Await(func() error {
		result, err := audit.Run(w.patiently(), w.Store)
		if err != nil {
			return err
		}
		if err := result.Err(); err != nil {
			w.T.Fatalf("%v: %+v", err, result)
		}
		return Unless(result.Entities == entities && result.Pending == 0 && result.Unchecked == 0,
			"the audit gives %+v, want %d entities at rest", result, entities)
	})
}

// AuditAtRest is a stricter Audit: no audit may fail to run, and the first that finds nothing pending must have the count.
func (w *Operator) AuditAtRest(entities int) {
	w.T.Helper()
	entities++
	if found := w.AwaitRest(); found.Entities != entities {
		w.T.Errorf("the audit counts %d entities, want %d", found.Entities, entities)
	}
}

// AwaitRest returns the first audit that finds nothing pending. No audit on the way may find a fault.
func (w *Operator) AwaitRest() (found audit.Result) {
	w.T.Helper()
	w.Await(func() (err error) {
		found, err = audit.Run(w.patiently(), w.Store)
		Check(w.T, err)
		Check(w.T, found.Err())
		return Unless(found.Pending == 0 && found.Unchecked == 0, "the audit gives %+v, want nothing pending", found)
	})
	return found
}
