package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/sim/watchdog"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// wilds has three areas. Players start in the wood, among wolves and bears, and the moor has wolves too.
const wilds = `
name: wilds
scenes:
  land:
    spawn_points: [[-50, 0, 0]]
    areas:
      wood: {min: [-300, -100, -300], max: [0, 400, 300]}
      moor: {min: [0, -100, -300], max: [300, 400, 300]}
      coast: {min: [300, -100, -300], max: [600, 400, 300]}
    spawns:
      wolves: {type: wolf, at: [-100, 0, 0], count: 3, radius: 10}
      bears: {type: bear, at: [-100, 0, 50], count: 3, radius: 10}
      strays: {type: wolf, at: [150, 0, 0], count: 3, radius: 10}
`

// hangWorld is a world whose hooks can hang, and which notes the hosts that end for it.
type hangWorld struct {
	*world
	// game is a PurseGame, with these types added.
	game       *game.Game
	wolf, bear *game.Type
	// broken makes hangIfBroken hang.
	broken bool
	// supervised has an ended host replaced after a second.
	supervised bool
	hosts      []*simulator.Process
	ended      []*host.HungError
}

func newHangWorld() *hangWorld {
	g := fixture.PurseGame(false)
	return &hangWorld{game: g, wolf: g.Type("wolf"), bear: g.Type("bear"), supervised: true}
}

// hangIfBroken is for hooks. Time goes on meanwhile, for all but the loop that called it.
func (w *hangWorld) hangIfBroken() {
	if w.broken {
		task.AwaitEnd(w.Context())
	}
}

func (w *hangWorld) start(t *testing.T, hosts int) {
	t.Helper()
	w.world = start(t, setup{Game: w.game, File: wilds, Copies: map[simulator.Service]int{simulator.Host: hosts}})
	w.hosts = w.sim.Processes(simulator.Host)
	w.sim.Operator.Every(100*time.Millisecond, func(context.Context) { w.noteEndedHosts() })
}

func (w *hangWorld) noteEndedHosts() {
	w.hosts = slices.DeleteFunc(w.hosts, func(p *simulator.Process) bool {
		hung, isHung := errors.AsType[*host.HungError](p.Err)
		if !isHung || p.Running() {
			return false
		}
		w.ended = append(w.ended, hung)
		if w.supervised {
			w.sim.After(time.Second, func() { w.addHost() })
		}
		return true
	})
}

func (w *hangWorld) addHost() *simulator.Process {
	p := w.sim.Start(simulator.Host)
	w.hosts = append(w.hosts, p)
	return p
}

// deploy replaces every host with one of another build.
func (w *hangWorld) deploy(build string) {
	w.T.Helper()
	old := w.sim.Processes(simulator.Host)
	w.sim.Configs.Host.Build = build
	next := w.addHost()
	w.until("the new host is ready", func() bool { return next.Heartbeat() != nil })
	for _, p := range old {
		w.stop(p)
	}
}

// settle requires that exactly so many hosts end, and that every area is then online and stays so.
func (w *hangWorld) settle(ended int) {
	w.T.Helper()
	w.until(fmt.Sprintf("%d hosts have ended, and every area runs", ended), func() bool {
		return len(w.ended) >= ended && w.sim.AreasAtRest() == nil
	})
	before := placements(w.world)
	w.sim.Advance(2 * watchdog.HangAfter)
	driver.Check(w.T, w.sim.AreasAtRest())
	if after := placements(w.world); len(w.ended) != ended || after != before {
		w.T.Fatalf("%d hosts have ended, want %d: %v; the areas were %s and are now %s", len(w.ended), ended, w.ended, before, after)
	}
}

func (w *hangWorld) onlyQuarantine() *schemas.Quarantine {
	w.T.Helper()
	list, err := w.Console.Quarantines(w.Context())
	if err != nil || len(list) != 1 {
		w.T.Fatalf("the console lists %v (%v), want one quarantine", list, err)
	}
	return list[0]
}

