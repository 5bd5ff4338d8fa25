package areasim

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/pkg/game"
)

// startOwl runs an area that has one entity.
func startOwl(t *testing.T, watch *area.HookWatch) *area.Area {
	file, err := worldfile.Parse("world.yaml", []byte(`{name: test, start: main, scenes: {main: {spawn_points: [[0, 0, 0]]}}, types: {owl: {}}}`))
	if err != nil {
		t.Fatal(err)
	}
	build, err := host.Compile(entity.RulesOf(game.New()), file)
	if err != nil {
		t.Fatal(err)
	}
	setting := build.Setting("main")
	room := &pb.RoomMap{Room: "main", Areas: []*pb.MapArea{{Id: "wood", Box: geo.BoxMessage(setting.Geometry.Bounds)}}}
	genesis := saved.Genesis([]*entity.Entity{{ID: 1, Type: "owl"}})
	a, err := area.Restore(area.Config{ID: "wood", Epoch: 1, Watch: watch, Setting: setting, Map: room}, [][]byte{genesis}, 1)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAHookThatBlocksIsLoggedWhileItDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch area.HookWatch
		var out bytes.Buffer
		a := startOwl(t, &watch)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go logBlockingHooks(ctx, &watch, slog.New(slog.NewTextHandler(&out, nil)))
		// logAfter runs a hook that takes its time, and returns what was logged before it ended.
		logAfter := func(wait time.Duration) (logged string) {
			err := a.Step(area.Do(1, func(*entity.Turn) error {
				time.Sleep(wait)
				synctest.Wait()
				logged = out.String()
				return nil
			}))
			if err != nil {
				t.Fatal(err)
			}
			return logged
		}
		for range 10 {
			if logged := logAfter(900 * time.Millisecond); logged != "" {
				t.Fatalf("a quicker hook was logged: %s", logged)
			}
		}
		if logged := logAfter(4 * time.Second); strings.Count(logged, "\n") != 1 || !strings.Contains(logged, "hook=do entity=1 type=owl area=wood") {
			t.Errorf("while it blocked, the log had %q", logged)
		}
		if logged := logAfter(time.Second / 2); !strings.Contains(logged, "a hook that blocked has returned") {
			t.Errorf("afterwards, the log had %q", logged)
		}
	})
}
