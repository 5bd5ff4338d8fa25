package ops

import (
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func devArgs(args ...string) []string {
	return append([]string{"dev", "--bots", "0", "--port", "0"}, args...)
}

type areaRow struct {
	ID, Host   string
	Online     bool
	MaxPlayers int `json:"max_players"`
}

func areaIDs(t *testing.T, s *server) (ids []string) {
	t.Helper()
	for _, a := range runJSON[[]areaRow](t, "world", "areas", "--nats", s.ready["nats"]) {
		ids = append(ids, a.ID)
		if !a.Online {
			t.Errorf("area %s is offline after the ready line", a.ID)
		}
	}
	return ids
}

func TestTheConsoleFindsADevWorldByItsPort(t *testing.T) {
	testload.Parallel(t, testload.Light)
	first := freePorts(t)
	port := "--port=" + strconv.Itoa(first)
	s := start(t, devArgs(port)...)
	if s.ready["gateway"] != loopback(first) || s.ready["nats"] != "nats://"+loopback(first+1) || s.ready["login"] != "http://"+loopback(first+2) {
		t.Errorf("ready at %v", s.ready)
	}
	areas := runJSON[[]areaRow](t, "world", "areas", port)
	if len(areas) < 2 || areas[0].Host == areas[1].Host || areas[0].MaxPlayers == 0 {
		t.Fatalf("the areas are %+v", areas)
	}
	if table, _ := run(t, 0, "world", "areas", port); !strings.Contains(table, areas[0].ID) {
		t.Errorf("the table is\n%s", table)
	}
	status := runJSON[struct{ Services map[string]int }](t, "world", "status", port)
	if status.Services["area-sim"] != 2 || len(status.Services) != 6 {
		t.Errorf("the services are %v", status.Services)
	}
	if players, _ := run(t, 0, "world", "players", "--json", port); players != "[]\n" {
		t.Errorf("the players are %q", players)
	}
	audit := runJSON[map[string]any](t, "audit", port)
	if audit["entities"] == nil || audit["duplicates"] != 0.0 || audit["lost"] != 0.0 || audit["pending"] != 0.0 {
		t.Errorf("the audit is %v", audit)
	}
	refused(t, 1, `no player "Nobody"`, "world", "transfer", "Nobody", areas[0].ID, port)
	refused(t, 1, `no world "elsewhere"`, "world", "status", "--world-name", "elsewhere", port)
	s.stop(t)
}

func TestWorldsShareAnOutsideNATS(t *testing.T) {
	testload.Parallel(t, testload.Light)
	url := start(t, "serve", "nats", "--port", "0", "--temporary").ready["nats"]
	refused(t, 1, "no world yet", "audit", "--nats", url)
	for _, name := range []string{"one", "two"} {
		s := start(t, append([]string{"AREAMESH_NATS_URL=" + url, "AREAMESH_WORLD_NAME=" + name}, devArgs()...)...)
		defer s.stop(t)
	}
	refused(t, 2, "one, two", "world", "status", "--nats", url)
	if status := runJSON[struct{ Name string }](t, "AREAMESH_NATS_URL="+url, "world", "status", "--world-name", "two"); status.Name != "two" {
		t.Errorf("asked world %q", status.Name)
	}
}

func expectAbsent(t *testing.T, folder string) {
	t.Helper()
	if _, err := os.Stat(folder); err == nil {
		t.Error("the data folder was created")
	}
}

func TestABusyPortIsRefusedBeforeTheDataFolderIsMade(t *testing.T) {
	testload.Parallel(t, testload.Light)
	data := filepath.Join(t.TempDir(), "data")
	for offset := range 4 {
		first := freePorts(t)
		var holder io.Closer
		var err error
		if offset == 0 {
			holder, err = net.ListenPacket("udp", loopback(first))
		} else {
			holder, err = net.Listen("tcp", loopback(first+offset))
		}
		if err != nil {
			t.Fatal(err)
		}
		refused(t, 1, loopback(first+offset), devArgs("--data", data, "--port", strconv.Itoa(first))...)
		_ = holder.Close()
		expectAbsent(t, data)
	}
}

func TestABadWorldFileIsRefusedBeforeTheDataFolderIsMade(t *testing.T) {
	testload.Parallel(t, testload.Light)
	data := filepath.Join(t.TempDir(), "data")
	file := worldtest.WriteFile(t, filepath.Join(t.TempDir(), "bad.yaml"), "colour: red\n"+string(arena.World()))
	refused(t, 1, "bad.yaml:1: colour", devArgs("--data", data, "--world", file)...)
	expectAbsent(t, data)
}

func TestAnUnreachableNATSIsNamedWithoutItsPassword(t *testing.T) {
	testload.Parallel(t, testload.Light)
	address := loopback(freePorts(t))
	url, words := "nats://user:secret-w9Qk27xLp4vT@"+address, "cannot reach NATS at nats://"+address
	refused(t, 1, words, append([]string{"AREAMESH_NATS_URL=" + url}, devArgs()...)...)
	refused(t, 1, words, "world", "status", "--nats", url)
	refused(t, 1, words, "audit", "--nats", url)
}

func TestADataFolderOutlivesEveryRefusal(t *testing.T) {
	testload.Parallel(t, testload.Light)
	data := t.TempDir()
	args := devArgs("--data", data)
	s := start(t, args...)
	areas := areaIDs(t, s)
	refused(t, 1, "is in use", args...)
	refused(t, 1, "is in use", "serve", "nats", "--port", "0", "--data", data)
	if now := areaIDs(t, s); !slices.Equal(now, areas) {
		t.Errorf("the areas %v became %v", areas, now)
	}
	s.stop(t)

	refused(t, 1, "holds the world "+s.ready["world"]+", not other", append([]string{"AREAMESH_WORLD_NAME=other"}, args...)...)

	formatFile := filepath.Join(data, "areamesh.format")
	format := contents(t, data)[formatFile]
	worldtest.WriteFile(t, formatFile, "999\n")
	before := contents(t, data)
	refused(t, 1, "format 999", args...)
	if !maps.Equal(contents(t, data), before) {
		t.Error("a folder of a newer format was changed")
	}
	worldtest.WriteFile(t, formatFile, format)

	if now := areaIDs(t, start(t, args...)); !slices.Equal(now, areas) {
		t.Errorf("after a restart, the areas %v became %v", areas, now)
	}
}

func TestAServiceThatCannotStartEndsDev(t *testing.T) {
	testload.Parallel(t, testload.Light)
	refused(t, 1, "AREAMESH_MAX_CLIENTS", append([]string{"AREAMESH_MAX_CLIENTS=0"}, devArgs()...)...)
}
