package worldtest

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/console"
)

// Operator is a test's view of a running world, wherever its services run.
type Operator struct {
	Console console.Client
	Store   *natsstore.Store

	t testing.TB
}

// Await repeats check until it returns nil. If it never does, its last error fails the test.
func (w *Operator) Await(check func() error) {
	w.t.Helper()
	Await(w.t, check)
}

// Area returns what the console says of the area with that name.
func (w *Operator) Area(name string) *schemas.AreaInfo {
	w.t.Helper()
	areas, err := w.Console.Areas(w.t.Context())
	i := slices.IndexFunc(areas, func(a *schemas.AreaInfo) bool { return a.Name == name })
	if i < 0 {
		w.t.Fatalf("the console lists no area %q (error: %v)", name, err)
	}
	return areas[i]
}

// Players returns the players who are in an area, by id.
func (w *Operator) Players() map[string]*schemas.PlayerInfo {
	w.t.Helper()
	list, err := w.Console.Players(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	players := map[string]*schemas.PlayerInfo{}
	for _, p := range list {
		players[p.Id] = p
	}
	return players
}

// Counter returns one of the world's counters, as of the latest heartbeats.
func (w *Operator) Counter(name string) uint64 {
	w.t.Helper()
	status, err := w.Console.Status(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	return status.Counters[name]
}

// Audit waits until no migration is pending, and requires that many entities, each exactly once,
// beside the scene entity of the world's one room.
func (w *Operator) Audit(entities int) {
	w.t.Helper()
	entities++
	w.Await(func() error {
		result, err := audit.Run(Patiently(w.t), &w.Store.Store)
		if err != nil {
			return err
		}
		if err := result.Err(); err != nil {
			w.t.Fatalf("%v: %+v", err, result)
		}
		return Unless(result.Entities == entities && result.Pending == 0 && result.Unchecked == 0,
			"the audit gives %+v, want %d entities at rest", result, entities)
	})
}

// AuditAtRest is a stricter Audit: no audit may fail to run, and the first that finds nothing pending must have the count.
func (w *Operator) AuditAtRest(entities int) {
	w.t.Helper()
	entities++
	if found := w.AwaitRest(); found.Entities != entities {
		w.t.Errorf("the audit counts %d entities, want %d", found.Entities, entities)
	}
}

// AwaitRest returns the first audit that finds nothing pending. No audit on the way may find a fault.
func (w *Operator) AwaitRest() (found audit.Result) {
	w.t.Helper()
	w.Await(func() (err error) {
		found, err = audit.Run(Patiently(w.t), &w.Store.Store)
		Check(w.t, err)
		Check(w.t, found.Err())
		return Unless(found.Pending == 0 && found.Unchecked == 0, "the audit gives %+v, want nothing pending", found)
	})
	return found
}
