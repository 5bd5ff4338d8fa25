package ops

import (
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

type playerRow struct{ Name, Entity, Area string }

func TestTransferMovesAPlayer(t *testing.T) {
	testload.Parallel(t, testload.Light)
	s := start(t, devArgs()...)
	nats := "--nats=" + s.ready["nats"]
	ada, err := client.Connect(t.Context(), client.Options{URL: s.ready["login"], Name: "Ada"})
	if err != nil {
		t.Fatal(err)
	}
	defer ada.Close()
	var players []playerRow
	for tries := 0; len(players) == 0; tries++ {
		players = runJSON[[]playerRow](t, "world", "players", nats)
		if tries == 100 {
			t.Fatal("Ada is not listed")
		}
	}
	want := playerRow{Name: "Ada", Entity: strconv.FormatUint(ada.Self().Entity, 10)}
	for _, id := range areaIDs(t, s) {
		if id != players[0].Area {
			want.Area = id
		}
	}
	if moved := runJSON[playerRow](t, "world", "transfer", "Ada", want.Area, nats); moved != want {
		t.Errorf("transfer printed %+v, want %+v", moved, want)
	}
	players = runJSON[[]playerRow](t, "world", "players", nats)
	if len(players) != 1 || players[0] != want {
		t.Errorf("the players are %+v, want %+v", players, want)
	}
}

func TestAuditIsRightWhilePlayersComeAndGo(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	const players, visits = 8, 5
	// Beside its players, a world without spawns holds the scene entity and the scoreboard.
	const fixtures = 2
	file := worldtest.WriteFile(t, filepath.Join(t.TempDir(), "bare.yaml"), "name: bare\nscenes:\n  field:\n    spawn_points: [[0, 0, 0]]\n")
	s := start(t, devArgs("--world", file)...)
	var playing sync.WaitGroup
	defer playing.Wait()
	var finished atomic.Int32
	for i := range players {
		playing.Go(func() {
			defer finished.Add(1)
			for range visits {
				c, err := client.Connect(t.Context(), client.Options{URL: s.ready["login"], Name: fmt.Sprint("player ", i)})
				if err != nil {
					t.Error(err)
					return
				}
				c.Close()
			}
		})
	}
	for last := false; !last; {
		last = finished.Load() == players
		// A duplicate or a loss would fail the run.
		if found := runJSON[struct{ Entities int }](t, "audit", "--nats", s.ready["nats"]); last && found.Entities != players+fixtures {
			t.Errorf("counted %d entities of %d players", found.Entities, players)
		}
	}
}
