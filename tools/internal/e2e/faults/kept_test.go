package faults

import (
	"os"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestAKeptRoomOutlastsItsHostAndThenEveryProcess(t *testing.T) {
	testload.Parallel(t, testload.Medium)
	self, err := os.Executable()
	worldtest.Check(t, err)
	w := worldtest.StartProcesses(t, worldtest.ProcessOptions{Command: self, File: fixture.PurseFile + fixture.HouseScene, Copies: twoHosts})
	ctx := worldtest.Patiently(t)
	ada := join(t, client.Options{URL: w.LoginURL, Name: "Ada"})
	house, err := ada.EnterRoom(ctx, client.Destination{Scene: "house"})
	worldtest.Check(t, err)
	var first, second game.ID
	worldtest.Check(t, ada.Call(ctx, "drop", 1, &first))

	areas, err := w.Console.AreasOf(ctx, house)
	worldtest.Check(t, err)
	i := slices.IndexFunc(areas, func(a *schemas.AreaInfo) bool { return a.Room == house })
	for _, m := range w.Members(cluster.Host) {
		if w.Beat(m).Id == areas[i].Host {
			m.Kill()
		}
	}
	worldtest.Check(t, ada.Call(ctx, "drop", 1, &second))
	ada.Close()
	w.Await(func() error {
		kept, err := w.Console.KeptRooms(ctx)
		return worldtest.Unless(len(kept) == 1 && kept[0].Stowed, "the kept rooms are %v (error: %v)", kept, err)
	})

	all := w.Members()
	for _, m := range all {
		m.Kill()
	}
	for _, m := range all {
		_, err := w.Restart(m)
		worldtest.Check(t, err)
	}
	w.AwaitReady()
	ada = join(t, client.Options{URL: w.LoginURL, Name: "Ada", GuestKey: ada.GuestKey()})
	ada.until("Ada is in her house, and sees both purses", func() bool {
		_, seesFirst := ada.Entity(uint64(first))
		_, seesSecond := ada.Entity(uint64(second))
		return ada.Self().Room == house && seesFirst && seesSecond
	})
	// Ada, the purses and the house's scene entity.
	w.AuditAtRest(4)
}
