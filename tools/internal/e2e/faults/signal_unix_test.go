//go:build unix

package faults

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/ops/audit"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestASuspendedHostSkipsTicksAndCarriesOn(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startCoinWorld(t, 1)
	ada := w.join(client.Options{})
	stop, host := ada.keepEarning(), w.Members(cluster.Host)[0]
	ada.walkNorth(1)
	before := w.Beat(host).Counters["ticks_skipped"]
	worldtest.Check(t, host.Pause())
	time.Sleep(2 * time.Second)
	worldtest.Check(t, host.Resume())
	worldtest.Await(t, func() error {
		skipped := w.Beat(host).Counters["ticks_skipped"] - before
		return worldtest.Unless(skipped >= 110, "%d ticks are reported as skipped, of 120 missed", skipped)
	})
	ada.walkNorth(5)
	stop()
	w.Audit(1)
}

func TestTheLastHostSavesEverythingAsItStops(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	rooms := testload.Crowd(100)
	w := startCoinWorld(t, 1)
	worldtest.Check(t, w.Members(cluster.Host)[0].Terminate(worldtest.Patiently(t)))
	host := w.Launch(cluster.Host)
	// While the forest is offline, a login goes to the town.
	worldtest.Await(t, func() error {
		beat := w.Beat(host)
		return worldtest.Unless(int(beat.AreaCount+beat.ShardCount) == len(w.placements()), "an area is still offline")
	})
	cable := new(worldtest.Cable)
	ada, stalled := w.join(client.Options{}), w.join(client.Options{Dial: cable.Dial})
	stop, forest := ada.keepEarning(), ada.Self().Area
	for range rooms {
		_, err := w.Console.CreateRoom(worldtest.Patiently(t), &schemas.CreateRoom{Scene: "hall"})
		worldtest.Check(t, err)
	}
	worldtest.Check(t, stalled.add("coins", 7, 7))
	cable.Deafen()
	// With its router frozen, Ada's migration is still under way when the host stops.
	router := w.Members(cluster.Router)[0]
	calls, err := w.Console.Conn.SubscribeSync(bus.Subjects(w.Console.World).Migrate())
	worldtest.Check(t, err)
	worldtest.Check(t, ada.SetInput(fixture.East))
	_, err = calls.NextMsg(worldtest.Patience)
	worldtest.Check(t, err)
	worldtest.Check(t, router.Pause())
	worldtest.Check(t, host.Terminate(worldtest.Patiently(t)))
	worldtest.Check(t, router.Resume())
	cable.Mend()
	w.Launch(cluster.Host)
	stop()
	worldtest.Await(t, func() error {
		return worldtest.Unless(ada.Self().Area != forest, "Ada has not crossed: %+v", ada.Self())
	})
	worldtest.Await(t, func() error {
		found, err := audit.Run(worldtest.Patiently(t), w.Store)
		if err != nil {
			return err
		}
		worldtest.Check(t, found.Err())
		return worldtest.Unless(found.Pending+found.Unchecked == 0, "the audit gives %+v", found)
	})
	worldtest.Check(t, w.join(client.Options{GuestKey: stalled.GuestKey()}).add("coins", 0, 7))
	if listed, err := w.Console.Rooms(worldtest.Patiently(t)); err != nil || len(listed) != rooms+1 {
		t.Errorf("%d rooms are listed, want %d (error: %v)", len(listed), rooms+1, err)
	}
}

func TestAWholeWorldStopsAtOnceAndComesBack(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startCoinWorld(t, 2)
	restart := func() {
		running := slices.DeleteFunc(w.Members(cluster.Services...), func(m *cluster.Member) bool { return !m.Running() })
		var stopping sync.WaitGroup
		for _, m := range running {
			stopping.Go(func() {
				if err := m.Terminate(worldtest.Patiently(t)); err != nil {
					t.Error(err)
				}
			})
		}
		stopping.Wait()
		for _, m := range running {
			w.Launch(m.Service, "AREAMESH_LOGIN_LISTEN="+strings.TrimPrefix(w.LoginURL, "http://"))
		}
	}
	restart()

	cable := new(worldtest.Cable)
	walker, stalled := w.join(client.Options{Input: fixture.Shuttle(6)}), w.join(client.Options{Dial: cable.Dial})
	worldtest.Check(t, walker.add("coins", 3, 3))
	worldtest.Check(t, stalled.add("coins", 7, 7))
	cable.Deafen()
	worldtest.Await(t, func() error { return worldtest.Unless(walker.Stats().Handoffs > 0, "the walker has not crossed") })
	restart()
	worldtest.Check(t, w.join(client.Options{GuestKey: walker.GuestKey()}).add("coins", 0, 3))
	worldtest.Check(t, w.join(client.Options{GuestKey: stalled.GuestKey()}).add("coins", 0, 7))
	w.Audit(2)
}

func TestEveryProcessIsUpgradedAndRolledBackUnderLoad(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := startCoinWorld(t, 2)
	var players []*player
	var stops []func()
	for range 4 {
		p := w.join(client.Options{Input: fixture.Shuttle(6), Reconnect: client.Reconnect{Tries: 100, Base: 50 * time.Millisecond}})
		players, stops = append(players, p), append(stops, p.keepEarning())
	}
	replace := func(build string, services ...cluster.Service) {
		for _, old := range w.Members(services...) {
			if !old.Running() {
				continue
			}
			if old.Service == cluster.Session {
				// Its successor needs its port.
				worldtest.Check(t, old.Terminate(worldtest.Patiently(t)))
				w.Launch(old.Service, buildVariable+"="+build, "AREAMESH_LOGIN_LISTEN="+strings.TrimPrefix(w.LoginURL, "http://"))
				continue
			}
			w.Launch(old.Service, buildVariable+"="+build)
			worldtest.Check(t, old.Terminate(worldtest.Patiently(t)))
		}
		for _, p := range players {
			crossed := p.Stats().Handoffs
			worldtest.Await(t, func() error {
				worldtest.Check(t, p.Err())
				return worldtest.Unless(p.Stats().Handoffs > crossed, "a player does not cross in the %s build: %+v", build, p.Self())
			})
		}
	}
	replace("new", cluster.Services...)
	for i, p := range players {
		worldtest.Check(t, p.add("rank", i+1, i+1))
	}
	replace("old", cluster.Services...)
	if players[0].Call(t.Context(), "add_rank", 0, nil) == nil {
		t.Error("the old build knows the new trait")
	}
	// Only the new build can tell whether the old one kept its trait.
	replace("new", cluster.Host)
	for i, p := range players {
		worldtest.Check(t, p.add("rank", 0, i+1))
		stops[i]()
	}
	w.Audit(len(players))
}
