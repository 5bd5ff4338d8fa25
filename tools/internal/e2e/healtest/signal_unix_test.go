//go:build unix

package healtest

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestAReplacedHostChangesNothingWhenItWakes(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 2)
	ada, bob := w.join(client.Options{}), w.join(client.Options{})
	stop := ada.keepEarning()
	host, _ := w.hosts(ada.Self().Area)
	ada.walkNorth(1)
	check(t, host.Pause())
	ada.awaitOffline()
	ada.walkNorth(8)
	before, id := w.placements(), ada.Self().Entity
	// The sleeper remembers Ada well south of here.
	floor := ada.at().Z - 4
	check(t, host.Resume())
	await(t, func() error {
		if seen, ok := bob.Entity(id); !ok || seen.Latest.Position.Z < floor || ada.at().Z < floor {
			t.Fatalf("Ada is at %v and Bob sees her (%t) at %v, want both north of %v", ada.at(), ok, seen.Latest.Position, floor)
		}
		return unless(ada.at().Z > floor+10 && len(w.beat(host).Areas) == 0, "the woken host still lists areas")
	})
	stop()
	if after := w.placements(); !maps.Equal(before, after) {
		t.Errorf("the areas were at %v and are now at %v", before, after)
	}
	w.audit(2)
}

func TestASuspendedHostSkipsTicksAndCarriesOn(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 1)
	ada := w.join(client.Options{})
	stop, host := ada.keepEarning(), w.Members(cluster.Host)[0]
	ada.walkNorth(1)
	before := w.beat(host).Counters["ticks_skipped"]
	check(t, host.Pause())
	time.Sleep(2 * time.Second)
	check(t, host.Resume())
	await(t, func() error {
		skipped := w.beat(host).Counters["ticks_skipped"] - before
		return unless(skipped >= 110, "%d ticks are reported as skipped, of 120 missed", skipped)
	})
	ada.walkNorth(5)
	stop()
	w.audit(1)
}

func TestTheLastHostSavesEverythingAsItStops(t *testing.T) {
	t.Parallel()
	rooms := testload.Crowd(100)
	w := startWorld(t, 1)
	check(t, w.Members(cluster.Host)[0].Terminate(patiently(t)))
	host := w.start(cluster.Host)
	// While the forest is offline, a login goes to the town.
	await(t, func() error {
		return unless(len(w.beat(host).Areas) == len(w.placements()), "an area is still offline")
	})
	cable := new(worldtest.Cable)
	ada, stalled := w.join(client.Options{}), w.join(client.Options{Dial: cable.Dial})
	stop, forest := ada.keepEarning(), ada.Self().Area
	for range rooms {
		_, err := w.console.CreateRoom(patiently(t), &schemas.CreateRoom{Scene: "hall"})
		check(t, err)
	}
	check(t, stalled.add("coins", 7, 7))
	cable.Deafen()
	// With its router frozen, Ada's migration is still under way when the host stops.
	router := w.Members(cluster.Router)[0]
	calls, err := w.console.Conn.SubscribeSync(bus.Subjects(w.console.World).Migrate())
	check(t, err)
	check(t, ada.SetInput(east))
	_, err = calls.NextMsg(patience)
	check(t, err)
	check(t, router.Pause())
	check(t, host.Terminate(patiently(t)))
	check(t, router.Resume())
	cable.Mend()
	w.start(cluster.Host)
	stop()
	await(t, func() error {
		return unless(ada.Self().Area != forest, "Ada has not crossed: %+v", ada.Self())
	})
	await(t, func() error {
		found, err := audit.Run(patiently(t), &w.store.Store)
		if err != nil {
			return err
		}
		check(t, found.Err())
		return unless(found.Pending+found.Unchecked == 0, "the audit gives %+v", found)
	})
	check(t, w.join(client.Options{GuestKey: stalled.GuestKey()}).add("coins", 0, 7))
	if listed, err := w.console.Rooms(patiently(t)); err != nil || len(listed) != rooms+1 {
		t.Errorf("%d rooms are listed, want %d (error: %v)", len(listed), rooms+1, err)
	}
}

func TestAWholeWorldStopsAtOnceAndComesBack(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 2)
	restart := func() {
		running := slices.DeleteFunc(w.Members(cluster.Services...), func(m *cluster.Member) bool { return !m.Running() })
		var stopping sync.WaitGroup
		for _, m := range running {
			stopping.Go(func() {
				if err := m.Terminate(patiently(t)); err != nil {
					t.Error(err)
				}
			})
		}
		stopping.Wait()
		for _, m := range running {
			w.start(m.Service, "AREAMESH_LOGIN_LISTEN="+strings.TrimPrefix(w.LoginURL, "http://"))
		}
	}
	restart()

	cable := new(worldtest.Cable)
	walker, stalled := w.join(client.Options{Input: shuttle()}), w.join(client.Options{Dial: cable.Dial})
	check(t, walker.add("coins", 3, 3))
	check(t, stalled.add("coins", 7, 7))
	cable.Deafen()
	await(t, func() error { return unless(walker.Stats().Handoffs > 0, "the walker has not crossed") })
	restart()
	check(t, w.join(client.Options{GuestKey: walker.GuestKey()}).add("coins", 0, 3))
	check(t, w.join(client.Options{GuestKey: stalled.GuestKey()}).add("coins", 0, 7))
	w.audit(2)
}

func TestEveryProcessIsUpgradedAndRolledBackUnderLoad(t *testing.T) {
	t.Parallel()
	w := startWorld(t, 2)
	var players []*player
	var stops []func() int
	for range 4 {
		p := w.join(client.Options{Input: shuttle(), Reconnect: client.Reconnect{Tries: 100, Base: 50 * time.Millisecond}})
		players, stops = append(players, p), append(stops, p.keepEarning())
	}
	replace := func(build string, services ...cluster.Service) {
		for _, old := range w.Members(services...) {
			if !old.Running() {
				continue
			}
			if old.Service == cluster.Session {
				// Its successor needs its port.
				check(t, old.Terminate(patiently(t)))
				w.start(old.Service, buildVariable+"="+build, "AREAMESH_LOGIN_LISTEN="+strings.TrimPrefix(w.LoginURL, "http://"))
				continue
			}
			w.start(old.Service, buildVariable+"="+build)
			check(t, old.Terminate(patiently(t)))
		}
		for _, p := range players {
			crossed := p.Stats().Handoffs
			await(t, func() error {
				check(t, p.Err())
				return unless(p.Stats().Handoffs > crossed, "a player does not cross in the %s build: %+v", build, p.Self())
			})
		}
	}
	replace("new", cluster.Services...)
	for i, p := range players {
		check(t, p.add("rank", i+1, i+1))
	}
	replace("old", cluster.Services...)
	if players[0].Call(t.Context(), "add_rank", 0, nil) == nil {
		t.Error("the old build knows the new trait")
	}
	// Only the new build can tell whether the old one kept its trait.
	replace("new", cluster.Host)
	for i, p := range players {
		check(t, p.add("rank", 0, i+1))
		stops[i]()
	}
	w.audit(len(players))
}
