package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func purses() setup { return setup{Game: fixture.PurseGame(false), File: fixture.PurseFile} }

// survivor is a player whose one connection must outlive a test's faults.
type survivor struct {
	*driver.Player
	world *world
	// offline counts the notices that the player's area is offline.
	offline int
}

func joinSurvivor(w *world, name string) *survivor {
	w.T.Helper()
	p := &survivor{world: w}
	options := onOneConnection(name)
	options.On.Offline = func(string, string) { p.offline++ }
	p.Player = w.JoinWith(options)
	return p
}

// until waits for a condition, during which the player must stay connected.
func (p *survivor) until(what string, holds func() bool) {
	p.T.Helper()
	p.world.until(what, func() bool {
		driver.Check(p.T, p.Err())
		return holds()
	})
}

func (p *survivor) walk(way motion.Input) { p.Steer(func(motion.State) motion.Input { return way }) }

func (p *survivor) walkNorth(metres float64) {
	p.T.Helper()
	goal := p.Position().Z + metres
	p.walk(fixture.North)
	p.until("the player has walked north", func() bool { return p.Position().Z >= goal })
}

func (p *survivor) awaitOffline() {
	p.T.Helper()
	p.until("the player is told that the area is offline", func() bool { return p.offline > 0 })
}

// placements describes the host and epoch of each area.
func placements(w *world) (all string) {
	for _, room := range w.sim.Maps() {
		for _, a := range room.Areas {
			all += fmt.Sprintf("%s on %q in epoch %d; ", a.Id, a.Host, a.Epoch)
		}
	}
	return all
}

func TestPlayersOutliveEveryHost(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada := joinSurvivor(w, "Ada")
	stopEarning := fixture.KeepEarning(w.Context(), t, ada.Client)
	ada.walkNorth(2)

	w.sim.HostOf("forest").Kill()
	ada.walkNorth(8)

	w.sim.HostOf("forest").Kill()
	ada.awaitOffline()
	w.until("with no host left, the area is on none", func() bool { return w.sim.Area("forest").Host == "" })

	w.launch(simulator.Host)
	ada.walkNorth(2)
	stopEarning()
	w.Audit(1)
}

func TestAnItemCarriedOverTheBorderExistsOnce(t *testing.T) {
	t.Parallel()
	w := start(t, purses())
	ada, ctx := joinSurvivor(w, "Ada"), w.Context()
	var purse game.ID
	driver.Check(t, ada.Call(ctx, "drop", 1, &purse))
	pickUp := func() error { return ada.CallEntity(ctx, uint64(purse), "pick_up", struct{}{}, nil) }
	driver.Check(t, pickUp())
	ada.walk(fixture.East)
	ada.until("Ada has crossed", func() bool { return ada.Self().AreaName == "town" })

	w.sim.HostOf("forest").Kill()
	ada.walk(fixture.West)
	ada.until("Ada has come back", func() bool { return ada.Self().AreaName == "forest" })
	if pickUp() == nil {
		t.Error("the purse was picked up twice")
	}
	driver.Check(t, fixture.Add(ctx, ada.Client, "coins", 0, 1))
	w.Audit(1)
}

func TestAReplacedHostChangesNothingWhenItWakes(t *testing.T) {
	t.Parallel()
	const sleep = 10 * time.Second
	w := start(t, purses())
	ada, bob := joinSurvivor(w, "Ada"), joinSurvivor(w, "Bob")
	stopEarning := fixture.KeepEarning(w.Context(), t, ada.Client)
	sleeper := w.sim.HostOf("forest")
	ada.walkNorth(1)

	sleeper.Pause(sleep)
	wakes := w.sim.Uptime() + sleep
	ada.awaitOffline()
	ada.walkNorth(8)
	if w.sim.Uptime() >= wakes {
		t.Fatal("the host woke before it was replaced")
	}
	w.sim.Advance(wakes - w.sim.Uptime() - time.Millisecond)
	before := placements(w)
	// The sleeper remembers Ada well south of here.
	floor := ada.Position().Z - 4
	w.until("the woken host lists no areas", func() bool {
		if seen, ok := bob.Entity(ada.EntityID); !ok || seen.Latest.Position.Z < floor || ada.Position().Z < floor {
			t.Fatalf("Ada is at %v and Bob sees her (%t) at %v, want both north of %v", ada.Position(), ok, seen.Latest.Position, floor)
		}
		beat := sleeper.Heartbeat()
		return ada.Position().Z > floor+10 && beat != nil && beat.AreaCount == 0
	})
	stopEarning()
	if after := placements(w); after != before {
		t.Errorf("the areas were %s and are now %s", before, after)
	}
	w.Audit(2)
}

// killMidMigration kills the router as a record appears, and reports whether it left any unfinished.
func killMidMigration(w *world) bool {
	router := w.sim.Processes(simulator.Router)[0]
	ctx, cancel := task.WithCancel(w.patiently())
	defer cancel()
	w.Store.Migrations.Watch(ctx, "", func(entry store.Entry) {
		if !entry.Deleted {
			router.Kill()
			cancel()
		}
	}, nil)
	if router.Running() {
		w.T.Fatal("no migration began")
	}
	left, err := w.Store.Migrations.List(w.Context(), "")
	driver.Check(w.T, err)
	return len(left) > 0
}

func TestKilledRouterLosesNobody(t *testing.T) {
	t.Parallel()
	w := start(t, setup{Game: arena.New(), File: fixture.TwoAreas})
	if w.sim.HostOf("forest") == w.sim.HostOf("town") {
		t.Fatal("the areas are not on two hosts")
	}
	var players []*survivor
	for i := range testload.Crowd(24) {
		p := joinSurvivor(w, guestName(i))
		p.Steer(fixture.Shuttle(5 + float64(i)/12))
		players = append(players, p)
	}
	allCross := func() {
		var wanted []uint64
		for _, p := range players {
			wanted = append(wanted, p.Stats().Handoffs+1)
		}
		for i, p := range players {
			p.until("every player has crossed", func() bool { return p.Stats().Handoffs >= wanted[i] })
		}
	}
	allCross()

	interrupted := 0
	w.Await(func() error {
		if killMidMigration(w) {
			interrupted++
		}
		w.launch(simulator.Router)
		// Otherwise the next kill would be set off by this one's records.
		w.AuditAtRest(len(players) + scoreboard)
		return driver.Unless(interrupted == 3, "%d kills have interrupted a migration, want 3", interrupted)
	})
	allCross()

	driver.Check(t, driver.Together(w.Context(), len(players), func(i int) error {
		players[i].Close()
		return nil
	}))
	w.AuditAtRest(len(players) + scoreboard)
}
