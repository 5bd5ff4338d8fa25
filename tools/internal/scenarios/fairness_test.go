package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// pitWorld has a player in the meadow, and room for trouble in the pit of another scene.
type pitWorld struct {
	*world
	game  *game.Game
	ada   *driver.Player
	meter fixture.SnapshotMeter
	// Slow hooks take their time only while slow is set. They count their runs in worked.
	slow   bool
	worked int
}

// startPit returns once the pit has its entities. extend, which may be nil, adds to the game.
func startPit(t *testing.T, hosts int, kind string, count int, extend func(*pitWorld)) *pitWorld {
	w := &pitWorld{}
	w.game = fixture.PitGame(w.work)
	if extend != nil {
		extend(w)
	}
	w.world = start(t, setup{File: fixture.Pit(kind, count), Game: w.game, Copies: map[simulator.Service]int{simulator.Host: hosts}})
	w.meter.Now = w.sim.Now
	options := client.Options{Name: "Ada"}
	options.On.Snapshot = w.meter.Note
	w.ada = w.JoinWith(options)
	w.until("the pit is full", func() bool { return int(w.sim.Load(w.sim.Area("pit")).GetEntities()) >= count })
	return w
}

// work holds the host's loop for a millisecond of the simulation's time, in which code otherwise takes none.
func (w *pitWorld) work() {
	if w.slow {
		w.worked++
		_ = task.Sleep(w.Context(), time.Millisecond)
	}
}

// expectCalm requires that the player in the meadow notices nothing while a function runs, and that no host is replaced.
func (w *pitWorld) expectCalm(run func()) {
	w.T.Helper()
	epoch := w.sim.Area("meadow").Epoch
	perSecond, gap := w.meter.During(run)
	if now := w.sim.Area("meadow").Epoch; perSecond < 19 || gap > 100*time.Millisecond || now != epoch {
		w.T.Errorf("the player got %.1f snapshots a second, with a gap of %v; her area went from epoch %d to %d", perSecond, gap, epoch, now)
	}
}

func TestLoopingScriptsSlowNoOtherScene(t *testing.T) {
	t.Parallel()
	w := startPit(t, 1, "spinner", 6000, func(w *pitWorld) {
		// This stands for the time that the script after it takes.
		w.game.Type("spinner").OnThink(time.Second/4, func(*game.Context) { w.work() })
	})
	w.slow = true
	skipped := w.Counter("ticks_skipped")
	w.expectCalm(func() { w.sim.Advance(2 * time.Second) })
	// Four of them spend a tick's budget, so even their own area keeps time.
	ticks := 2 * w.sim.Options.File.Scenes["busy"].TickRate
	if w.worked < 3*ticks || w.worked > 5*ticks || w.Counter("ticks_skipped") != skipped {
		t.Errorf("%d scripts ran in %d ticks, and %d ticks were skipped", w.worked, ticks, w.Counter("ticks_skipped")-skipped)
	}
	if lines := w.sim.Logs.Containing("is backed off", "type=spinner", "hook=think", "over the budget"); len(lines) != 1 {
		t.Errorf("the back-off is logged %d times", len(lines))
	}
	if lines := w.sim.Logs.Containing("a hook failed"); len(lines) > 32 || w.Counter("hooks_backed_off") < 200 {
		t.Errorf("%d failures are logged, and %d back-offs counted", len(lines), w.Counter("hooks_backed_off"))
	}

	w.slow = false
	mended := strings.Replace(fixture.Pit("spinner", 6000), "while True: pass", "pass", 1)
	_, err := w.Console.Apply(w.Context(), simulator.ParseFile(mended))
	driver.Check(t, err)
	w.until("the back-off has ended", func() bool { return len(w.sim.Logs.Containing("no longer backed off", "type=spinner")) == 1 })
}

func TestHooksThatAddUpSlowOnlyTheirOwnArea(t *testing.T) {
	t.Parallel()
	w := startPit(t, 1, "sloth", 6000, nil)
	w.slow = true
	w.expectCalm(func() { w.sim.Advance(7 * time.Second) })
	pit := w.sim.Area("pit")
	if load := w.sim.Load(pit).GetLoad(); w.worked < 6800 || pit.Epoch != 1 || load < 0.9 {
		t.Errorf("the pit ran %d hooks in 7 s, is in epoch %d, and reports a load of %.2f", w.worked, pit.Epoch, load)
	}
	if lines := w.sim.Logs.Containing("an area is too slow", pit.Id); len(lines) != 1 {
		t.Errorf("the slow area is logged %d times", len(lines))
	}
}

