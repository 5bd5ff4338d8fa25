package play

import (
	"bytes"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

const smallWorld = "name: small\nmax_players: 2\nstart: field\nscenes:\n  field:\n    kind: normal\n    spawn_points: [[0, 0, 0]]\n"

func startStockGame(t *testing.T, file []byte) *dev.World {
	world, err := dev.Start(t.Context(), dev.Options{Game: arena.New(), BuiltIn: file})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = world.Close() })
	return world
}

// whenIn is a Progress that calls itself once the bots are in.
type whenIn func()

func (f whenIn) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("are in")) {
		f()
	}
	return len(line), nil
}

func TestTwoRunsCrossTheBorderOverABadLink(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	world := startStockGame(t, arena.World())
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			r, err := bots.Run(t.Context(), bots.Options{
				LoginURL: world.LoginURL, Count: 3, Duration: 7 * time.Second, Pattern: "border",
				Delay: 40 * time.Millisecond, Jitter: 10 * time.Millisecond, LossPercent: 2,
			})
			if err != nil || r.Err() != nil || r.Connected != 3 || r.Handoffs < 3 || r.HandoffGapMs.P99 == 0 || r.InputAckMs.P50 < 60 ||
				r.Inputs == 0 || r.StateHz == 0 || r.StateHz > 25 || r.VisibleMean < 2 || r.VisibleMean > 27 || r.DownBytesPerClientS == 0 {
				t.Errorf("%+v: %v, %v", r, err, r.Err())
			}
		})
	}
	runs.Wait()
}

func TestPlayDoesEverything(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	world := startStockGame(t, arena.World())
	actions := []string{"shots", "hits", "projectiles", "placements", "removals", "pick_ups", "trades", "logins"}
	r, err := bots.Run(t.Context(), bots.Options{LoginURL: world.LoginURL, Count: 8, Until: actions, Duration: worldtest.Patience, Pattern: "play"})
	if err != nil || r.Err() != nil || r.Connected != 8 || r.Disconnects != 0 || r.Refusals["internal"]+r.Refusals["invalid"] != 0 {
		t.Errorf("%+v: %v, %v", r, err, r.Err())
	}
	for _, action := range actions {
		if r.Actions[action] == 0 {
			t.Errorf("no %s among %v; refused: %v", action, r.Actions, r.Refusals)
		}
	}
}

func TestPlayVisitsRoomsByPortalAndByRequest(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	// Nearer portals make for a shorter run.
	world := startStockGame(t, []byte(strings.NewReplacer("[-22, 0, -58]", "[-20, 0, -14]", "[-34, 0, -55]", "[-26, 0, -8]").Replace(string(arena.World()))))
	actions := []string{"portals", "room_requests", "visits_home", "visits_dungeon"}
	r, err := bots.Run(t.Context(), bots.Options{LoginURL: world.LoginURL, Count: 12, Until: actions, Duration: worldtest.Patience, Pattern: "play"})
	if err != nil || r.Err() != nil || r.Disconnects != 0 || r.Refusals["internal"]+r.Refusals["invalid"] != 0 {
		t.Errorf("%+v: %v, %v", r, err, r.Err())
	}
	for _, action := range actions {
		if r.Actions[action] == 0 {
			t.Errorf("no %s among %v; refused: %v", action, r.Actions, r.Refusals)
		}
	}
}

func TestSocialBotsUseTheWholeKit(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	world := startStockGame(t, arena.World())
	// Matches take long in real time, so the stock game's own tests play them to their end.
	actions := []string{
		"chat_say", "chat_room", "chat_world", "chat_guild", "chat_whisper", "lines_heard", "friendships", "guilds_founded", "guild_joins",
		"deposits", "withdrawals", "letters", "goods_taken", "leaderboard_reads", "queue_joins", "match_rooms",
	}
	r, err := bots.Run(t.Context(), bots.Options{LoginURL: world.LoginURL, Count: 15, Until: actions, Duration: worldtest.Patience, Pattern: "social"})
	if err != nil || r.Err() != nil || r.Refusals["internal"]+r.Refusals["invalid"]+r.Refusals["unknown_request"] != 0 {
		t.Errorf("%+v: %v, %v", r, err, r.Err())
	}
	for _, action := range actions {
		if r.Actions[action] == 0 {
			t.Errorf("no %s among %v; refused: %v", action, r.Actions, r.Refusals)
		}
	}
}

func TestRefusedLoginsAreCountedByReason(t *testing.T) {
	testload.Parallel(t, testload.Light)
	world := startStockGame(t, []byte(smallWorld))
	r, err := bots.Run(t.Context(), bots.Options{LoginURL: world.LoginURL, Count: 5, Duration: time.Millisecond})
	if err != nil || r.Err() == nil || r.Connected != 2 || r.LoginFailures["world_full"] != 3 || r.Waited < 3 || r.StillWaiting != 3 || r.Disconnects != 0 {
		t.Fatalf("%+v: %v", r, err)
	}
}

func TestBorderNeedsTwoAreas(t *testing.T) {
	testload.Parallel(t, testload.Light)
	world := startStockGame(t, []byte(smallWorld))
	_, err := bots.Run(t.Context(), bots.Options{LoginURL: world.LoginURL, Count: 2, Pattern: "border", Duration: time.Second})
	if err == nil || !strings.Contains(err.Error(), "has one area") {
		t.Fatalf("got %v", err)
	}
}

func TestALostConnectionIsCountedOnce(t *testing.T) {
	testload.Parallel(t, testload.Light)
	world := startStockGame(t, []byte(smallWorld))
	stop := whenIn(func() { _ = world.Close() })
	r, err := bots.Run(t.Context(), bots.Options{LoginURL: world.LoginURL, Count: 2, Duration: 4 * time.Second, Progress: stop})
	if err != nil || r.Err() == nil || r.Connected != 2 || r.Disconnects != 2 {
		t.Fatalf("%+v: %v", r, err)
	}
}

func TestBotsPlayInALevel(t *testing.T) {
	testload.Parallel(t, testload.Light)
	file := strings.Replace(fixture.Estate, "start: yard", "start: house", 1)
	w := worldtest.Start(t, worldtest.Options{Game: arena.New(), File: file, Folder: fixture.EstateFolder()})
	var runs sync.WaitGroup
	for _, swarm := range []bool{false, runtime.GOOS == "linux"} {
		runs.Go(func() {
			r, err := bots.Run(t.Context(), bots.Options{LoginURL: w.LoginURL, Count: 3, Duration: 2 * time.Second, Swarm: swarm})
			if err != nil || r.Err() != nil || r.Connected != 3 || r.Inputs == 0 {
				t.Errorf("%+v: %v, %v", r, err, r.Err())
			}
		})
	}
	runs.Wait()
}
