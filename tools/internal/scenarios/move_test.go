package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// Ada runs rounds across a border and makes requests, while Bea runs nearby and causes events of every kind.
// The log gives the figures of docs/performance.md.
func TestAMoveIsNotNoticed(t *testing.T) {
	t.Parallel()
	for name, link := range map[string]simulator.Conditions{
		"near":  {Delay: time.Millisecond},
		"far":   {Delay: 75 * time.Millisecond},
		"lossy": {Delay: 75 * time.Millisecond, Jitter: 5 * time.Millisecond, Loss: 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startMoving(t, nil)
			bea, still := w.Join("Bea"), w.Join("Still")
			bea.MustCall("jump", motion.Vec{X: -30})
			bea.MustCall("edit", fixture.GuildEdit{Key: "red", Coins: 1})
			ada := w.joinMover(link)
			ada.MustCall("watch", []string{"red"})
			w.until("Ada sees the guild", func() bool { _, seen := ada.Watched("guild", "red"); return seen })
			ada.AwaitSight(still)
			ada.WalkTo(motion.Vec{X: -6})
			ada.told = nil
			stopWatching := watchForJumps(ada, bea)
			runCircles(ada.Player)
			runCircles(bea)
			var earned []*client.Pending
			said := 0
			busy := true
			asking := w.inBackground(func() error {
				for busy {
					earned = append(earned, ada.Send(driver.RawCall("", "earn", 1)))
					said++
					bea.Send(driver.RawCall("", "edit", fmt.Sprintf(`{"key": "red", "coins": 1, "say": "%d"}`, said)))
					if err := task.Sleep(w.Context(), 110*time.Millisecond); err != nil {
						return err
					}
				}
				return nil
			})

			ada.longestGap = 0
			w.wait(10 * time.Second)
			gapBefore, before := ada.longestGap, ada.Stats()
			var gaps []time.Duration
			for range 8 {
				ada.longestGap = 0
				ada.move()
				w.wait(500 * time.Millisecond)
				gaps = append(gaps, ada.longestGap)
			}
			after := ada.Stats()
			t.Logf("the longest gap between snapshots was %v without a move, and %v around each", gapBefore, gaps)
			if link.Loss == 0 && slices.Max(gaps) > 150*time.Millisecond {
				t.Errorf("the gaps between snapshots were %v", gaps)
			}
			if after.Corrections != before.Corrections || after.Handoffs == before.Handoffs {
				t.Errorf("the moves came with %d corrections and %d handoffs", after.Corrections-before.Corrections, after.Handoffs-before.Handoffs)
			}
			stopWatching()
			busy = false
			driver.Check(t, asking())
			ada.Stand()
			bea.Stand()
			for i, request := range earned {
				wantAnswer(w.world, request, i+1)
			}
			w.wait(3 * time.Second)

			ada.wantUnharmed()
			beats := int(w.lastInput["Bea"] / 6)
			for _, name := range []string{"nearby", "room", "everyone"} {
				wantEach(t, name, ada.events[name], beats)
			}
			wantEach(t, "self", ada.events["self"], int(w.lastInput["Ada"]/6))
			wantEach(t, "said", strings.Fields(strings.ReplaceAll(strings.Join(ada.events["said"], " "), `"`, "")), said)
			if got := len(ada.events["ding"]); got != beats {
				t.Errorf("%d of %d equal events were heard", got, beats)
			}
			wantRisingTraits(t, ada)
			seen, _ := ada.Entity(bea.EntityID)
			own, _ := bea.Entity(bea.EntityID)
			if got, want := fmt.Sprintf("%s %s", seen.Traits, seen.Records), fmt.Sprintf("%s %s", own.Traits, own.Records); got != want {
				t.Errorf("Ada sees %s, and Bea herself %s", got, want)
			}
		})
	}
}

// watchForJumps requires, until stop, that a runner is never drawn moving faster than they run.
func watchForJumps(m *mover, runner *driver.Player) (stop func()) {
	var last motion.Vec
	var lastAt time.Time
	m.onSnapshot = func() {
		seen, _ := m.Entity(runner.EntityID)
		now := m.world.sim.Now()
		if moved := seen.Motion.Position.Distance(last); !lastAt.IsZero() && moved > 1.2*motion.WalkSpeed*now.Sub(lastAt).Seconds()+0.1 {
			m.T.Errorf("the runner was drawn %.2f m further after %v", moved, now.Sub(lastAt))
		}
		last, lastAt = seen.Motion.Position, now
	}
	return func() { m.onSnapshot = nil }
}

