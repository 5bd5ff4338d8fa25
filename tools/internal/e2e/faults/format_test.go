package faults

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
)

var currentFormat = strconv.Itoa(store.Format)

// oldWorld returns a stopped world whose streams have format 1.
func oldWorld(t *testing.T) (url string, nc *nats.Conn, stored *natsstore.Store) {
	url = natstest.Single(t)
	startSceneRoom(t, url, 0).awaitReady().stop()
	nc = natstest.Connect(t, url)
	for _, later := range []string{valley + "_outbox", "KV_" + valley + "_levels"} {
		worldtest.Check(t, worldtest.Must(jetstream.New(nc)).DeleteStream(t.Context(), later))
	}
	natstest.SetMetadata(t, nc, map[string]string{"areamesh.format": "1"})
	return url, nc, worldtest.Must(natsstore.Open(t.Context(), nc, valley))
}

func TestTheUpgradeIsRefusedWhileAnOldProcessLives(t *testing.T) {
	t.Parallel()
	clock := bus.Subjects(valley).Clock()
	// Each case shows one sign of life until ctx ends, and is named by the words of its refusal.
	for words, live := range map[string]func(context.Context, *nats.Conn, *natsstore.Store){
		"gateway-old": func(ctx context.Context, _ *nats.Conn, stored *natsstore.Store) {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				_ = stored.Heartbeats.Put(ctx, "gateway-old", nil)
			}
		},
		"without sending heartbeats": func(ctx context.Context, nc *nats.Conn, _ *natsstore.Store) {
			questions := worldtest.Must(nc.Subscribe(clock, func(m *nats.Msg) { _ = m.Respond(nil) }))
			<-ctx.Done()
			_ = questions.Unsubscribe()
		},
		"a paused process": func(ctx context.Context, nc *nats.Conn, _ *natsstore.Store) {
			questions := worldtest.Must(nc.SubscribeSync(clock))
			<-ctx.Done()
			_ = questions.Unsubscribe()
		},
	} {
		t.Run(words, func(t *testing.T) {
			testload.Parallel(t, testload.Light)
			url, nc, stored := oldWorld(t)
			life, kill := context.WithCancel(t.Context())
			defer kill()
			go live(life, nc, stored)
			router := startRouter(t, url)
			worldtest.WantError(t, startSceneRoom(t, url, 0).awaitEnd(), words)
			wantFormats(t, nc, map[string]int{"1": 6})
			router.awaitLog("stop every process of release 0.1")
			router.awaitPage("/readyz", "status 503")

			kill()
			first, second := startSceneRoom(t, url, 0), startSceneRoom(t, url, 0)
			for _, s := range []*serviceRun{first, second, router} {
				s.awaitReady()
			}
			wantFormats(t, nc, map[string]int{currentFormat: 8})
		})
	}
}

func TestAnUpgradeThatWasCutShortKeepsBothReleasesOutAndCanBeRepeated(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url, nc, stored := oldWorld(t)
	checks := 0
	err := stored.Upgrade(t.Context(), func(context.Context) error {
		checks++
		if checks == 2 {
			return errors.New("an old process has just started")
		}
		return nil
	})
	worldtest.WantError(t, err, "has just started")
	wantFormats(t, nc, map[string]int{"1": 5, currentFormat: 3})
	router := startRouter(t, url)
	router.awaitLog("the world has format 1")

	startSceneRoom(t, url, 0).awaitLog("the world is upgraded")
	router.awaitReady()
	wantFormats(t, nc, map[string]int{currentFormat: 8})
}

func TestAnOldWorldIsAuditedAndBackedUpAsItIs(t *testing.T) {
	testload.Parallel(t, testload.Light)
	_, nc, stored := oldWorld(t)
	if found := worldtest.Must(audit.Run(t.Context(), &stored.Store)); found.Err() != nil || found.Entities == 0 {
		t.Errorf("the audit gives %+v", found)
	}
	chunks := worldtest.Must(nc.SubscribeSync(valley + ".v1.journal.*"))
	path := filepath.Join(t.TempDir(), "backup")
	draft := worldtest.Must(backup.NewDraft(path, false))
	defer draft.Discard()
	worldtest.Must(draft.Save(takeBackup(t, nc)))

	wantFormats(t, nc, map[string]int{"1": 6})
	if version := worldtest.Must(chunks.NextMsg(time.Minute)).Data[0]; version != 1 {
		t.Errorf("the backup wrote a chunk of version %d, which the world's own processes cannot read", version)
	}
	if !bytes.HasPrefix(worldtest.Must(os.ReadFile(path)), []byte("areamesh backup\n\x01")) {
		t.Error("the backup does not have format 1, so the release that made the world cannot restore it")
	}
}

func TestAServiceRunsBesideALaterReleaseForAsLongAsThatAllowsIt(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url, next := natstest.Single(t), strconv.Itoa(store.Format+1)
	running := startSceneRoom(t, url, 0).awaitReady()
	nc := natstest.Connect(t, url)

	natstest.SetMetadata(t, nc, map[string]string{"areamesh.format": next, "areamesh.needs": currentFormat})
	startRouter(t, url).awaitReady()
	startSceneRoom(t, url, 0).awaitReady()
	running.awaitReady()
	wantFormats(t, nc, map[string]int{next: 8})
	_, _, err := backup.Take(t.Context(), nc, valley)
	worldtest.WantError(t, err, "format "+next)

	natstest.SetMetadata(t, nc, map[string]string{"areamesh.needs": next})
	worldtest.WantError(t, running.awaitEnd(), "format "+next)
	worldtest.WantError(t, startRouter(t, url).awaitEnd(), "format "+next)
}

func TestAnOldHostThatReturnsAfterTheUpgradeIsNamedAndGivenNothing(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := natstest.Single(t)
	startSceneRoom(t, url, 0).awaitReady()
	stored := worldtest.Must(natsstore.Open(t.Context(), natstest.Connect(t, url), valley))
	// A heartbeat from the future stays fresh for as long as it is stored.
	old := &pb.Heartbeat{Id: "area-sim-old", Service: catalog.HostService, SentUnixMs: time.Now().Add(time.Hour).UnixMilli()}
	config := proc.Defaults[balancer.Config]()
	placer := launch(t, url, &config, &config.Config, balancer.Run).awaitReady()
	if err := stored.Heartbeats.Put(t.Context(), old.Id, worldtest.Must(proto.Marshal(old))); err != nil {
		t.Fatal(err)
	}
	placer.awaitLog(old.Id)
	metrics := placer.get("/metrics")
	for _, want := range []string{`areamesh_world_outdated_processes\S* 1\n`, `areamesh_world_hosts\S* 0\n`} {
		if !regexp.MustCompile(want).MatchString(metrics) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
