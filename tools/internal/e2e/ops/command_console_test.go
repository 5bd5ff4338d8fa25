package ops

import (
	"bufio"
	"encoding/json"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

const halvedWorld = `
name: halves
start: field
scenes:
  field:
    kind: normal
    spawn_points: [[-2, 0, 0]]
    areas:
      west: {min: [-200, -10, -200], max: [0, 50, 200]}
      east: {min: [0, -10, -200], max: [200, 50, 200]}
`

func TestLookingAtAWorld(t *testing.T) {
	testload.Parallel(t, testload.Light)
	file := worldtest.WriteFile(t, filepath.Join(t.TempDir(), "world.yaml"), halvedWorld)
	nats := "--nats=" + start(t, "dev", "--port", "0", "--bots", "0", "--world", file).ready["nats"]
	if area := runJSON[map[string]any](t, "world", "locate", "-5", "-.5", nats, "-1e2", "--room", "field"); area["name"] != "west" {
		t.Errorf("located in %v", area)
	}
	refused(t, 2, `"NaN" is not a coordinate`, "world", "locate", "0", "NaN", "0", nats)
	refused(t, 2, "unknown flag", "world", "locate", "0", "0", "0", "--rom")
	refused(t, 1, `no player "Ada"`, "world", "kick", "Ada", nats)
	refused(t, 2, "is not a subject", "watch", "event.>.x", nats)
	entities := runJSON[[]map[string]any](t, "area", "entities", "west", nats)
	entities = append(entities, runJSON[[]map[string]any](t, "area", "entities", "east", nats)...)
	for _, field := range []string{"id", "type", "owner", "x", "y", "z"} {
		if len(entities) == 0 || entities[0][field] == nil {
			t.Errorf("%v lack %s", entities, field)
		}
	}

	watch := command(t, "watch", "beacon.field", "--json", nats)
	stdout, err := watch.StdoutPipe()
	if err == nil {
		err = watch.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var line struct{ Subject, Type string }
	text, _ := bufio.NewReader(stdout).ReadBytes('\n')
	if json.Unmarshal(text, &line) != nil || line.Subject != "halves.v1.beacon.field" || line.Type != "Beacon" {
		t.Errorf("watch printed %s", text)
	}
	if runtime.GOOS != "windows" {
		_ = watch.Process.Signal(os.Interrupt)
		if err := watch.Wait(); err != nil {
			t.Errorf("interrupting watch gave %v", err)
		}
	}
}