func (w *hangWorld) wantInStatus(quarantines uint32) {
	w.T.Helper()
	w.Await(func() error {
		status, err := w.Console.Status(w.Context())
		return driver.Unless(err == nil && status.Quarantines == quarantines, "the status is %v (%v), want %d quarantines", status, err, quarantines)
	})
}

// mend fixes the hook, and clears its quarantine.
func (w *hangWorld) mend() {
	w.T.Helper()
	w.broken = false
	_, err := w.Console.ClearQuarantine(w.Context(), w.onlyQuarantine().Id)
	driver.Check(w.T, err)
}

func inWood(c *game.Context) bool { return c.Position().X < 0 }

// huntInWood makes one function the hook of wolves and bears. It hangs for each of them in the wood.
func (w *hangWorld) huntInWood() {
	hunt := func(c *game.Context) {
		if inWood(c) {
			w.hangIfBroken()
		}
	}
	w.wolf.OnThink(time.Second, hunt)
	w.bear.OnTick(hunt)
}

func TestAHookThatHangsForEverCostsTwoFailovers(t *testing.T) {
	t.Parallel()
	for name, hosts := range map[string]int{"three hosts": 3, "one supervised host": 1} {
		t.Run(name, func(t *testing.T) {
			w := newHangWorld()
			w.supervised = hosts == 1
			w.huntInWood()
			wolfTicks := 0
			w.wolf.OnTick(func(*game.Context) { wolfTicks++ })
			w.start(t, hosts)
			events := w.overhear(w.sim.Subjects.Event("quarantine"))
			ada := joinSurvivor(w.world, "Ada")
			stopEarning := fixture.KeepEarning(w.Context(), t, ada.Client)

			w.broken = true
			w.settle(2)
			ticksBefore := wolfTicks
			ada.walkNorth(2)
			stopEarning()
			if wolfTicks == ticksBefore {
				t.Error("another hook of a quarantined type has stopped too")
			}
			if first := w.ended[0].Quarantine; first.WholeType {
				t.Errorf("the first hang barred more than its entity: %v", first)
			}
			q := w.onlyQuarantine()
			if !q.WholeType || !q.InForce || len(q.Hooks) != 2 || len(q.Hangs) != 2 || !strings.Contains(q.Function, "huntInWood") {
				t.Fatalf("the quarantine is %v", q)
			}
			if hang := q.Hangs[0]; hang.Entity == 0 || hang.Area != w.sim.Area("wood").Id || !strings.Contains(hang.Stack, "hangIfBroken") {
				t.Errorf("the first hang is %v", hang)
			}
			w.wantInStatus(1)

			w.mend()
			w.wantInStatus(0)
			var kinds []string
			for _, data := range *events {
				kinds = append(kinds, simulator.Decode[schemas.QuarantineEvent](data).Kind)
			}
			if !slices.Equal(kinds, []string{"hang", "hang", "clear"}) {
				t.Errorf("the events are %v", kinds)
			}
			w.AwaitRest()
		})
	}
}

func TestAQuarantinedHookIsCountedAndNotLoggedAgain(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.huntInWood()
	w.start(t, 1)
	w.broken = true
	w.settle(2)
	logged := func() int { return len(w.sim.Logs.Containing("a hook failed", "it is quarantined")) }
	lines, failures := logged(), w.Counter("hooks_failed")
	w.sim.Advance(5 * time.Second)
	if lines == 0 || logged() != lines || w.Counter("hooks_failed") <= failures {
		t.Errorf("the lines went from %d to %d, and the failures from %d to %d", lines, logged(), failures, w.Counter("hooks_failed"))
	}
}