// wantRisingTraits requires that no count was reported twice, or went back.
func wantRisingTraits(t *testing.T, m *mover) {
	t.Helper()
	for _, key := range slices.Sorted(maps.Keys(m.traits)) {
		last := -1
		for _, text := range m.traits[key] {
			value, _ := strconv.Atoi(text)
			if value <= last {
				t.Errorf("the trait %s went from %d to %d", key, last, value)
			}
			last = value
		}
	}
}

func TestAMoveKeepsWhatIsTooFarToEnterButNearEnoughToStay(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	ada, stays, outside := w.joinMover(simulator.Conditions{}), w.Join("Stays"), w.Join("Outside")
	// The view reaches 100 m, and an entity leaves it at 105 m.
	stays.MustCall("jump", motion.Vec{X: -95})
	outside.MustCall("jump", motion.Vec{X: -120})
	ada.AwaitSight(stays)
	stays.WalkTo(motion.Vec{X: -104})
	outside.WalkTo(motion.Vec{X: -105})
	ada.told = nil
	ada.move()
	w.wait(3 * time.Second)
	ada.wantUnharmed()
	if _, seen := ada.Entity(stays.EntityID); !seen {
		t.Fatal("the entity at the edge is out of view")
	}
}

func TestAClientOfTheFirstVersionIsNotMoved(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	w.ConnectBare(w.logIn("Ada").Token, 0).Enter()
	w.wait(time.Second)
	for i, here := range w.gateways {
		if (&mover{here: here, there: w.gateways[1-i]}).tryMove() {
			t.Fatal("a move has begun")
		}
	}
}

func TestAJourneyAtAnyMomentOfAMove(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	ada := w.joinMover(simulator.Conditions{Delay: 20 * time.Millisecond})
	for step := range 12 {
		moves := ada.Stats().Moves
		ada.beginMove()
		w.wait(time.Duration(step) * 60 * time.Millisecond)
		var err error
		if step%2 == 0 {
			_, err = ada.EnterRoom(w.Context(), newHall)
		} else {
			_, err = ada.LeaveRoom(w.Context())
		}
		driver.Check(t, err)
		w.wait(2 * time.Second)
		fixture.Earn(ada.Player, 1, step+1)
		if ada.Stats().Moves > moves {
			ada.here, ada.there = ada.there, ada.here
		}
	}
	scenes := slices.DeleteFunc(ada.told, func(told string) bool {
		return strings.Contains(told, "enter") || strings.Contains(told, "leave") || strings.Contains(told, "area_map")
	})
	if moves := ada.Stats().Moves; len(scenes) != 12 || len(w.hooks) > 0 || moves == 0 || moves == 12 {
		t.Fatalf("%d of 12 moves were finished, with the hooks %v and the news %v", moves, w.hooks, scenes)
	}
	ada.WantPlaying(motion.Vec{X: -2, Z: 2})
}

func TestALoginEndsAtAnyMomentOfAMove(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*movingWorld, *mover){
		"logout": func(_ *movingWorld, ada *mover) { ada.Close() },
		"kick": func(w *movingWorld, ada *mover) {
			_, err := w.Console.Kick(w.Context(), "Ada")
			driver.Check(w.T, err)
			driver.WantRefusal(w.T, ada.AwaitEnd(), refusal.Kicked)
		},
		"ban": func(w *movingWorld, ada *mover) {
			w.ban("Ada", 0)
			driver.WantRefusal(w.T, ada.AwaitEnd(), refusal.Banned)
			_, err := w.Console.Unban(w.Context(), "Ada")
			driver.Check(w.T, err)
		},
		"second login": func(w *movingWorld, ada *mover) {
			second := w.Join("Ada")
			ada.WantReplaced()
			second.WantPlaying(motion.Vec{X: -2, Z: float64(len(w.hooks) % 2)})
			second.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startMoving(t, nil)
			var moves uint64
			for step := range 12 {
				ada := w.joinMover(simulator.Conditions{Delay: 20 * time.Millisecond})
				ada.beginMove()
				w.wait(time.Duration(step) * 60 * time.Millisecond)
				end(w, ada)
				moves += ada.Stats().Moves
				// A player who was only lost would stay for the grace, which is 30 s.
				if !w.sim.Until(time.Second, func() bool { return len(w.hooks) > step }) {
					t.Fatalf("Ada did not leave at step %d", step)
				}
			}
			if want := slices.Repeat([]string{"Ada leave"}, 12); !slices.Equal(w.hooks, want) || moves == 0 || moves == 12 {
				t.Fatalf("%d of 12 moves were finished, and the hooks were %v", moves, w.hooks)
			}
			w.until("the gateways have no connections", func() bool { return clientsOf(w.gateways[0])+clientsOf(w.gateways[1]) == 0 })
		})
	}
}

