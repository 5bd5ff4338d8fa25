package ops

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/feed"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/watch"
)

func TestAToolFollowsARoomThroughASplit(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, stonyValley())
	ada, ctx := w.Join("Ada"), worldtest.Patiently(t)
	w.Await(func() error {
		return worldtest.Unless(w.Area("forest").Entities > stones, "the stones are not all there")
	})
	room := worldtest.Must(feed.Follow(ctx, w.Console.Conn, w.Name, "overworld"))
	defer room.Close()
	areaOf := map[uint64]string{}
	followUntil := func(what string, done func(feed.Change) bool) {
		t.Helper()
		for {
			change, err := room.Next(ctx)
			if err != nil {
				t.Fatalf("waiting for %s: %v", what, err)
			}
			if e := change.Entity; e.Type == "stone" {
				if known := areaOf[e.ID] != ""; change.Kind == feed.Left || known == (change.Kind == feed.Entered) {
					t.Fatalf("a stone that was in %q has %s", areaOf[e.ID], change.Kind)
				}
				areaOf[e.ID] = e.Area
			}
			if done(change) {
				return
			}
		}
	}
	followUntil("every stone", func(feed.Change) bool { return len(areaOf) == stones })
	earn(t, ada, 7)
	followUntil("the earnings", func(c feed.Change) bool {
		return c.Entity.Owner == ada.ID && string(c.Entity.Traits["coins"]) == "7" && string(c.Entity.Records["bag"]["wood"]) == "7"
	})
	ada.LogOut()
	followUntil("the logout", func(c feed.Change) bool { return c.Kind == feed.Left && c.Entity.ID == ada.EntityID })

	half, moving := worldtest.Must(w.Console.Split(ctx, "forest")).Other, map[uint64]bool{}
	for _, e := range worldtest.Must(w.Console.AreaEntities(ctx, half)) {
		if e.Type == "stone" {
			moving[e.Id] = true
		}
	}
	if len(moving) == 0 {
		t.Fatal("the split moved no stone")
	}
	followUntil("the new half's stones", func(c feed.Change) bool {
		if c.Kind == feed.Migrated && c.Entity.Area == half {
			delete(moving, c.Entity.ID)
		}
		return len(moving) == 0
	})
	// A departure that nobody claimed would show as Left within this time.
	quiet, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for change, err := room.Next(quiet); err == nil; change, err = room.Next(quiet) {
		if change.Kind == feed.Left || change.Kind == feed.Entered {
			t.Errorf("after the split: %+v", change)
		}
	}
	count := 0
	for _, e := range room.Entities() {
		if e.Type == "stone" {
			count++
		}
	}
	room.Close()
	if _, err := room.Next(ctx); count != stones || !errors.Is(err, feed.ErrClosed) {
		t.Errorf("the room held %d stones, and gave %v once closed", count, err)
	}
	if _, err := feed.Follow(ctx, w.Console.Conn, w.Name, "*"); err == nil {
		t.Error("a wildcard was taken for a room")
	}
}

func TestWatchDecodesALoginAndAFailover(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := stonyValley()
	options.Proxied = "area-sim"
	w, ctx := worldtest.Start(t, options), worldtest.Patiently(t)
	watcher := worldtest.Must(watch.Start(w.Console.Conn, w.Name, ">"))
	w.Join("Ada")
	town := w.Area("town")
	w.Proxy(town.Host).Stall()
	seen := map[string]bool{}
	for {
		line := worldtest.Must(watcher.Next(ctx))
		seen[line.Type] = true
		if line.Problem != "" && line.Dropped == 0 {
			t.Errorf("%s: %s", line.Subject, line.Problem)
		}
		if fields, _ := line.Message.(map[string]any); line.Type == "FailoverEvent" && fields["area"] == town.Id {
			if fields["from_host"] != town.Host || fields["to_host"] == nil || fields["to_host"] == town.Host {
				t.Errorf("the failover from %s is %v", town.Host, fields)
			}
			break
		}
	}
	for kind := range strings.FieldsSeq("SessionEvent MigrationEvent BalanceEvent TokenRequest HolderCall Entry Frame Beacon") {
		if !seen[kind] {
			t.Errorf("no %s was seen", kind)
		}
	}
}

func TestWatchCountsWhatItDrops(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w, ctx := worldtest.Start(t, stonyValley()), worldtest.Patiently(t)
	watcher := worldtest.Must(watch.Start(w.Console.Conn, w.Name, "valley.v1.flood"))
	const sent = 20000
	for range sent {
		_ = w.Console.Conn.Publish("valley.v1.flood", nil)
	}
	if err := w.Console.Conn.Flush(); err != nil {
		t.Fatal(err)
	}
	shown, dropped := 0, 0
	for shown+dropped < sent {
		line := worldtest.Must(watcher.Next(ctx))
		dropped += line.Dropped
		if line.Subject != "" {
			shown++
		}
	}
	if dropped == 0 || shown+dropped != sent {
		t.Errorf("of %d messages, %d were shown and %d dropped", sent, shown, dropped)
	}
}