// Were the two areas given to two hosts, both would hang before either could tell the other.
func TestAHookThatHangsInTwoAreasOfOneHostCostsTwoFailovers(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.supervised = false
	w.wolf.OnTick(func(*game.Context) { w.hangIfBroken() })
	w.start(t, 3)
	_, err := w.Console.Move(w.Context(), "moor", w.sim.HostOf("wood").ID)
	driver.Check(t, err)
	w.settle(0)
	w.broken = true
	w.settle(2)
}

func TestTwoHostsThatHangAtOnceQuarantineTheType(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.supervised = false
	w.wolf.OnTick(func(*game.Context) { w.hangIfBroken() })
	w.start(t, 3)
	if w.sim.HostOf("wood") == w.sim.HostOf("moor") {
		t.Fatal("the wolves are all on one host")
	}
	w.broken = true
	w.settle(2)
	if q := w.onlyQuarantine(); !q.WholeType || q.Hangs[1].AtUnixMs-q.Hangs[0].AtUnixMs > 500 {
		t.Errorf("the quarantine is %v", q)
	}
}

// deafBucket is a bucket whose watches hear of no change.
type deafBucket struct{ store.Bucket }

func (b deafBucket) Watch(ctx context.Context, filter string, apply func(store.Entry), synced func()) {
	loaded := false
	b.Bucket.Watch(ctx, filter, func(entry store.Entry) {
		if !loaded {
			apply(entry)
		}
	}, func() {
		loaded = true
		if synced != nil {
			synced()
		}
	})
}

func TestTheNextHostKnowsOfAHangDespiteStaleReads(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.supervised = false
	w.huntInWood()
	w.start(t, 1)
	for range 2 {
		p := w.addHost()
		p.Store.Rooms = deafBucket{p.Store.Rooms}
		w.until("the host is ready", func() bool { return p.Heartbeat() != nil })
	}
	w.sim.Storage.StaleReads = 0.7
	w.broken = true
	w.settle(2)
}

func TestAHungHostKeepsItsAreasUntilItHasStoredTheHang(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.supervised = false
	w.huntInWood()
	w.start(t, 3)
	first := w.sim.HostOf("wood")
	electing := true
	w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if electing && r.Stream == simulator.Rooms {
			r.Err = store.ErrUnknown
			return
		}
		serve()
	})
	w.broken = true
	w.sim.Advance(20 * time.Second)
	if !first.Running() || w.sim.HostOf("wood") != first {
		t.Fatal("the wood has left a host that could not yet say why")
	}
	electing = false
	w.settle(2)
}

func TestAHangIsStoredOnceNATSIsBack(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.huntInWood()
	w.start(t, 1)
	w.broken = true
	w.sim.Advance(time.Second)
	w.hosts[0].CutOff(15 * time.Second)
	w.sim.Advance(15 * time.Second)
	if len(w.sim.Logs.Containing("a hook hangs", "hangIfBroken")) != 1 || len(w.sim.Logs.Containing("cannot be stored yet")) != 1 {
		t.Error("the log does not name the hook, or does not say why its host waits")
	}
	w.settle(2)
}

func TestAPausedHostBlamesNoHook(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	pauses := 0
	w.bear.OnTick(func(*game.Context) {
		// As under a debugger, the process stands still again and again in one hook.
		for ; pauses > 0; pauses-- {
			w.hosts[0].Pause(time.Second)
			_ = task.Sleep(w.hosts[0].Context(), 0)
			_ = task.Sleep(w.hosts[0].Context(), time.Millisecond)
		}
	})
	w.start(t, 1)
	pauses = 20
	w.until("the pauses are over", func() bool { return pauses == 0 })
	w.settle(0)
}

func TestARequestThatHangsIsRefusedAndHarmsNoOtherPlayer(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	game.OnRequest(w.game, "ponder", func(_ *game.Context, deeply bool) (bool, error) {
		if deeply {
			w.hangIfBroken()
		}
		return true, nil
	})
	w.start(t, 2)
	ada, bob := joinSurvivor(w.world, "Ada"), joinSurvivor(w.world, "Bob")
	w.broken = true
	driver.WantRefusal(t, ada.Call(w.Context(), "ponder", true, nil), refusal.Quarantined)
	driver.Check(t, fixture.Add(w.Context(), ada.Client, "coins", 1, 1))
	bob.MustCall("ponder", false)
	w.settle(1)
	w.mend()
	w.Await(func() error { return ada.Call(w.Context(), "ponder", true, nil) })
}

