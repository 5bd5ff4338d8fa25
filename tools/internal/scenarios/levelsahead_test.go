package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

// cryptFile has two levels of two triangles each. No area runs on the crypt's until a clone is opened.
const cryptFile = `
name: w
start: hall
scenes:
  hall:
    areas: {hall: {min: [-50, -9, -50], max: [50, 20, 50]}}
    level: floor.obj
  crypt:
    kind: single_clone
    level: [{file: floor.obj, at: [0, -1, 0]}]
`

// startCrypt runs two hosts that read so many triangles ahead.
func startCrypt(t *testing.T, ahead int) *world {
	folder := leveltest.Folder(map[string][]byte{"floor.obj": leveltest.Floor(-20, -20, 20, 20, 0).OBJ()})
	return start(t, setup{Game: fixture.PostGame(), File: cryptFile, Folder: folder, Configure: func(c *simulator.Configs) { c.Host.LevelsAhead = ahead }})
}

func (w *world) eachHostHasLevels(count int) bool {
	for _, p := range w.sim.Processes(simulator.Host) {
		if p.Instance.(*host.Host).Levels() != count {
			return false
		}
	}
	return true
}

func TestAMoveASplitAndANewCloneWaitForNoLevel(t *testing.T) {
	t.Parallel()
	w := startCrypt(t, 4)
	w.sim.Advance(2 * time.Minute)
	w.withholdLevels()
	for _, p := range w.sim.Processes(simulator.Host) {
		if p != w.sim.HostOf("hall") {
			_, err := w.Console.Move(w.Context(), "hall", p.ID)
			driver.Check(t, err)
			break
		}
	}
	_, err := w.Console.Split(w.Context(), "hall")
	driver.Check(t, err)
	_, err = w.Console.CreateRoom(w.Context(), &schemas.CreateRoom{Scene: "crypt"})
	driver.Check(t, err)
}

func TestAHostReadsAheadOnlyWhatFitsAndOnlyWhatIsInForce(t *testing.T) {
	t.Parallel()
	w := startCrypt(t, 3)
	w.sim.Advance(2 * time.Minute)
	if !w.eachHostHasLevels(1) || len(w.sim.Logs.Containing("past AREAMESH_LEVELS_AHEAD", "crypt")) != 2 {
		t.Error("each host should have the start's level alone, and say so")
	}
	withoutLevels, _, _ := strings.Cut(cryptFile, "    level:")
	driver.Check(t, w.apply(withoutLevels))
	w.until("the hosts have dropped the level", func() bool { return w.eachHostHasLevels(0) })
}

func TestAJourneyOutlastsALevelThatIsSlowToLoad(t *testing.T) {
	t.Parallel()
	w := startCrypt(t, 0)
	ada := w.Join("Ada")
	var late []func()
	stopHolding := w.sim.Storage.Intercept(func(r *simulator.Request, serve func()) {
		if r.Stream == simulator.Levels && r.By.Service == string(simulator.Host) {
			late = append(late, serve)
		} else {
			serve()
		}
	})
	entered := w.inBackground(func() error {
		_, err := ada.EnterRoom(w.Context(), client.Destination{Scene: "crypt"})
		return err
	})
	w.sim.Advance(5 * time.Second)
	if len(late) == 0 {
		t.Fatal("no host reads the level")
	}
	stopHolding()
	for _, serve := range late {
		serve()
	}
	driver.Check(t, entered())
}
