package scenarios

import (
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/internal/testkit/leveltest"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
)

func startEstate(t *testing.T) *world {
	return start(t, setup{Game: arena.New(), File: fixture.Estate, Folder: fixture.EstateFolder(), Copies: oneHost})
}

func (w *world) applyEstate(text string) {
	w.T.Helper()
	_, err := w.Console.Apply(w.Context(), simulator.ParseFileIn(fixture.EstateFolder(), text))
	driver.Check(w.T, err)
}

// fileLine is a client's way to the session service. It fails every download past a quota.
type fileLine struct {
	http.RoundTripper
	quota, downloads int
}

func (w *world) joinOnLine(quota int, options client.Options) (*driver.Player, *fileLine) {
	line := &fileLine{RoundTripper: w.sim.LoginTransport(), quota: quota}
	options.HTTPClient = &http.Client{Transport: line}
	options.Step = arena.Step
	return w.JoinWith(options), line
}

func (l *fileLine) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		if l.downloads >= l.quota {
			return nil, errors.New("the line is down")
		}
		l.downloads++
	}
	return l.RoundTripper.RoundTrip(r)
}

func (w *world) enter(p *driver.Player, scene string) {
	w.T.Helper()
	_, err := p.EnterRoom(w.patiently(), client.Destination{Scene: scene})
	driver.Check(w.T, err)
}

func isProtected(p *driver.Player) bool { return p.Self().Confirmed.Stance&motion.Loading != 0 }

func TestAPlayerWalksThroughAPortalAndUpstairsWithoutACorrection(t *testing.T) {
	t.Parallel()
	w := startEstate(t)
	machine := w.sim.NewMachine()
	machine.Set(simulator.Conditions{Delay: 40 * time.Millisecond})
	ada, line := w.joinOnLine(math.MaxInt, client.Options{Name: "Ada", Dial: machine.Dial})
	ada.HeadFor(motion.Vec{X: 6})
	ada.AwaitRoom("house")
	ada.Stand()
	w.sim.Advance(time.Second)
	before := ada.Stats().Corrections
	for _, to := range []motion.Vec{leveltest.Outside, {Z: -4.5}, {X: 4.6, Z: -4.5}, {X: 4.6, Y: 3, Z: 4.5}, {Y: 3, Z: 4.5}, leveltest.Upstairs} {
		ada.WalkTo(to)
	}
	if corrections := ada.Stats().Corrections - before; corrections > 0 {
		t.Errorf("%d corrections", corrections)
	}

	downloads := line.downloads
	machine.Cut()
	w.until("Ada has lost her connection", func() bool { return ada.Self().State == client.Reconnecting })
	machine.Mend()
	ada.WalkTo(motion.Vec{Y: 3})
	w.enter(ada, "shed")
	w.enter(ada, "house")
	ada.WalkTo(motion.Vec{X: 1, Y: 3})
	if line.downloads != downloads {
		t.Errorf("a resume and a change of scene took %d downloads", line.downloads-downloads)
	}

	w.applyEstate(strings.Replace(fixture.Estate, "level: house.obj", "level: [{file: house.obj, scale: [1, 1.1, 1]}]", 1))
	w.until("Ada's client has the new level", func() bool { return ada.Loading().Ready && ada.Geometry().Ground(motion.Vec{Y: 4}) > 3.2 })
}

func TestAPlayerIsProtectedAndStillUntilTheTilesHaveCome(t *testing.T) {
	t.Parallel()
	for _, loadsScenes := range []bool{false, true} {
		w := startEstate(t)
		const onlyTheIndex = 1
		ada, line := w.joinOnLine(onlyTheIndex, client.Options{Name: "Ada", LoadsScenes: loadsScenes})
		w.enter(ada, "house")
		if loadsScenes {
			ada.SceneLoaded("house")
		}
		ada.HeadFor(motion.Vec{Z: -15})
		w.sim.Advance(3 * time.Second)
		if loading := ada.Loading(); !isProtected(ada) || ada.Position() != leveltest.Outside || loading.Ready || loading.Loaded > 0 || loading.Err == nil {
			t.Fatalf("without tiles Ada is %+v, and her client says %+v", ada.Self().Confirmed, loading)
		}
		ada.Stand()
		line.quota = math.MaxInt
		w.sim.Advance(5 * time.Second)
		if loading := ada.Loading(); isProtected(ada) || !loading.Ready || loading.Loaded != loading.Wanted || loading.Err != nil {
			t.Fatalf("with tiles Ada is %+v, and her client says %+v", ada.Self().Confirmed, loading)
		}
	}
}

