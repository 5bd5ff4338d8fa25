package ops

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// pageLines is what fits on a page.
const pageLines = 64

// fromManual returns the block of docs/backend.md whose opening fence ends with a name.
func fromManual(t *testing.T, name string) string {
	t.Helper()
	manual := strings.ReplaceAll(string(readProjectFile(t, "docs/backend.md")), "\r\n", "\n")
	_, rest, _ := strings.Cut(manual, " "+name+"\n")
	block, _, found := strings.Cut(rest, "```")
	if lines := strings.Count(block, "\n"); !found || lines > pageLines {
		t.Fatalf("the manual's %s has %d lines, want 1 to %d", name, lines, pageLines)
	}
	return block
}

// manualsWorld is the stock game under dev, as the manual starts it but for its ports.
type manualsWorld struct {
	*server
	dir  string
	args []string
	ada  *client.Client
}

func startManualsWorld(t *testing.T) *manualsWorld {
	w := &manualsWorld{dir: t.TempDir()}
	w.args = []string{"AREAMESH_BACKEND_LISTEN=" + worldtest.FreeAddress(t), "dev", "--data", filepath.Join(w.dir, "world"), "--sync=false", "--port", "0", "--bots", "0"}
	w.start(t)
	return w
}

func (w *manualsWorld) start(t *testing.T) {
	w.server = start(t, w.args...)
	var err error
	w.ada, err = client.Connect(worldtest.Patiently(t), client.Options{URL: w.ready["login"], Name: "Ada"})
	worldtest.Check(t, err)
	ada := w.ada
	t.Cleanup(func() { ada.Close() })
}

// place returns the id of a tree that Ada has put on the first free spot around her.
func (w *manualsWorld) place(t *testing.T) string {
	t.Helper()
	var tree struct{ EntityID json.RawMessage }
	var err error
	for spot := range 16 {
		at := w.ada.Self().Confirmed.Position
		request := map[string]any{"entityType": "spruce-tree", "x": at.X + float64(spot%4*4-6), "z": at.Z + float64(spot/4*4-6)}
		err = w.ada.Call(worldtest.Patiently(t), "entity_place", request, &tree)
		if err == nil {
			break
		}
	}
	worldtest.Check(t, err)
	return strings.Trim(string(tree.EntityID), `"`)
}

func TestTheManualsReaderCopiesEachPlacementOnce(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startManualsWorld(t)
	worldtest.WriteFile(t, filepath.Join(w.dir, "reader.go"), fromManual(t, "reader.go"))
	build := exec.CommandContext(worldtest.Patiently(t), "go", "build", "-ldflags=-s -w", "-o", "reader.exe", "reader.go")
	build.Dir = w.dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the reader: %v\n%s", err, output)
	}
	keyFile, copyFile := filepath.Join(w.dir, "world", "backend.key"), filepath.Join(w.dir, "placements.jsonl")
	key := strings.TrimSpace(string(worldtest.Must(os.ReadFile(keyFile))))
	startReader := func() (crash func()) {
		reader := exec.CommandContext(t.Context(), filepath.Join(w.dir, "reader.exe"))
		reader.Dir = w.dir
		reader.Env = append(os.Environ(), "BACKEND="+w.ready["backend"], "KEY="+key)
		reader.Stderr = t.Output()
		worldtest.Check(t, reader.Start())
		crash = func() {
			_ = reader.Process.Kill()
			_ = reader.Wait()
		}
		t.Cleanup(crash)
		return crash
	}
	var placed []string
	placeAndAwaitCopy := func() {
		t.Helper()
		placed = append(placed, w.place(t))
		worldtest.Await(t, func() error {
			copied, err := placementsIn(copyFile)
			return worldtest.Unless(err == nil && slices.Equal(copied, placed), "the file has %v, want %v (error: %v)", copied, placed, err)
		})
	}

	crash := startReader()
	placeAndAwaitCopy()
	crash()
	// The worst crash leaves half a line, and no cursor for the lines before it.
	worldtest.WriteFile(t, copyFile, string(worldtest.Must(os.ReadFile(copyFile)))+`{"id":"torn","ti`)
	worldtest.Check(t, os.RemoveAll(filepath.Join(w.dir, "placements.cursor")))
	startReader()
	placeAndAwaitCopy()

	// The reader goes on through a restart of the world, which keeps its key.
	w.ada.Close()
	w.stop(t)
	if told := w.stderr.String(); !strings.Contains(told, keyFile) || strings.Contains(told, key) {
		t.Errorf("dev should name the key's file, and not the key:\n%s", told)
	}
	if mode := worldtest.Must(os.Stat(keyFile)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the key's file has the mode %v", mode)
	}
	w.start(t)
	placeAndAwaitCopy()
}

func placementsIn(path string) (entities []string, _ error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		var item struct{ Data arena.Placed }
		if err := json.Unmarshal([]byte(line), &item); err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
		entities = append(entities, item.Data.EntityID.String())
	}
	return entities, err
}
