package ops

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/ops/entities"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const testShards = 2

func startLedgers(t *testing.T, file, natsURL, admin string) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{File: file, Game: fixture.LedgerGame(), NatsURL: natsURL, Tweak: func(c *dev.Configs) {
		c.Host.AdminListen = admin
		c.SceneRoom.Shards = testShards
		c.SceneRoom.KeyedIdle = 100 * time.Millisecond
	}})
}

// keepShifting moves amounts among some ledgers, which wake, rest and are emptied, until stop.
func keepShifting(t *testing.T, w *worldtest.World) (stop func()) {
	ledgers := worldtest.Must(fixture.ReachLedgers(t.Context(), natsbus.Over(w.Console.Conn), w.Name, w.Store))
	ctx, cancel := context.WithCancel(t.Context())
	var shifting sync.WaitGroup
	shifting.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			// One may fail while a shard restarts for a recorder.
			_ = ledgers.Shift(ctx, fmt.Sprint(i%60), fmt.Sprint((i+1)%60), 1+i/7%2)
			time.Sleep(5 * time.Millisecond)
		}
	})
	stop = func() {
		cancel()
		shifting.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func awaitWakes(w *worldtest.World) {
	before := w.Counter("wakes")
	w.Await(func() error { return worldtest.Unless(w.Counter("wakes") >= before+5, "no ledger wakes") })
}

func sumLedgers(w *worldtest.World) (sum int) {
	finder := entities.Finder{Console: w.Console, Store: w.Store}
	for _, listed := range worldtest.Must(finder.List(w.Context(), fixture.LedgerType, "", 1000)).Entities {
		found := worldtest.Must(finder.ByAddress(w.Context(), &pb.Address{Type: listed.Type, Key: listed.Key}))
		for _, trait := range found.Traits {
			var total int
			if _, err := fmt.Sscan(string(trait.Value), &total); err == nil && trait.Name == "total" {
				sum += total
			}
		}
	}
	return sum
}

func TestKeyedEntitiesThatWakeAndRestAreBackedUpAndRestoredUnderAnotherName(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	ctx, w := t.Context(), startLedgers(t, fixture.PurseFile, "", "")
	w.Join("Ada").MustCall("post", fixture.Posting{Key: "the bank", Amount: 1000})
	stop := keepShifting(t, w)
	awaitWakes(w)
	path := filepath.Join(t.TempDir(), "world.backup")
	taken := runJSON[backup.Report](t, "backup", path, "--nats", w.NatsURL)
	stop()

	url := natstest.Single(t)
	restored := runJSON[backup.Summary](t, "restore", path, "--nats", url, "--world-name", "staging")
	if taken.Keyed < 5 || restored.Keyed != taken.Keyed {
		t.Errorf("took %+v, and restored %+v", taken, restored)
	}
	stored := worldtest.Must(natsstore.Open(ctx, natstest.Connect(t, url), "staging"))
	for _, place := range worldtest.Must(stored.Shelf.Page(ctx, "", 0)) {
		if len(place.Data) == 0 {
			t.Errorf("the blank at %s was restored", place.Name)
		}
	}
	admin := worldtest.FreeAddress(t)
	copied := startLedgers(t, strings.Replace(fixture.PurseFile, "greenvale", "staging", 1), url, admin)
	copied.Await(func() error {
		found := copied.AwaitRest()
		all := scrapeOf(t, admin)
		if resting := all.sum("areamesh_shard_resting"); int(resting) != found.Keyed.Resting || all.sum("areamesh_shard_awake") != 0 {
			return fmt.Errorf("the metrics count %v at rest, and the audit gives %+v", resting, found.Keyed)
		}
		// What is left is the scene and Ada, and no call.
		return worldtest.Unless(found.Keyed.Awake == 0 && found.Entities == 2, "the audit gives %+v", found)
	})
	if sum := sumLedgers(copied); sum != 1000 {
		t.Errorf("the restored ledgers sum to %d", sum)
	}

	type shown struct {
		ID, Key, State string
		Traits         map[string]any
	}
	bank := runJSON[shown](t, "entity", "show", "ledger/the bank", "--nats", url)
	byID, _ := run(t, 0, "entity", "show", bank.ID, "--nats", url)
	if bank.State != "resting" || bank.Traits["total"] != 1000.0 || !strings.Contains(byID, "the bank") {
		t.Errorf("the bank is shown as %+v and %s", bank, byID)
	}
	page := runJSON[struct {
		Entities []shown
		Next     string
	}](t, "entity", "list", "ledger", "--limit", "2", "--nats", url)
	if len(page.Entities) != 2 || page.Next == "" {
		t.Errorf("the first page is %+v", page)
	}
	accounts := runJSON[struct{ Entities []shown }](t, "entity", "list", "account", "--nats", url).Entities
	if len(accounts) != 1 || runJSON[shown](t, "entity", "show", "account/"+accounts[0].Key, "--nats", url).ID != accounts[0].ID {
		t.Errorf("the accounts are %+v", accounts)
	}
	refused(t, 1, `no ledger with the key "nobody"`, "entity", "show", "ledger/nobody", "--nats", url)
	refused(t, 1, "the limit is 128", "entity", "show", "ledger/"+strings.Repeat("k", 129), "--nats", url)
	refused(t, 1, `no keyed type "purse"`, "entity", "list", "purse", "--nats", url)
	refused(t, 2, "TYPE/KEY", "entity", "show", "ledger", "--nats", url)
	refused(t, 2, "--after", "entity", "list", "ledger", "--after", "7", "--nats", url)
}

func TestRecordingsOfARoomThatCallsAndOfTheShardsVerify(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startLedgers(t, fixture.PurseFile, "", "")
	endRoom, endShards := captureRoom(t, w, "overworld", 2), captureRoom(t, w, entity.ShardRoom, testShards)
	ada := w.Join("Ada")
	keepShifting(t, w)
	for i := range 5 {
		ada.MustCall("post", fixture.Posting{Key: fmt.Sprint(i), Amount: 2})
	}
	awaitWakes(w)
	for name, file := range map[string][]byte{"room": endRoom(), "shards": endShards()} {
		path := saveRecording(t, file)
		if verdict := worldtest.Must(recording.Verify(t.Context(), path, fixture.LedgerGame())); !verdict.OK {
			t.Errorf("the %s: %v", name, verdict.Err())
		}
		if verdict := worldtest.Must(recording.Verify(t.Context(), path, fixture.PurseGame(false))); verdict.Mismatch == nil {
			t.Errorf("the %s verified with a game that has no ledgers: %+v", name, verdict)
		}
	}
}
