package backup

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/control/quarantine"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
)

const frontier = `
name: frontier
scenes:
  frontier:
    spawn_points: [[-2, 0, 0]]
    areas:
      forest: {min: [-200, -10, -200], max: [0, 50, 200]}
      town: {min: [0, -10, -200], max: [200, 50, 200]}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T) *worldtest.World {
	testload.Parallel(t, testload.Light)
	return worldtest.Start(t, worldtest.Options{File: frontier, Game: arena.New()})
}

// save backs a world up into a new file.
func save(t *testing.T, w *worldtest.World) (string, Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "world.backup")
	draft := must(NewDraft(path, false))
	defer draft.Discard()
	im, report, err := Take(t.Context(), w.Console.Conn, w.Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d bytes, %+v", must(draft.Save(im)), report)
	return path, report
}

func sound(t *testing.T, nc *nats.Conn, world string) audit.Result {
	t.Helper()
	result := must(audit.Run(t.Context(), &must(natsstore.Open(t.Context(), nc, world)).Store))
	if result.Err() != nil {
		t.Fatalf("%+v", result)
	}
	return result
}

func TestStreamsCopiedAtDifferentMomentsAreNoticed(t *testing.T) {
	w, ctx := start(t), t.Context()
	ada := w.Join("Ada")
	w.Audit(1 + worldtest.Scoreboard)
	c := must(newCopier(ctx, w.Console.Conn, w.Name))
	must(c.readBuckets(ctx))
	ada.LogOut()
	w.Audit(1 + worldtest.Scoreboard)
	if err := c.readJournals(ctx); err != nil {
		t.Fatal(err)
	}
	_, err := must(c.image(ctx)).check(ctx)
	worldtest.WantError(t, err, "1 lost")
	if !must(c.readBuckets(ctx)) {
		t.Error("the second read of the buckets saw no change")
	}
}

func TestAnUnfinishedRestoreIsNoWorldAndCanBeRunAgain(t *testing.T) {
	w, ctx := start(t), t.Context()
	w.Join("Ada")
	hooks := []*schemas.HookName{{Type: "wolf", Hook: "think"}}
	hang := &schemas.Quarantine{Build: "another", Hooks: hooks, Hangs: []*schemas.Hang{{Entity: 1, Host: "gone", Stack: "main.prowl"}}}
	must(quarantine.Add(ctx, w.Store.Rooms, hang))
	path, report := save(t, w)
	im, nc := must(Load(path)), natstest.Connect(t, natstest.Single(t))

	dead := must(natsstore.BeginRestore(ctx, nc, w.Name, 0, 1))
	if err := im.fill(ctx, &dead.Store.Store, func(ctx context.Context, area string, data []byte, expected uint64) (uint64, error) {
		_, _ = dead.Append(ctx, area, data, expected)
		return 0, errors.New("killed")
	}); err == nil {
		t.Fatal("the restore was not cut short")
	}
	_, opened := natsstore.Open(ctx, nc, w.Name)
	_, provisioned := natsstore.Provision(ctx, nc, w.Name, 0)
	if !errors.Is(opened, natsstore.ErrRestoring) || !errors.Is(provisioned, natsstore.ErrRestoring) {
		t.Errorf("services get %v and %v", opened, provisioned)
	}
	must(Restore(ctx, nc, im, "", 0))
	if found := sound(t, nc, w.Name); found.Entities != report.Entities {
		t.Errorf("found %+v", found)
	}
	second := &schemas.Quarantine{Build: "another", Hooks: hooks, Hangs: []*schemas.Hang{{Entity: 2, Host: "next"}}}
	if q := must(quarantine.Add(ctx, must(natsstore.Open(ctx, nc, w.Name)).Rooms, second)); !q.WholeType || q.Hangs[0].Stack != "main.prowl" {
		t.Errorf("the restored world has forgotten the first hang: %v", q)
	}
	worldtest.WantError(t, dead.Finish(ctx), "another restore")
	_, err := Restore(ctx, nc, im, "", 0)
	worldtest.WantError(t, err, "holds it already")
	_, err = Restore(ctx, nc, im, "no good", 0)
	worldtest.WantError(t, err, "name")
	sound(t, nc, w.Name)
}

func TestFiles(t *testing.T) {
	path, _ := save(t, start(t))
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
	_, err := NewDraft(path, false)
	worldtest.WantError(t, err, "exists")
	good := must(os.ReadFile(path))
	forced := must(NewDraft(path, true))
	must(forced.Save(must(Load(path))))
	forced.Discard()
	if !bytes.Equal(good, must(os.ReadFile(path))) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Error("saving again changed the file, or left another")
	}
	with := func(at int, b byte) []byte { return slices.Replace(slices.Clone(good), at, at+1, b) }
	for _, bad := range []struct {
		data []byte
		want string
	}{
		{nil, "not an areamesh backup"},
		{[]byte(frontier), "not an areamesh backup"},
		{good[:len(magic)], "cut off"},
		{good[:len(good)/2], "cut off"},
		{good[:len(good)-1], "cut off"},
		{with(len(good)/2, ^good[len(good)/2]), "damaged"},
		{with(len(magic), format+1), "upgrade areamesh"},
	} {
		if err := os.WriteFile(path, bad.data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		worldtest.WantError(t, err, bad.want)
	}
}
