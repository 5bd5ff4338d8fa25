package cli

import (
	"bytes"
	"encoding/json"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestCheckReportsOnLevels(t *testing.T) {
	dir := t.TempDir()
	const world = `{name: w, scenes: {field: {}, keep: {kind: single_clone, level: house.glb, portals: {roof: {at: [0, 6, 0], to: back}}}}}`
	if err := os.CopyFS(dir, leveltest.Folder(map[string][]byte{"w.yaml": []byte(world), "house.glb": leveltest.House().GLB()})); err != nil {
		t.Fatal(err)
	}
	file, picture := filepath.Join(dir, "w.yaml"), filepath.Join(dir, "keep.png")
	check := func(wantStatus int, flags ...string) (stdout, stderr string) {
		t.Helper()
		var out, messages bytes.Buffer
		root := rootCommand(app{game: game.New()})
		root.SetOut(&out)
		root.SetErr(&messages)
		root.SetArgs(append([]string{"check", file}, flags...))
		if status := execute(t.Context(), root); status != wantStatus {
			t.Fatalf("%v: status %d, %s", flags, status, &messages)
		}
		return out.String(), messages.String()
	}

	out, warnings := check(0, "--draw", picture)
	if !strings.HasPrefix(out, "scene keep: 254 triangles, 4 tiles, ") || !strings.Contains(warnings, "w.yaml: warning: scenes.keep.portals.roof: ") {
		t.Errorf("it printed %s%s", out, warnings)
	}
	drawn, _ := os.ReadFile(picture)
	if _, err := png.Decode(bytes.NewReader(drawn)); err != nil {
		t.Error(err)
	}

	out, _ = check(0, "--json", "--scene", "field")
	var printed struct {
		Levels levelReports `json:"x-levels"`
	}
	if err := json.Unmarshal([]byte(out), &printed); err != nil || len(printed.Levels["keep"].Warnings) != 1 || printed.Levels["field"].ReachableArea < 999_000 {
		t.Errorf("it printed %+v, %v", printed, err)
	}
	if _, err := worldfile.Parse("printed.json", []byte(out)); err != nil {
		t.Errorf("what it printed is no world file: %v", err)
	}

	check(exitUsage, "--scene", "cellar")
	check(exitUsage, "--draw", file)
}
