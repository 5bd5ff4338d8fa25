package ops

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/gate"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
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

// backUp backs a world up into a new file.
func backUp(t *testing.T, w *worldtest.World) (string, backup.Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "world.backup")
	draft := worldtest.Must(backup.NewDraft(path, false))
	defer draft.Discard()
	im, report, err := backup.Take(t.Context(), w.Console.Conn, w.Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d bytes, %+v", worldtest.Must(draft.Save(im)), report)
	return path, report
}

// holdMigrations asks the routers to begin no migration for a while, as a backup does.
func holdMigrations(w *worldtest.World, lease time.Duration) {
	bus.Publish(natsbus.Over(w.Console.Conn), bus.Subjects(w.Name).Hold(), durationpb.New(lease))
}

func auditSound(t *testing.T, nc *nats.Conn, world string) audit.Result {
	t.Helper()
	result := worldtest.Must(audit.Run(t.Context(), &worldtest.Must(natsstore.Open(t.Context(), nc, world)).Store))
	if result.Err() != nil {
		t.Fatalf("%+v", result)
	}
	return result
}

// serveRestored starts the services on a restored world.
func serveRestored(t *testing.T, url, file, name string) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{
		File: file, Game: arena.New(), NatsURL: url, Grace: 3 * time.Second,
		Tweak: func(c *dev.Configs) { c.SceneRoom.WorldName = name },
	})
}

func awaitRest(t *testing.T, w *worldtest.World, online int) {
	w.Await(func() error {
		result, players := auditSound(t, w.Console.Conn, w.Name), len(w.Players())
		return worldtest.Unless(players == online && result.Pending+result.Unchecked == 0, "%d players, %+v", players, result)
	})
}

func TestBackupsTakenWhileBotsPlayRestoreWhole(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	file := string(arena.World())
	w := worldtest.Start(t, worldtest.Options{File: file, Game: arena.New()})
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
		path, _ := backUp(t, w)
		paths, migrated = append(paths, path), w.Counter("migrations")
		if len(paths) == 3 {
			// The bots also sit out the longest hold that there is.
			holdMigrations(w, migration.MaxHold)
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
		summary := worldtest.Must(backup.Restore(t.Context(), nc, worldtest.Must(backup.Load(path)), "", 0))
		if found := auditSound(t, nc, w.Name); found.Entities != summary.Entities || summary.Characters == 0 {
			t.Errorf("restored %+v, and found %+v", summary, found)
		}
		if i == len(paths)/2 {
			awaitRest(t, serveRestored(t, url, file, ""), 0)
		}
	}
}

func TestAPlayerFindsTheirGoodsInARenamedWorldOnACluster(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := worldtest.Start(t, worldtest.Options{File: frontier, Game: arena.New()})
	w.Join("Ada").LogOut()
	ada, bo := w.Join("Ada"), w.Join("Bo")
	if err := ada.Call(t.Context(), "entity_place", arena.Placement{EntityType: "spruce-tree", X: new(-8.0), Z: new(3.0)}, nil); err != nil {
		t.Fatal(err)
	}
	path, _ := backUp(t, w)

	url := natstest.Cluster(t).URL()
	nc := natstest.Connect(t, url)
	worldtest.Must(backup.Restore(t.Context(), nc, worldtest.Must(backup.Load(path)), "staging", 0))
	s := worldtest.Must(natsstore.Open(t.Context(), nc, "staging"))
	if stale := slices.Concat(worldtest.Must(s.Players.List(t.Context(), "session.*")), worldtest.Must(s.Heartbeats.List(t.Context(), ""))); len(stale) > 0 {
		t.Errorf("%v came back", stale)
	}
	restored := serveRestored(t, url, frontier, "staging")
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
	if _, _, err := backup.Take(t.Context(), nc, "staging"); err != nil {
		t.Errorf("a backup of the cluster: %v", err)
	}
}

func TestADeadBackupsHoldLapses(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: frontier, Game: arena.New()})
	ada, bo := w.Join("Ada"), w.Join("Bo")
	began := time.Now()
	holdMigrations(w, time.Hour)
	ada.HeadFor(motion.Vec{X: 8})
	bo.Close()
	w.Join("Cy")
	if waited := time.Since(began); waited < migration.MaxHold {
		t.Errorf("a login got past the hold after %v", waited)
	}
	ada.AwaitArea("town")
	awaitRest(t, w, 2)
	w.Audit(3 + worldtest.Scoreboard)
}

func TestARequestAcrossABorderOutlastsAHold(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: frontier, Game: arena.New()})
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
	w.Audit(2 + worldtest.Scoreboard)
	began := time.Now()
	holdMigrations(w, migration.MaxHold)
	if err := ada.CallEntity(t.Context(), tree, "entity_remove", nil, nil); err != nil || time.Since(began) < migration.MaxHold {
		t.Errorf("after %v: %v", time.Since(began), err)
	}
	w.Audit(1 + worldtest.Scoreboard)
}

func TestAMigrationThatCannotSettleIsCarried(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, worldtest.Options{File: frontier, Game: arena.New(), Gated: true, NatsURL: natstest.Single(t)})
	ada := w.Join("Ada")
	w.Audit(1 + worldtest.Scoreboard)
	held := w.Hold(ada.EntityID, migration.CauseBorder, gate.Committed)
	ada.HeadFor(motion.Vec{X: 8})
	w.AwaitGate(held)
	records := worldtest.Must(natsstore.Open(t.Context(), w.Console.Conn, w.Name)).Migrations
	committed := worldtest.Must(records.List(t.Context(), ""))[0]
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	// On a slow machine a sweep may have removed it before the hosts were gone.
	worldtest.Must(store.Update(t.Context(), records, committed.Key, func(store.Entry) ([]byte, error) { return committed.Value, nil }))
	path, report := backUp(t, w)
	if report.Pending != 1 {
		t.Fatalf("%+v", report)
	}
	url := natstest.Single(t)
	worldtest.Must(backup.Restore(t.Context(), natstest.Connect(t, url), worldtest.Must(backup.Load(path)), "", 0))
	restored := serveRestored(t, url, frontier, "")
	if restored.Join("Ada").EntityID != ada.EntityID {
		t.Error("Ada has a new entity")
	}
	restored.Audit(1 + worldtest.Scoreboard)
}
