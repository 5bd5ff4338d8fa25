package faults

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
)

var alarmMetric = regexp.MustCompile(`areamesh_storage_alarm\S* 1\n`)

func takeBackup(t *testing.T, nc *nats.Conn) *backup.Image {
	t.Helper()
	image, _, err := backup.Take(t.Context(), nc, valley)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// awaitAlarm looks in every place where an operator might.
func (s *serviceRun) awaitAlarm(words string) {
	s.t.Helper()
	s.awaitLog(words)
	// The log tells of it a moment before the readiness does.
	s.awaitPage("/readyz", words)
	if page := s.get("/readyz"); !strings.Contains(page, "status 503") || !strings.Contains(page, words) {
		s.t.Errorf("/readyz gives %q", page)
	}
	if !alarmMetric.MatchString(s.get("/metrics")) {
		s.t.Error("the metrics show no alarm")
	}
	// A supervisor that restarted the service would silence the alarm.
	s.awaitPage("/healthz", "status 200")
	nc := natstest.Connect(s.t, s.config.NatsURL)
	awaitWords(s.t, words, func() string { return worldtest.Must(natsbus.AskAlarm(s.t.Context(), nc, valley)) })
}

func TestServicesOfAnEmptiedNATSRaiseAnAlarmAndLeaveRoomForARestore(t *testing.T) {
	testload.Parallel(t, testload.Light)
	server := natstest.StartSwappable(t)
	url := server.URL()
	witness := startSceneRoom(t, url, 0).awaitReady()
	image := takeBackup(t, natstest.Connect(t, url))

	server.Swap(t.TempDir())
	witness.awaitAlarm("NATS has lost the stream")
	late := startSceneRoom(t, url, 0)
	late.awaitLog("whose services are still running")

	worldtest.Must(backup.Restore(t.Context(), natstest.Connect(t, url), image, "", 0))
	worldtest.WantError(t, witness.awaitEnd(), "the world was replaced")
	late.awaitReady()
}

func TestTheAlarmEndsWhenNATSHasItsDataBack(t *testing.T) {
	testload.Parallel(t, testload.Light)
	server := natstest.StartSwappable(t)
	witness := startSceneRoom(t, server.URL(), 0).awaitReady()
	data := server.Swap(t.TempDir())
	witness.awaitAlarm("NATS has lost the stream")
	server.Swap(data)
	witness.awaitReady()
	if alarm := worldtest.Must(natsbus.AskAlarm(t.Context(), natstest.Connect(t, server.URL()), valley)); alarm != "" {
		t.Errorf("an audit would still hear %q", alarm)
	}
}

func TestAStoreThatWasRolledBackRaisesAnAlarm(t *testing.T) {
	testload.Parallel(t, testload.Light)
	server := natstest.StartSwappable(t)
	worldtest.Must(natsstore.Provision(t.Context(), natstest.Connect(t, server.URL()), valley, 0))
	earlier := server.Snapshot()
	witness := startSceneRoom(t, server.URL(), 0).awaitReady()
	server.Swap(earlier)
	witness.awaitAlarm("NATS has lost writes that it acknowledged")
}

func TestAStreamThatIsLostIsNotMadeAnew(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := natstest.Single(t)
	startSceneRoom(t, url, 0).awaitReady().stop()
	nc := natstest.Connect(t, url)
	if err := worldtest.Must(jetstream.New(nc)).DeleteStream(t.Context(), "KV_valley_players"); err != nil {
		t.Fatal(err)
	}
	startSceneRoom(t, url, 0).awaitLog("would hide a loss")
	wantFormats(t, nc, map[string]int{currentFormat: 7})
}

func TestARestoreReplacesOnlyAStoppedWorldThatNobodyHasEntered(t *testing.T) {
	testload.Parallel(t, testload.Light)
	ctx, url := t.Context(), natstest.Single(t)
	running := startSceneRoom(t, url, 0).awaitReady()
	nc := natstest.Connect(t, url)
	image := takeBackup(t, nc)
	_, err := backup.Replace(ctx, nc, image, "", 0)
	worldtest.WantError(t, err, "is running")

	running.stop()
	_, err = backup.Restore(ctx, nc, image, "", 0)
	worldtest.WantError(t, err, "--force")
	worldtest.Must(backup.Replace(ctx, nc, image, "", 0))

	characters := vault.Vault{Players: worldtest.Must(natsstore.Open(ctx, nc, valley)).Players}
	worldtest.Must(characters.Create(ctx, entity.NewPlayer(7, "ada", "Ada"), nil))
	_, err = backup.Replace(ctx, nc, image, "", 0)
	worldtest.WantError(t, err, "players have entered")
	worldtest.Must(characters.Get(ctx, "ada"))
}

func TestAWorldOfOneCopyInAClusterGetsThree(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	url := natstest.Cluster(t).URL()
	nc := natstest.Connect(t, url)
	wantCopies := func(want int) {
		t.Helper()
		for _, config := range natstest.Streams(t, nc) {
			if config.Replicas != want {
				t.Errorf("%s has %d copies, want %d", config.Name, config.Replicas, want)
			}
		}
	}
	startSceneRoom(t, url, 1).awaitReady().awaitLog("too few copies to run on")
	wantCopies(1)
	startSceneRoom(t, url, 0).awaitReady().awaitLog("NATS is making more")
	wantCopies(3)
	worldtest.WantError(t, startSceneRoom(t, url, 5).awaitEnd(), "the world's streams have 3 copies")
}
