package host

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/game"
)

// startOwls runs an area of owls with a script, and returns what the host would log of it.
func startOwls(t *testing.T, owls uint64, script string) (*area.Area, *hookLog, *bytes.Buffer) {
	file, err := worldfile.Parse("world.yaml", []byte(`{name: test, start: main, scenes: {main: {spawn_points: [[0, 0, 0]]}},
		types: {owl: {script: {file: owl.star, source: '`+script+`'}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	rules, err := content.Rules(entity.RulesOf(game.New()), file)
	if err != nil {
		t.Fatal(err)
	}
	var seeded []*entity.Entity
	for id := range owls {
		seeded = append(seeded, &entity.Entity{ID: id + 1, Type: "owl"})
	}
	var out bytes.Buffer
	log := newHookLog(slog.New(slog.NewTextHandler(&out, nil)))
	geometry := geo.Geometry(file.Scenes["main"].Geometry())
	a, err := area.Restore(area.Config{
		ID: "wood", Epoch: 1, Setting: area.Setting{Scene: file.Scenes["main"], Rules: rules, Geometry: geometry},
		Map: &pb.RoomMap{Room: "main", Areas: []*pb.MapArea{{Id: "wood", Box: geo.BoxMessage(geometry.Bounds)}}},
	}, [][]byte{saved.Genesis(seeded)}, 1)
	if err != nil {
		t.Fatal(err)
	}
	return a, log, &out
}

func TestEveryFailureIsCountedAndPrintsReachTheLogAsText(t *testing.T) {
	a, log, out := startOwls(t, 100, `def on_reload(ctx): print("hoo\nlevel=ERROR", "o" * 5000); fail("no mice")`)
	effects := a.Ready(area.WantEffects).Effects
	if failed := len(effects.Failures) + effects.UnlistedFailures; failed != 100 {
		t.Errorf("%d failures are counted", failed)
	}
	log.write("wood", &effects, time.Now())
	log.write("wood", &area.Effects{Effects: holder.Effects{Prints: effects.Prints[:1]}}, time.Now())
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	first, last := lines[0], lines[len(lines)-1]
	if !strings.Contains(first, `level=INFO msg="a script printed" text="hoo\nlevel=ERROR ooo`) || !strings.Contains(first, "at=owl.star:1:26 entity=1 type=owl") {
		t.Errorf("the first line is %s", first)
	}
	if len(lines) != 33 || len(first) > 1200 || !strings.HasSuffix(last, "skipped_before=84") {
		t.Errorf("got %d lines, and the last is %s", len(lines), last)
	}
}