func TestAClientCannotEndMoreHostsByOtherRequestNames(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.game.OnAnyRequest(func(*game.Context, game.Request) error {
		w.hangIfBroken()
		return nil
	})
	w.start(t, 2)
	ada := joinSurvivor(w.world, "Ada")
	w.broken = true
	for _, name := range []string{"a", "b", "c"} {
		driver.WantRefusal(t, ada.Call(w.Context(), name, nil, nil), refusal.Quarantined)
	}
	w.settle(1)
}

func TestAPlayerWhoseStepHangsStandsStillAndStaysConnected(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.game.Player().Step(func(state motion.State, in motion.Input, rate int, g *motion.Geometry) motion.State {
		w.hangIfBroken()
		return motion.Step(state, in, rate, g)
	})
	w.start(t, 2)
	ada := joinSurvivor(w.world, "Ada")
	ada.walkNorth(1)
	w.broken = true
	w.settle(1)
	driver.Check(t, fixture.Add(w.Context(), ada.Client, "coins", 1, 1))
	w.mend()
	ada.walkNorth(1)
}

// TestWhatAQuarantineHoldsBackHappensOnceAfterIt has each kind of hook that owes something hang.
func TestWhatAQuarantineHoldsBackHappensOnceAfterIt(t *testing.T) {
	t.Parallel()
	// Each case declares a hook, and returns what a player's request does to set it off.
	cases := map[string]func(w *hangWorld, hook func(*game.Context)) (setOff func(*game.Context)){
		"timer": func(w *hangWorld, hook func(*game.Context)) func(*game.Context) {
			w.game.Player().OnTimer("alarm", hook)
			return func(c *game.Context) { c.After("alarm", time.Second) }
		},
		"durable message": func(w *hangWorld, hook func(*game.Context)) func(*game.Context) {
			gift := game.NewMessage[int](w.game, "gift").On(w.game.Player(), func(c *game.Context, _ game.Sender, _ int) error {
				hook(c)
				return nil
			})
			gift.OnReturn(w.game.Player(), func(*game.Context, game.Sender, int) {})
			return func(c *game.Context) { gift.SendDurable(c, c.ID(), 1) }
		},
		"stranded message, on the stand-in": func(w *hangWorld, hook func(*game.Context)) func(*game.Context) {
			lost := game.NewMessage[int](w.game, "lost").OnStranded(func(c *game.Context, _ int) { hook(c) })
			return func(c *game.Context) { lost.SendDurable(c, c.ID(), 1) }
		},
	}
	for name, declare := range cases {
		t.Run(name, func(t *testing.T) {
			w := newHangWorld()
			runs := 0
			setOff := declare(w, func(*game.Context) {
				w.hangIfBroken()
				runs++
			})
			game.OnRequest(w.game, "set_off", func(c *game.Context, _ bool) (bool, error) {
				setOff(c)
				return true, nil
			})
			w.start(t, 2)
			ada := joinSurvivor(w.world, "Ada")
			w.broken = true
			ada.MustCall("set_off", true)
			w.settle(1)
			w.mend()
			w.until("the hook has run", func() bool { return runs > 0 })
			w.sim.Advance(6 * time.Second)
			if runs != 1 {
				t.Errorf("the hook has run %d times", runs)
			}
		})
	}
}