func TestALogoutAtAnyMomentOfAMoveKeepsAllThatWasAnswered(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	total := 0
	for step := range 12 {
		ada := w.joinMover(simulator.Conditions{Delay: 20 * time.Millisecond})
		ada.beginMove()
		var requests []*client.Pending
		for range 2 * (step + 1) {
			requests = append(requests, ada.Send(driver.RawCall("", "earn", 1)))
			w.wait(30 * time.Millisecond)
		}
		ada.Close()
		// Each has its answer by now, or an error that leaves its effect open.
		answered := 0
		for _, request := range requests {
			if _, err := request.Wait(w.Context()); err == nil {
				answered++
			}
		}
		w.until("Ada has left", func() bool { return len(w.hooks) > 2*step })
		again := w.Join("Ada")
		before := total
		driver.Check(t, again.Call(w.Context(), "earn", 0, &total))
		if earned := total - before; earned < answered || earned > len(requests) {
			t.Fatalf("step %d: %d of %d requests were answered, and %d took effect", step, answered, len(requests), earned)
		}
		again.LogOut()
	}
}

func TestAGatewayThatStopsMovesItsPlayers(t *testing.T) {
	t.Parallel()
	w := startMoving(t, nil)
	ada := w.joinMover(simulator.Conditions{Delay: 20 * time.Millisecond})
	w.allowPlans()
	runCircles(ada.Player)
	w.wait(3 * time.Second)
	// A move that has just failed does not keep her from this one.
	allowTokens := w.sim.Network.Intercept(w.sim.Subjects.Token("*"), func(*simulator.Delivery) bool { return false })
	ada.beginMove()
	w.wait(3 * time.Second)
	allowTokens()
	ada.longestGap = 0
	w.stop(ada.here)
	fixture.Earn(ada.Player, 1, 1)
	ada.wantUnharmed()
	if moves := ada.Stats().Moves; moves != 1 || ada.longestGap > 150*time.Millisecond {
		t.Fatalf("Ada has moved %d times, with a gap of %v", moves, ada.longestGap)
	}
	// The last gateway has nowhere to send her.
	w.stop(ada.there)
	if len(ada.told) != 1 || !strings.Contains(ada.told[0], "the gateway is stopping") {
		t.Fatalf("Ada was told %v", ada.told)
	}
}

// The others run wide rounds, so whoever leaves Ada's view stays out of it for seconds.
func TestAMoveBringsNobodyBackAmongManyWhoComeAndGo(t *testing.T) {
	t.Parallel()
	w := startMovingIn(t, strings.Replace(fixture.Valley(fixture.Seats{World: 40, Forest: 40, Hills: 40, Town: 40}), "kind: normal", "kind: normal\n    view_distance: 12", 1), nil)
	for i, runner := range crowd(w.world, 30) {
		runner.Steer(func(self motion.State) motion.Input {
			return motion.Input{Forward: 1, Yaw: self.Yaw + 0.006 + float64(i)/6000}
		})
	}
	ada := w.joinMover(simulator.Conditions{Delay: 40 * time.Millisecond, Loss: 0.03})
	leftAt := map[uint64]time.Time{}
	ada.onLeave = func(id uint64) { leftAt[id] = w.sim.Now() }
	ada.onEnter = func(id uint64) {
		if away := w.sim.Now().Sub(leftAt[id]); away < time.Second {
			t.Errorf("entity %d came back after %v", id, away)
		}
	}
	for range 8 {
		ada.move()
	}
	if len(leftAt) < 10 {
		t.Errorf("only %d entities have left the view", len(leftAt))
	}
}
