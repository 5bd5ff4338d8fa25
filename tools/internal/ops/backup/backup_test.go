package backup

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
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

// scoreboard is the one entity that the game adds to that world.
const scoreboard = 1

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func start(t *testing.T, file string) *worldtest.World {
	t.Parallel()
	return worldtest.Start(t, worldtest.Options{File: file, Game: arena.New()})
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

// serve starts the services on a restored world.
func serve(t *testing.T, url, file, name string) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{
		File: file, Game: arena.New(), NatsURL: url, Grace: 3 * time.Second,
		Tweak: func(c *dev.Configs) { c.SceneRoom.WorldName = name },
	})
}

func awaitRest(t *testing.T, w *worldtest.World, online int) {
	w.Await(func() error {
		result, players := sound(t, w.Console.Conn, w.Name), len(w.Players())
		return worldtest.Unless(players == online && result.Pending+result.Unchecked == 0, "%d players, %+v", players, result)
	})
}

func TestBackupsTakenWhileBotsPlayRestoreWhole(t *testing.T) {
	file := string(arena.World())
	w := start(t, file)
	played := make(chan bots.Report, 2)
	for pattern, count := range map[string]int{"play": 12, "border": 8} {
		go func() {
			r, _ := bots.Run(t.Context(), bots.Options{LoginURL: w.LoginURL, Count: count, Duration: 12 * time.Second, Pattern: pattern})
			played <- r
		}()
	}
	var paths []string
	for migrated := uint64(20); len(paths) < 3 || len(played) < 2; {
		w.Await(func() error {
			return worldtest.Unless(w.Counter("migrations") > migrated || len(played) == 2, "nobody migrates")
		})
		path, _ := save(t, w)
		paths, migrated = append(paths, path), w.Counter("migrations")
		if len(paths) == 3 {
			// The bots also sit out the longest hold that there is.
			must(newCopier(t.Context(), w.Console.Conn, w.Name)).hold(migration.MaxHold)
			w.Join("Ada").Close()
		}
	}
	a, b := <-played, <-played
	if a.Err() != nil || b.Err() != nil || a.Connected+b.Connected != 20 || a.Disconnects+b.Disconnects != 0 ||
		a.Actions["trades"]+b.Actions["trades"] == 0 || a.Handoffs+b.Handoffs == 0 {
		t.Errorf("the bots report %+v and %+v", a, b)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for i, path := range paths {
		url := natstest.Single(t)
		nc := natstest.Connect(t, url)
		summary := must(Restore(t.Context(), nc, must(Load(path)), "", 0))
		if found := sound(t, nc, w.Name); found.Entities != summary.Entities || summary.Characters == 0 {
			t.Errorf("restored %+v, and found %+v", summary, found)
		}
		if i == len(paths)/2 {
			awaitRest(t, serve(t, url, file, ""), 0)
		}
	}
}

func TestAPlayerFindsTheirGoodsInARenamedWorldOnACluster(t *testing.T) {
	w := start(t, frontier)
	w.Join("Ada").LogOut()
	ada, bo := w.Join("Ada"), w.Join("Bo")
	if err := ada.Call(t.Context(), "entity_place", arena.Placement{EntityType: "spruce-tree", X: new(-8.0), Z: new(3.0)}, nil); err != nil {
		t.Fatal(err)
	}
	path, _ := save(t, w)

	url := natstest.Cluster(t).URL()
	nc := natstest.Connect(t, url)
	must(Restore(t.Context(), nc, must(Load(path)), "staging", 0))
	s := must(natsstore.Open(t.Context(), nc, "staging"))
	if stale := slices.Concat(must(s.Players.List(t.Context(), "session.*")), must(s.Heartbeats.List(t.Context(), ""))); len(stale) > 0 {
		t.Errorf("%v came back", stale)
	}
	restored := serve(t, url, frontier, "staging")
	again := restored.Join("Ada")
	restored.Await(func() error {
		own, _ := again.Entity(ada.EntityID)
		wood := string(own.Records["inventory"]["wood"])
		tree := slices.ContainsFunc(again.Entities(), func(e client.Entity) bool { return e.Type == "spruce-tree" })
		return worldtest.Unless(wood == "95" && tree, "Ada has %q wood, and a tree: %t", wood, tree)
	})
	again.WalkTo(motion.Vec{X: 6})
	again.AwaitArea("town")
	awaitRest(t, restored, 1)
	if back := restored.Join("Bo"); again.EntityID != ada.EntityID || back.EntityID != bo.EntityID {
		t.Error("the players have new entities")
	}
	if _, _, err := Take(t.Context(), nc, "staging"); err != nil {
		t.Errorf("a backup of the cluster: %v", err)
	}
}

func TestADeadBackupsHoldLapses(t *testing.T) {
	w := start(t, frontier)
	ada, bo := w.Join("Ada"), w.Join("Bo")
	began := time.Now()
	must(newCopier(t.Context(), w.Console.Conn, w.Name)).hold(time.Hour)
	ada.HeadFor(motion.Vec{X: 8})
	bo.Close()
	w.Join("Cy")
	if waited := time.Since(began); waited < migration.MaxHold {
		t.Errorf("a login got past the hold after %v", waited)
	}
	ada.AwaitArea("town")
	awaitRest(t, w, 2)
	w.Audit(3 + scoreboard)
}

func TestARequestAcrossABorderOutlastsAHold(t *testing.T) {
	w := start(t, frontier)
	ada := w.Join("Ada")
	if err := ada.Call(t.Context(), "entity_place", arena.Placement{EntityType: "spruce-tree", X: new(6.0), Z: new(0.0)}, nil); err != nil {
		t.Fatal(err)
	}
	var tree uint64
	w.Await(func() error {
		for _, e := range ada.Entities() {
			if e.Type == "spruce-tree" {
				tree = e.ID
			}
		}
		return worldtest.Unless(tree != 0, "no tree is in view")
	})
	w.Audit(2 + scoreboard)
	began := time.Now()
	must(newCopier(t.Context(), w.Console.Conn, w.Name)).hold(migration.MaxHold)
	if err := ada.CallEntity(t.Context(), tree, "entity_remove", nil, nil); err != nil || time.Since(began) < migration.MaxHold {
		t.Errorf("after %v: %v", time.Since(began), err)
	}
	w.Audit(1 + scoreboard)
}

func TestStreamsCopiedAtDifferentMomentsAreNoticed(t *testing.T) {
	w, ctx := start(t, frontier), t.Context()
	ada := w.Join("Ada")
	w.Audit(1 + scoreboard)
	c := must(newCopier(ctx, w.Console.Conn, w.Name))
	must(c.readBuckets(ctx))
	ada.LogOut()
	w.Audit(1 + scoreboard)
	if err := c.readJournals(ctx); err != nil {
		t.Fatal(err)
	}
	_, err := must(c.image(ctx)).check(ctx)
	wantError(t, err, "1 lost")
	if !must(c.readBuckets(ctx)) {
		t.Error("the second read of the buckets saw no change")
	}
}

func TestAMigrationThatCannotSettleIsCarried(t *testing.T) {
	t.Parallel()
	w := worldtest.Start(t, worldtest.Options{File: frontier, Game: arena.New(), Gated: true, NatsURL: natstest.Single(t)})
	ada := w.Join("Ada")
	w.Audit(1 + scoreboard)
	gate := w.Hold(ada.EntityID, migration.CauseBorder, worldtest.Committed)
	ada.HeadFor(motion.Vec{X: 8})
	gate.Await()
	records := must(natsstore.Open(t.Context(), w.Console.Conn, w.Name)).Migrations
	committed := must(records.List(t.Context(), ""))[0]
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	// On a slow machine a sweep may have removed it before the hosts were gone.
	must(store.Update(t.Context(), records, committed.Key, func(store.Entry) ([]byte, error) { return committed.Value, nil }))
	path, report := save(t, w)
	if report.Pending != 1 {
		t.Fatalf("%+v", report)
	}
	url := natstest.Single(t)
	must(Restore(t.Context(), natstest.Connect(t, url), must(Load(path)), "", 0))
	restored := serve(t, url, frontier, "")
	if restored.Join("Ada").EntityID != ada.EntityID {
		t.Error("Ada has a new entity")
	}
	restored.Audit(1 + scoreboard)
}

func TestAnUnfinishedRestoreIsNoWorldAndCanBeRunAgain(t *testing.T) {
	w, ctx := start(t, frontier), t.Context()
	w.Join("Ada")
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
	wantError(t, dead.Finish(ctx), "another restore")
	_, err := Restore(ctx, nc, im, "", 0)
	wantError(t, err, "holds it already")
	_, err = Restore(ctx, nc, im, "no good", 0)
	wantError(t, err, "name")
	sound(t, nc, w.Name)
}

func TestFiles(t *testing.T) {
	path, _ := save(t, start(t, frontier))
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
	_, err := NewDraft(path, false)
	wantError(t, err, "exists")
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
		wantError(t, err, bad.want)
	}
}