func TestAnEntityWhoseSpawnHookIsQuarantinedWaitsForIt(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	spawns, ticks := 0, 0
	cub := w.game.Type("cub").OnTick(func(*game.Context) { ticks++ }).OnSpawn(func(*game.Context) {
		w.hangIfBroken()
		spawns++
	})
	game.OnRequest(w.game, "breed", func(c *game.Context, _ bool) (game.ID, error) { return c.Spawn(cub, c.Position()), nil })
	w.start(t, 2)
	ada := joinSurvivor(w.world, "Ada")
	w.broken = true
	// Each try of the request makes another entity. The client may give up before the third.
	_ = ada.Call(w.Context(), "breed", true, nil)
	w.settle(2)
	if ticks != 0 {
		t.Error("the cub has run a hook before its spawn hook")
	}
	w.mend()
	w.until("the cub lives", func() bool { return ticks > 0 })
	if spawns != 1 {
		t.Errorf("the spawn hook has run %d times", spawns)
	}
}

func TestAnUpgradeThatHangsWaitsForTheNextBuild(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	born := 0
	w.bear.OnSpawn(func(*game.Context) { born++ })
	w.start(t, 1)
	w.until("the bears are there", func() bool { return born == 3 })
	upgraded := map[game.ID]int{}
	w.bear.Version(1, func(c *game.Context, _ uint32) {
		w.hangIfBroken()
		upgraded[c.ID()]++
	})
	w.broken = true
	w.deploy("bad")
	w.settle(2)
	if q := w.onlyQuarantine(); q.Build != "bad" || q.Hangs[0].Hook.Hook != "upgrade" || len(upgraded) != 0 {
		t.Fatalf("%d bears are upgraded, and the quarantine is %v", len(upgraded), q)
	}

	w.broken = false
	w.deploy("good")
	w.until("the three bears are upgraded", func() bool { return len(upgraded) == 3 })
	w.wantInStatus(0)
	if w.onlyQuarantine().InForce {
		t.Error("the quarantine is in force, though no host runs its build")
	}
}

func TestAQuarantineBindsOnlyTheHostsOfItsBuild(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	thoughts := map[bool]int{}
	w.wolf.OnTick(func(c *game.Context) {
		w.hangIfBroken()
		thoughts[inWood(c)]++
	})
	w.start(t, 1)
	w.broken = true
	w.settle(2)
	w.broken = false

	w.sim.Configs.Host.Build = "next"
	next := w.addHost()
	w.until("the new host is ready", func() bool { return next.Heartbeat() != nil })
	clear(thoughts)
	w.Await(func() error {
		_, err := w.Console.Move(w.Context(), "moor", next.ID)
		return err
	})
	w.sim.Advance(time.Second)
	if thoughts[true] != 0 || thoughts[false] == 0 {
		t.Errorf("the hook has run %d times under the old build, and %d under the new", thoughts[true], thoughts[false])
	}
	w.wantInStatus(1)
}

// riddle is a trait's type whose reading can hang.
type riddle struct{ Text string }

// onRiddle is called whenever a riddle that says "hang" is read.
var onRiddle func()

func (r *riddle) UnmarshalJSON(data []byte) error {
	if strings.Contains(string(data), "hang") {
		onRiddle()
	}
	return nil
}

func TestAWorldFileOnWhichTheGameHangsIsRefused(t *testing.T) {
	t.Parallel()
	w := newHangWorld()
	w.bear.With(game.NewTrait(w.game, "riddle", riddle{}))
	onRiddle = w.hangIfBroken
	w.start(t, 2)
	w.broken = true
	file := simulator.ParseFile(strings.Replace(wilds, "type: bear,", "type: bear, traits: {riddle: {Text: hang}},", 1))
	for range 3 {
		if _, err := w.Console.Apply(w.Context(), file); err == nil || !strings.Contains(err.Error(), "trait riddle") {
			t.Fatalf("applying the file gave %v", err)
		}
		w.settle(1)
	}
	if hang := w.onlyQuarantine().Hangs[0]; hang.Hook.Name != "riddle" || !strings.Contains(hang.Stack, "UnmarshalJSON") {
		t.Errorf("the hang is %v", hang)
	}
}
