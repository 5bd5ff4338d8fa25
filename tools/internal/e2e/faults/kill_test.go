package faults

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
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
	worldtest.Check(t, ada.SetInput(fixture.East))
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
	worldtest.Check(t, ada.SetInput(fixture.East))
	ada.until("Ada has crossed from the restored area", func() bool { return ada.Self().AreaName == "town" })
	if now := ada.Self().Entity; now != entity {
		t.Errorf("Ada was entity %d and is now %d", entity, now)
	}
	w.AuditAtRest(1 + worldtest.Scoreboard)
}

func TestARoomSurvivesItsHost(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	w := worldtest.StartProcesses(t, worldtest.ProcessOptions{
		File: fixture.TwoAreas + fixture.HallScene, OwnBinaries: true, Copies: map[cluster.Service]int{cluster.Host: 2, cluster.SceneRoom: 2},
	})
	ctx := worldtest.Patiently(t)
	ada := join(t, client.Options{URL: w.LoginURL, Name: "Ada"})
	bob := join(t, client.Options{URL: w.LoginURL, Name: "Bob"})
	room, err := ada.EnterRoom(ctx, client.Destination{Scene: "hall", ByInvitation: true})
	worldtest.Check(t, err)
	worldtest.Check(t, ada.Invite(ctx, bob.Self().Player))
	host := w.Area("inside").Host
	for _, m := range w.Members(cluster.Host) {
		if w.Beat(m).Id == host {
			m.Kill()
		}
	}
	ada.walkNorth(1)
	if now := w.Area("inside"); now.Host == host || ada.Self().Room != room {
		t.Fatalf("Ada is in %q, and the room's area is {%v} after host %s was killed", ada.Self().Room, now, host)
	}
	_, err = bob.EnterRoom(ctx, client.Destination{Room: room})
	worldtest.Check(t, err)
	worldtest.Check(t, ada.CloseRoom(ctx))
	worldtest.Check(t, fixture.StandsAt(ctx, bob.Client, "overworld", -10))
	w.AwaitOnlyRooms("overworld")
	w.AuditAtRest(2 + worldtest.Scoreboard)
}