// Each of these hooks holds the host up for so long that its other areas must prove that they are still its own.
func TestHooksThatAlmostHangLeaveOtherAreasHalfOfTheTime(t *testing.T) {
	t.Parallel()
	const length = 2 * time.Second
	w := startPit(t, 1, "snail", 100, func(w *pitWorld) {
		w.game.Type("snail").OnTick(func(*game.Context) {
			if w.slow {
				w.worked++
				_ = task.Sleep(w.Context(), length)
			}
		})
	})
	w.slow = true
	// The host looks at its clock only before every few hooks, until it knows that the area is slow.
	w.sim.Advance(10 * length)
	w.worked = 0
	perSecond, gap := w.meter.During(func() { w.sim.Advance(10 * length) })
	if perSecond < 8 || gap > length+200*time.Millisecond || w.worked < 4 {
		t.Errorf("the player got %.1f snapshots a second, with a gap of %v, and %d hooks ran", perSecond, gap, w.worked)
	}
	w.slow = false
	w.sim.Advance(2*length + time.Second)
	w.expectCalm(func() { w.sim.Advance(time.Second) })
}

func TestALongTakeoverStallsNoOtherAreaAndIsMadeOnce(t *testing.T) {
	t.Parallel()
	w := startPit(t, 2, "relic", 6000, nil)
	survivor, victim := w.sim.HostOf("meadow"), w.sim.HostOf("pit")
	if survivor == victim {
		t.Fatal("both areas are on one host")
	}
	w.slow = true
	epoch := w.sim.Area("pit").Epoch
	w.expectCalm(func() {
		victim.Kill()
		w.until("the pit runs again", func() bool { return w.sim.Load(w.sim.Area("pit")).GetRunning() })
	})
	if pit := w.sim.Area("pit"); pit.Host != survivor.ID || pit.Epoch != epoch+1 || w.worked != 6000 {
		t.Errorf("after %d reload hooks, the pit of epoch %d is {%v}", w.worked, epoch, pit)
	}
}

// The area is paused at almost every moment, so the player's messages, the recorder and the move all find it in the middle of a tick.
func TestASlowAreaServesItsPlayersAndIsRecordedAndMovedWhole(t *testing.T) {
	t.Parallel()
	w := startPit(t, 2, "sloth", 80, func(w *pitWorld) {
		count := game.NewTrait(w.game, "count", 0, game.Volatile)
		w.game.Player().With(count)
		game.OnRequest(w.game, "count", func(c *game.Context, _ struct{}) (int, error) {
			count.Set(c, count.Get(c)+1)
			return count.Get(c), nil
		})
	})
	bob := w.Join("Bob")
	_, err := w.Console.Transfer(w.Context(), bob.ID, "pit")
	driver.Check(t, err)
	bob.AwaitArea("pit")
	w.slow = true
	pieces := w.overhear(w.sim.Subjects.Tape("test"))
	calls := 0
	play := func() {
		bob.HeadFor(bob.Position().Add(motion.Vec{X: 50}))
		for range 5 {
			bus.Publish(w.sim.Operator.Bus, w.sim.Subjects.TapeLease(), &pb.TapeLease{Recorder: "test", Room: "busy"})
			var got int
			driver.Check(t, bob.Call(w.Context(), "count", nil, &got))
			calls++
			driver.Check(t, driver.Unless(got == calls, "request %d is answered with %d", calls, got))
		}
	}
	from := bob.Position()
	w.expectCalm(func() {
		play()
		_, err := w.Console.Move(w.Context(), "pit", w.sim.HostOf("meadow").ID)
		driver.Check(t, err)
		play()
	})
	if walked := bob.Position().Distance(from); walked < 2 {
		t.Errorf("Bob has walked %.1f m", walked)
	}

	w.slow = false
	verifier := replay.NewVerifier(entity.RulesOf(w.game))
	for _, data := range *pieces {
		driver.Check(t, verifier.Take(simulator.Decode[pb.TapePiece](data)))
	}
	if verifier.Ticks < 20 || verifier.Mismatch != nil {
		t.Errorf("the replay has %d ticks, and the mismatch %+v", verifier.Ticks, verifier.Mismatch)
	}
}