func TestAPlayerWaitsAtAMissingTileAndInTheEndHearsWhy(t *testing.T) {
	t.Parallel()
	w := startEstate(t)
	ada, line := w.joinOnLine(math.MaxInt, client.Options{Name: "Ada"})
	w.enter(ada, "house")
	w.sim.Advance(time.Second)
	line.quota = 0
	ada.HeadFor(motion.Vec{X: 180, Y: 0.2, Z: -10})
	w.until("Ada waits", func() bool { return !ada.Loading().Ready })
	w.sim.Advance(5 * time.Second)
	if self := ada.Self(); math.Abs(self.Confirmed.Position.X-(64-motion.LoadRadius)) > 0.5 || self.Motion.Position != self.Confirmed.Position {
		t.Fatalf("Ada is at %v and shown at %v, want both just before the tile from x = 64 on", self.Confirmed.Position, self.Motion.Position)
	}
	line.quota = line.downloads + 1
	w.until("Ada walks on", func() bool { return ada.Position().X > 80 })
	if corrections := ada.Stats().Corrections; corrections > 0 {
		t.Errorf("%d corrections", corrections)
	}
	err := ada.AwaitEnd()
	driver.WantRefusal(t, err, refusal.LevelUnavailable)
	if !strings.Contains(err.Error(), "/v1/levels/") || !strings.Contains(err.Error(), "the line is down") {
		t.Errorf("the error is %q", err)
	}
	w.sim.Advance(time.Second)
	if w.Players()[ada.ID] != nil {
		t.Error("Ada was not logged out")
	}
}

func TestALargeGeometryIsFetchedAndTheSceneStillComesWholeAndFirst(t *testing.T) {
	t.Parallel()
	const obstacles = 1000
	w := start(t, setup{Game: arena.New(), Copies: oneHost, File: "name: rocks\nstart: field\nscenes:\n  field: {}\n  quarry: {" + fixture.Obstacles(obstacles) + "}"})
	var heard []string
	ada, line := w.joinOnLine(0, client.Options{Name: "Ada", On: client.Handlers{Message: func(m *schemas.ServerMessage) {
		if scene := m.GetScene(); scene.GetScene() == "quarry" && len(scene.Geometry.Obstacles) == 6*obstacles {
			heard = append(heard, "scene")
		} else if m.GetAreaChanged() != nil || m.GetResponse().GetRoom() != "" {
			heard = append(heard, "other")
		}
	}}})
	w.sim.Advance(time.Second)
	heard = nil
	entered := w.inBackground(func() error {
		_, err := ada.EnterRoom(w.patiently(), client.Destination{Scene: "quarry"})
		return err
	})
	w.sim.Advance(2 * time.Second)
	line.quota = 1
	driver.Check(t, entered())
	ada.WalkTo(motion.Vec{X: 2, Z: 4.5})
	ada.HeadFor(motion.Vec{X: 9, Z: 4.5})
	w.sim.Advance(2 * time.Second)
	if !slices.Equal(heard, []string{"scene", "other", "other"}) || ada.Position().X > 4 || ada.Stats().Corrections > 0 {
		t.Errorf("Ada heard %v, and got to %v with %d corrections", heard, ada.Position(), ada.Stats().Corrections)
	}

	old := w.connectOld("Bo")
	old.enter(t, "quarry", "")
	if sent := old.awaitScene("quarry").Geometry; len(sent.Obstacles) != 6*obstacles {
		t.Errorf("version %d was sent {%v}", wire.FirstVersion, sent)
	}
}
