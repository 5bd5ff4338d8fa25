package faults

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestKilledDevKeepsThePlayer(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	folder := t.TempDir()
	enter := func() (*cluster.Process, *player) {
		dev, err := cluster.Launch(cluster.Command{
			Name: "dev", LogFile: filepath.Join(folder, "dev.log"),
			Args: []string{worldtest.Binary("areamesh"), "dev", "--data", filepath.Join(folder, "data"), "--port", "0", "--bots", "0"},
		})
		worldtest.Check(t, err)
		t.Cleanup(dev.Kill)
		ready, err := dev.ReadyLine(worldtest.Patiently(t))
		worldtest.Check(t, err)
		return dev, join(t, client.Options{URL: ready["login"], Name: "Ada"})
	}
	dev, ada := enter()
	// Far enough that neither the spawn point nor the place of the handoff would pass.
	worldtest.Check(t, ada.SetInput(east))
	ada.until("Ada is well inside town", func() bool { return ada.at().X > 12 })
	dev.Kill()
	before := ada.Self()
	ada.Close()

	_, ada = enter()
	ada.until("Ada is in town again", func() bool { return ada.Self().AreaName == "town" })
	if after := ada.Self().Entity; after != before.Entity {
		t.Errorf("Ada was entity %d and is now %d", before.Entity, after)
	}
	const secondsWalk = 5
	from, to := before.Confirmed.Position, ada.at()
	lost := math.Hypot(to.X-from.X, to.Z-from.Z)
	t.Logf("Ada is %.2f m from where she was", lost)
	if lost > secondsWalk {
		t.Errorf("Ada was at %v and is now at %v, more than a second's walk away", from, to)
	}
	ada.walkNorth(1)
}

// killMidMigration kills a router as a record appears, and reports whether it left any unfinished.
func killMidMigration(t testing.TB, w *worldtest.Processes, router *cluster.Member) bool {
	ctx, cancel := context.WithCancel(worldtest.Patiently(t))
	defer cancel()
	w.Store.Migrations.Watch(ctx, "", func(entry store.Entry) {
		if !entry.Deleted {
			router.Kill()
			cancel()
		}
	}, nil)
	if router.Running() {
		t.Fatal("no migration began")
	}
	left, err := w.Store.Migrations.List(worldtest.Patiently(t), "")
	worldtest.Check(t, err)
	return len(left) > 0
}

func TestKilledRouterLosesNobody(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := worldtest.StartProcesses(t, worldtest.ProcessOptions{Copies: twoHosts})
	w.TwoHosts()
	var players []*player
	for i := range testload.Crowd(24) {
		players = append(players, join(t, client.Options{URL: w.LoginURL, Name: fmt.Sprint("walker ", i), Input: shuttle(5 + float64(i)/12)}))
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
	router := w.Members(cluster.Router)[0]
	interrupted := 0
	worldtest.Eventually(t, "three kills have interrupted a migration", func() bool {
		if killMidMigration(t, w, router) {
			interrupted++
		}
		router = w.Relaunch(router)
		// Otherwise the next kill would be set off by this one's records.
		w.AuditAtRest(len(players) + worldtest.Scoreboard)
		return interrupted == 3
	})
	allCross()
	var leaving sync.WaitGroup
	for _, p := range players {
		leaving.Go(p.Close)
	}
	leaving.Wait()
	w.AuditAtRest(len(players) + worldtest.Scoreboard)
}

func TestKilledHostsAreaIsRestoredOnTheOther(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := worldtest.StartProcesses(t, worldtest.ProcessOptions{Copies: twoHosts})
	forestHost, townHost := w.TwoHosts()
	survivor := w.Beat(townHost).Id
	ada := join(t, client.Options{URL: w.LoginURL, Name: "Ada"})
	entity := ada.Self().Entity
	ada.walkNorth(2)

	forestHost.Kill()
	ada.until("forest runs on the other host", func() bool {
		forest := w.Area("forest")
		return forest.Online && forest.Host == survivor
	})
	ada.walkNorth(2)
	worldtest.Check(t, ada.SetInput(east))
	ada.until("Ada has crossed from the restored area", func() bool { return ada.Self().AreaName == "town" })
	if now := ada.Self().Entity; now != entity {
		t.Errorf("Ada was entity %d and is now %d", entity, now)
	}
	w.AuditAtRest(1 + worldtest.Scoreboard)
}
