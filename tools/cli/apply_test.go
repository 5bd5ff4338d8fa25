package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestApplyPrintsWhatItWouldDisplaceAndNeedsForce(t *testing.T) {
	const text = "{name: w, start: s, scenes: {s: {spawn_points: [[0, 0, 0]], areas: {a: {min: [-9, -9, -9], max: [%d, 9, 9]}}}}}"
	w := worldtest.Start(t, worldtest.Options{Game: arena.New(), File: fmt.Sprintf(text, 9), Hosts: 1})
	var tree arena.Created
	if err := w.Join("Ada").Call(t.Context(), "entity_place", arena.Placement{EntityType: "spruce-tree", X: new(6.0), Z: new(0.0)}, &tree); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "shrunk.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, text, 3), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		flag, says string
		status     int
	}{
		{"--dry-run", "needs --force for 1", 0},
		{"--force=false", "needs --force for 1", exitFailed},
		{"--force", "applied " + path, 0},
	} {
		var out, complaints strings.Builder
		root := rootCommand(app{game: arena.New()})
		root.SetArgs([]string{"world", "apply", path, "--nats", w.NatsURL, step.flag})
		root.SetOut(&out)
		root.SetErr(&complaints)
		status := execute(t.Context(), root)
		if status != step.status || !strings.Contains(out.String(), step.says) || !strings.Contains(out.String(), tree.EntityID.String()+"  ") {
			t.Fatalf("%s exits with %d, and prints:\n%s%s", step.flag, status, &out, &complaints)
		}
	}
}

func TestDevAndApplyWarnOfALevelOutsideItsScene(t *testing.T) {
	const text = "{name: w, scenes: {s: {level: {file: floor.obj, scale: 100}}}}"
	const warning = "scenes.s.level: 2 of its 2 triangles are outside the scene's areas"
	folder := leveltest.Folder(map[string][]byte{"w.yaml": []byte(text), "floor.obj": leveltest.Floor(10, 10, 11, 11, 0).OBJ()})
	dir := t.TempDir()
	worldtest.Check(t, os.CopyFS(dir, folder))
	log := worldtest.Must(os.Create(filepath.Join(dir, "log")))
	t.Cleanup(func() { _ = log.Close() })
	w := worldtest.Start(t, worldtest.Options{Game: arena.New(), File: text, Folder: folder, Hosts: 1, Log: log})
	if logged := string(worldtest.Must(os.ReadFile(log.Name()))); !strings.Contains(logged, warning) {
		t.Errorf("dev logs:\n%s", logged)
	}

	var out strings.Builder
	root := rootCommand(app{game: arena.New()})
	root.SetArgs([]string{"world", "apply", filepath.Join(dir, "w.yaml"), "--nats", w.NatsURL})
	root.SetOut(io.Discard)
	root.SetErr(&out)
	if status := execute(t.Context(), root); status != 0 || !strings.Contains(out.String(), "w.yaml: warning: "+warning) {
		t.Errorf("apply exits with %d, and prints:\n%s", status, &out)
	}
}
