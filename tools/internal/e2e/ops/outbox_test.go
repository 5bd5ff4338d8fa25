package ops

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/outbox"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// tillGame has a keyed till, whose command pay publishes its new sum, and the request spark, which makes a thing that publishes and is gone.
func tillGame() *game.Game {
	g := fixture.PurseGame(false)
	sum := game.NewTrait(g, "sum", 0)
	news := game.NewOutbox[any](g, "news")
	game.OnCommand(g.Type("till", sum).Keyed(), "pay", func(c *game.Context, n int) (int, error) {
		sum.Set(c, sum.Get(c)+n)
		news.Publish(c, sum.Get(c))
		return sum.Get(c), nil
	})
	spark := g.Type("spark").OnSpawn(func(c *game.Context) {
		news.Publish(c, "spark")
		c.Remove()
	})
	game.OnRequest(g, "spark", func(c *game.Context, _ struct{}) (game.ID, error) { return c.Spawn(spark, c.Position()), nil })
	return g
}

func startTills(t *testing.T, natsURL string, keep time.Duration) *worldtest.World {
	return worldtest.Start(t, worldtest.Options{File: fixture.PurseFile, Game: tillGame(), NatsURL: natsURL, Tweak: func(c *dev.Configs) {
		c.SceneRoom.Shards = testShards
		c.SceneRoom.KeyedIdle = 100 * time.Millisecond
		c.SceneRoom.OutboxKeep = keep
	}})
}

// pay pays 5 under a key, and returns the answer.
func pay(w *worldtest.World, key string) string {
	till := &schemas.CommandRequest_Keyed{Keyed: &schemas.KeyedAddress{Type: "till", Key: "front"}}
	request := &schemas.CommandRequest{Name: "pay", IdempotencyKey: key, To: till, Data: []byte("5")}
	answer := &schemas.CommandAnswer{}
	w.Await(func() error {
		return bus.Call(w.Context(), natsbus.Over(w.Console.Conn), bus.Subjects(w.Name).BackendCommand(), worldtest.Patience, request, answer)
	})
	return string(answer.Data)
}

// awaitNews waits until the outbox holds just these items, in any order and perhaps repeated, and returns its cursor.
func awaitNews(w *worldtest.World, wanted ...string) (cursor string) {
	w.Await(func() error {
		page, err := outbox.Read(w.Context(), w.Store.Outbox, "news", "")
		var got []string
		for _, item := range page.GetItems() {
			got = append(got, string(item.Data))
		}
		slices.Sort(got)
		cursor = page.GetCursor()
		return worldtest.Unless(slices.Equal(slices.Compact(got), wanted), "the outbox holds %v: %v", got, err)
	})
	return cursor
}

func outboxStream(w *worldtest.World) (jetstream.JetStream, jetstream.StreamConfig) {
	js := worldtest.Must(jetstream.New(w.Console.Conn))
	return js, worldtest.Must(js.Stream(w.Context(), w.Name+"_outbox")).CachedInfo().Config
}

func TestItemsThatWaitAndReceiptsAreAuditedRecordedBackedUpAndRestored(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	ctx, w := t.Context(), startTills(t, "", 0)
	endRoom, endShards := captureRoom(t, w, "overworld", 2), captureRoom(t, w, entity.ShardRoom, testShards)
	pay(w, "first")
	cursor := awaitNews(w, "5")
	w.Await(func() error {
		return worldtest.Unless(w.Counter("items_published") > 0, "no item is counted as published")
	})

	js, config := outboxStream(w)
	config.MaxMsgSize = 1
	worldtest.Must(js.UpdateStream(ctx, config))
	pay(w, "second")
	var spark game.ID
	worldtest.Check(t, w.Join("Ada").Call(ctx, "spark", nil, &spark))
	w.Await(func() error { return worldtest.Unless(w.Counter("outbox_stalls") > 0, "no stall is counted") })
	run(t, 0, "audit", "--nats", w.NatsURL)
	for _, kind := range []string{"receipts", "tally"} {
		listed := runJSON[struct{ Entities []struct{ Key string } }](t, "entity", "list", kind, "--nats", w.NatsURL).Entities
		if len(listed) == 0 {
			t.Fatalf("no entity of the type @%s is listed", kind)
		}
		run(t, 0, "entity", "show", kind+"/"+listed[0].Key, "--nats", w.NatsURL)
	}
	// No operator is shown a parcel, and asking for one must not keep the command waiting.
	refused(t, 1, "no entity", "entity", "show", fmt.Sprint(uint64(spark)|1<<51), "--nats", w.NatsURL)
	path := filepath.Join(t.TempDir(), "world.backup")
	runJSON[backup.Report](t, "backup", path, "--nats", w.NatsURL)

	config.MaxMsgSize = -1
	worldtest.Must(js.UpdateStream(ctx, config))
	awaitNews(w, `"spark"`, "10", "5")
	for name, file := range map[string][]byte{"room": endRoom(), "shards": endShards()} {
		if verdict := worldtest.Must(recording.Verify(ctx, saveRecording(t, file), tillGame())); !verdict.OK {
			t.Errorf("the %s: %v", name, verdict.Err())
		}
	}

	url := natstest.Single(t)
	runJSON[backup.Summary](t, "restore", path, "--nats", url)
	restored := startTills(t, url, time.Hour)
	if first, second := pay(restored, "first"), pay(restored, "second"); first != "5" || second != "10" {
		t.Errorf("after the restore, repeated commands are answered with %s and %s", first, second)
	}
	awaitNews(restored, `"spark"`, "10")
	_, err := outbox.Read(ctx, restored.Store.Outbox, "news", cursor)
	if refusal.Code(err) != refusal.CursorExpired || !strings.Contains(err.Error(), "restored") {
		t.Errorf("a cursor from before the restore gives %v", err)
	}
	if _, config := outboxStream(restored); config.MaxAge != time.Hour {
		t.Errorf("the restored world keeps items for %v", config.MaxAge)
	}
}
