package formattest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/ops/backup"
	"github.com/areamesh/areamesh/tools/internal/ops/recording"
)

// recorded sums up a recording. Records are counted by the kinds of recordKinds.
type recorded struct {
	World, Room           string
	BeganUnixMs, LastAtMs int64
	Records               map[string]int
	Bytes                 int
}

var recordKinds = map[string]proto.Message{
	"feed": &schemas.Frame{}, "beacon": &schemas.Beacon{}, "tape": &pb.TapePiece{},
	"console.areas": &schemas.AreaList{}, "console.hosts": &schemas.HostList{},
	"event.balance": &schemas.BalanceEvent{}, "event.cheat": &schemas.CheatEvent{}, "event.failover": &schemas.FailoverEvent{},
	"event.game": &schemas.GameEvent{}, "event.migration": &schemas.MigrationEvent{}, "event.room": &schemas.RoomInfo{},
	"event.session": &schemas.SessionEvent{},
}

// readRecords fails unless the file has its proper end.
func readRecords(path string) (header recording.Header, records []recording.Record) {
	file := must(recording.Open(path))
	defer file.Close()
	for {
		record, err := file.Next()
		if errors.Is(err, io.EOF) {
			return file.Header, records
		}
		records = append(records, must(record, err))
	}
}

func sumUp(t *testing.T, path string) recorded {
	header, records := readRecords(path)
	sum := recorded{World: header.World, Room: header.Room, BeganUnixMs: header.Began.UnixMilli(), Records: map[string]int{}}
	for _, record := range records {
		kind := record.Subject
		if kind == "level" {
			// These are parts of files, which checkRecording decodes as it verifies.
			sum.Records[kind]++
			continue
		}
		for recordKinds[kind] == nil {
			last := strings.LastIndexByte(kind, '.')
			if last < 0 {
				t.Fatalf("a record has the unknown subject %q", record.Subject)
			}
			kind = kind[:last]
		}
		decodeWhole(t, record.Data, recordKinds[kind].ProtoReflect().New().Interface())
		sum.Records[kind]++
		sum.Bytes, sum.LastAtMs = sum.Bytes+len(record.Data), record.At.Milliseconds()
	}
	return sum
}

func checkRecording(t *testing.T, s samples) {
	sum := sumUp(t, s.path("play.rec"))
	wantEqual(t, "the recording", sum, s.known().Recording)
	for _, kind := range []string{"feed", "beacon", "tape", "console.areas", "console.hosts", "event.session"} {
		if sum.Records[kind] == 0 {
			t.Errorf("the recording has no %s", kind)
		}
	}
	if s.known().LevelFiles > 0 && sum.Records["level"] == 0 {
		t.Error("the recording has no level")
	}
	// The stock game's rules may change, so the tapes must play but need not match.
	if v := must(recording.Verify(t.Context(), s.path("play.rec"), sampleGame())); v.CutOff || v.Areas != 3 || len(v.Gaps) > 0 {
		t.Errorf("%+v", v)
	}
}

func TestAMismatchWithTheTapesOfAnEarlierReleaseSaysSo(t *testing.T) {
	changed := arena.New()
	changed.Player().OnTick(func(c *game.Context) { c.Face(1.234) })
	v := must(recording.Verify(t.Context(), filepath.Join("testdata", "v1", "play.rec"), changed))
	if err := v.Err(); err == nil || !strings.Contains(err.Error(), "an earlier release") {
		t.Errorf("verifying gives %v, want it to name the earlier release", err)
	}
}

// The normal form must stay the same to the byte. Scene-room stores its digest, and would take
// another for an edited file, which undoes what `world apply` put in force.
func checkWorldFile(t *testing.T, s samples) {
	for _, name := range []string{"world.yaml", "world.json"} {
		file := must(worldfile.Load(s.path(name)))
		wantEqual(t, name, string(file.JSON()), string(s.read("world.json")))
		must(content.Rules(entity.RulesOf(arena.New()), file))
	}
}

func copyToTemp(t *testing.T, files fs.FS) string {
	folder := t.TempDir()
	try(os.CopyFS(folder, files))
	return folder
}

// checkNewerVersionsAreRefused raises the version in each sample, which shows that it has one.
func checkNewerVersionsAreRefused(t *testing.T, s samples) {
	refused := func(what string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "format 99") && !strings.Contains(err.Error(), "version 99") {
			t.Errorf("%s of version 99 gives: %v", what, err)
		}
	}
	raised := func(name string) string {
		data, path := s.read(name), filepath.Join(t.TempDir(), name)
		data[bytes.IndexByte(data, '\n')+1] = 99
		try(os.WriteFile(path, data, 0o600))
		return path
	}
	_, err := backup.Load(raised("world.backup"))
	refused("a backup", err)
	_, err = recording.Open(raised("play.rec"))
	refused("a recording", err)
	refused("a tape", replay.NewVerifier(entity.NewRules()).Take(&pb.TapePiece{Version: 99}))
	_, err = worldfile.Parse("world.json", regexp.MustCompile(`^{"version":\d+`).ReplaceAll(s.read("world.json"), []byte(`{"version":99`)))
	refused("a world file", err)
	_, err = level.ParseIndex(must(proto.Marshal(&schemas.LevelIndex{Format: 99})))
	refused("a level", err)

	ctx, name, folder := t.Context(), s.known().World, copyToTemp(t, s.dataFolder())
	server := must(natsd.Start(natsd.Options{DataDir: folder}))
	t.Cleanup(server.Close)
	nc := natstest.Connect(t, server.URL())
	for id := range s.known().Stored.Areas {
		chunk := must(must(natsstore.Open(ctx, nc, name)).Journal.Last(ctx, id)).Data
		chunk[0] = 99
		_, err = journal.Inspect(chunk)
		refused("a journal's chunk", err)
	}
	js := must(jetstream.New(nc))
	for _, stream := range streams(name) {
		config := must(js.Stream(ctx, stream)).CachedInfo().Config
		was := config.Metadata["areamesh.format"]
		config.Metadata["areamesh.format"] = "99"
		must(js.UpdateStream(ctx, config))
		_, err = natsstore.Open(ctx, nc, name)
		refused("the stream "+stream, err)
		config.Metadata["areamesh.format"] = was
		must(js.UpdateStream(ctx, config))
	}
	nc.Close()
	server.Close()

	try(os.WriteFile(filepath.Join(folder, "areamesh.format"), []byte("99\n"), 0o600))
	server, err = natsd.Start(natsd.Options{DataDir: folder})
	if err == nil {
		server.Close()
	}
	refused("a data folder", err)
}

func streams(world string) []string {
	names := []string{world + "_journal"}
	for _, bucket := range []string{"areas", "migrations", "rooms", "players", "heartbeats"} {
		names = append(names, "KV_"+world+"_"+bucket)
	}
	return names
}
