package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/sim/replay"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/driver"
)

// plotSize is the side of each area of a plain, in metres.
const plotSize = 256

// plainScene returns a scene of side × side areas, named from x0-z0 on. Players start by that area's eastern border.
func plainScene(name string, side, height int) string {
	var scene strings.Builder
	fmt.Fprintf(&scene, "  %s:\n    spawn_points: [[%d, 0, 20]]\n    areas:\n", name, plotSize-4)
	for x := range side {
		for z := range side {
			fmt.Fprintf(&scene, "      x%d-z%d: {min: [%d, -9, %d], max: [%d, %d, %d]}\n",
				x, z, x*plotSize, z*plotSize, (x+1)*plotSize, height, (z+1)*plotSize)
		}
	}
	return scene.String()
}

func plainFile(scenes ...string) string {
	return "name: w\nstart: plain\nscenes:\n" + strings.Join(scenes, "")
}

// plain is a world of many areas, with weather that the whole room sees and that changes every second.
type plain struct {
	*world
	ada *driver.Player
	// forecasts holds the weather's hour as each hook of a far area saw it, and rangAt when a tree's timer rang.
	forecasts []int
	rangAt    []time.Time
	hour      int
}

func (p *plain) game() *game.Game {
	g := game.New()
	hour := game.NewTrait(g, "hour", 0)
	weather, tree := g.Type("weather", hour).Placeless(), g.Type("tree")
	g.OnRoomOpen(func(c *game.Context) { c.Spawn(weather, c.SpawnPoint()) })
	weather.OnSpawn(func(c *game.Context) { c.After("turn", time.Second) })
	weather.OnTimer("turn", func(c *game.Context) {
		p.hour = hour.Get(c) + 1
		hour.Set(c, p.hour)
		c.After("turn", time.Second)
	})
	lookUp := func(c *game.Context) {
		for _, seen := range c.All(weather) {
			p.forecasts = append(p.forecasts, hour.Get(seen))
		}
	}
	tree.OnTimer("ring", func(c *game.Context) {
		lookUp(c)
		p.rangAt = append(p.rangAt, c.Now())
	})
	remind := game.NewMessage[time.Time](g, "remind").On(tree, func(c *game.Context, _ game.Sender, at time.Time) error {
		c.After("ring", at.Sub(c.Now()))
		return nil
	})
	ask := game.NewMessage[int](g, "ask").OnArea(func(c *game.Context, _ game.Sender, _ int) { lookUp(c) })
	game.OnRequest(g, "plant", func(c *game.Context, places []motion.Vec) (trees []game.ID, _ error) {
		for _, at := range places {
			trees = append(trees, c.Spawn(tree, at))
		}
		return trees, nil
	})
	game.OnRequest(g, "remind", func(c *game.Context, r reminder) (int, error) {
		remind.Send(c, r.Tree, r.At)
		return 0, nil
	})
	game.OnRequest(g, "ask", func(c *game.Context, area string) (int, error) {
		ask.SendToArea(c, area, 0)
		return 0, nil
	})
	return g
}

type reminder struct {
	Tree game.ID
	At   time.Time
}

func startPlain(t *testing.T, side int) *plain {
	p := &plain{}
	p.world = start(t, setup{Game: p.game(), File: plainFile(plainScene("plain", side, 9))})
	p.ada = p.Join("Ada")
	return p
}

// plant puts a tree at the corner of each area that is chosen, where its neighbours have it as a ghost.
func (p *plain) plant(chosen func(*pb.MapArea) bool) (trees []game.ID) {
	var places []motion.Vec
	for _, a := range p.sim.Map("plain").Areas {
		if chosen(a) {
			places = append(places, geo.Vec(a.Box.Min).Add(motion.Vec{X: 10, Y: 9, Z: 10}))
		}
	}
	for some := range slices.Chunk(places, 32) {
		var planted []game.ID
		driver.Check(p.T, p.ada.Call(p.Context(), "plant", some, &planted))
		trees = append(trees, planted...)
	}
	return trees
}

// running yields the areas of all hosts.
func (p *plain) running(yield func(*area.Area) bool) {
	for _, process := range p.sim.Processes(simulator.Host) {
		for a := range process.Instance.(*host.Host).Areas {
			if !yield(a) {
				return
			}
		}
	}
}

// cost is the work of a whole world over some time.
type cost struct {
	// feedMessages counts each frame, beacon and keyframe request once for every subscription that gets it.
	feedMessages, journalWrites, mapWrites int
	// areasTicked counts those that ran at all, and had done so before.
	areasTicked int
}

func (p *plain) costOf(period func()) (c cost) {
	s := p.sim.Subjects
	for _, subject := range []string{
		s.WholeFeed("plain"), s.Beacon("plain"), s.AreaBeacon("*"), s.WideBeacon("plain"), s.Keyframe("plain"), string(s) + ".v1.svc.keyframe.>",
	} {
		defer p.sim.Network.Intercept(subject, func(*simulator.Delivery) bool {
			c.feedMessages++
			return true
		})()
	}
	defer p.sim.Storage.OnChange(func(r *simulator.Request) {
		switch r.Stream {
		case simulator.Journal:
			c.journalWrites++
		case simulator.Areas:
			c.mapWrites++
		}
	})()
	ticksBefore := map[*area.Area]uint64{}
	for a := range p.running {
		ticksBefore[a] = a.Ticks()
	}
	period()
	for a, ticks := range ticksBefore {
		if a.Ticks() > ticks {
			c.areasTicked++
		}
	}
	return c
}

func (p *plain) awaitRest() {
	p.T.Helper()
	p.Await(p.sim.AreasAtRest)
}

// plainCosts is what a plain costs while one player crosses a border, and while a dead host's areas are taken over.
type plainCosts struct{ play, failover cost }

func measurePlain(t *testing.T, side int, withTrees bool) (costs plainCosts) {
	p := startPlain(t, side)
	p.plant(func(*pb.MapArea) bool { return withTrees })
	p.sim.Advance(10 * time.Second)
	costs.play = p.costOf(func() {
		began, before := p.sim.Uptime(), p.ada.Stats().Snapshots
		p.ada.WalkTo(motion.Vec{X: plotSize + 8, Z: 20})
		p.ada.AwaitArea("x1-z0")
		p.sim.Advance(began + 10*time.Second - p.sim.Uptime())
		if got := p.ada.Stats().Snapshots - before; got < 198 {
			t.Errorf("among %d areas a player got %d snapshots in 10 s, want 20 a second", side*side, got)
		}
	})
	costs.failover = p.costOf(func() {
		p.sim.HostOf("x1-z0").Kill()
		p.sim.Advance(10 * time.Second)
	})
	p.awaitRest()
	return costs
}

func TestQuietAreasCostNoMoreThanTheirNumber(t *testing.T) {
	t.Parallel()
	for name, withTrees := range map[string]bool{"empty": false, "with a tree each": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const moreAreas = 256 - 16
			small, large := measurePlain(t, 4, withTrees), measurePlain(t, 16, withTrees)
			t.Logf("16 areas: %+v; 256 areas: %+v", small, large)
			if each := (large.play.feedMessages - small.play.feedMessages) / moreAreas; each > 10 {
				t.Errorf("each further area adds %d deliveries in 10 s", each)
			}
			if each := (large.failover.feedMessages - small.failover.feedMessages) / moreAreas; each > 40 {
				t.Errorf("each further area adds %d deliveries to a failover", each)
			}
			if large.play.areasTicked > small.play.areasTicked || large.play.journalWrites > small.play.journalWrites+2 {
				t.Error("areas far from the player tick or write")
			}
			if large.failover.mapWrites > 2 {
				t.Error("a failover writes the map for each area")
			}
		})
	}
}

func TestASleepingAreaWakesInTimeAndSeesWhatTheWholeRoomDoes(t *testing.T) {
	t.Parallel()
	p := startPlain(t, 4)
	tree := p.plant(func(a *pb.MapArea) bool { return a.Name == "x3-z3" })[0]
	p.sim.Advance(5 * time.Second)
	wantForecast := func(of string) {
		t.Helper()
		p.until(of+" has seen the weather", func() bool { return len(p.forecasts) > 0 })
		if got := p.forecasts[0]; got < p.hour-1 {
			t.Errorf("%s saw hour %d at hour %d", of, got, p.hour)
		}
		p.forecasts = nil
	}
	p.ada.MustCall("ask", "x3-z1")
	wantForecast("an empty area")

	due := p.sim.Now().Add(12 * time.Second)
	p.ada.MustCall("remind", reminder{tree, due})
	p.sim.Advance(2 * time.Second)
	asleep := p.sim.RunningArea(p.sim.Area("x3-z3"))
	ticks := asleep.Ticks()
	p.sim.Advance(8 * time.Second)
	if asleep.Ticks() != ticks {
		t.Errorf("an area ran %d ticks while its only timer was far off", asleep.Ticks()-ticks)
	}
	wantForecast("a tree")
	if late := p.rangAt[0].Sub(due); late < -time.Millisecond || late > 2*time.Second/60 {
		t.Errorf("the timer rang %v late", late)
	}
}

func TestAToolKeepsSleepingAreasEntitiesAndRepairsLostFrames(t *testing.T) {
	t.Parallel()
	p := startPlain(t, 4)
	trees := p.plant(func(*pb.MapArea) bool { return true })
	p.ada.LogOut()
	p.sim.Advance(10 * time.Second)

	// The tool does only what docs/subjects.md describes, and its first request is lost.
	subjects, mirror := p.sim.Subjects, feed.NewMirror(feed.Unobserved{}, true)
	frames, beacons := p.overhear(subjects.WholeFeed("plain")), p.overhear(subjects.Beacon("plain"))
	for second := range 70 {
		p.sim.Advance(time.Second)
		now := p.sim.Uptime()
		for _, data := range *frames {
			mirror.Apply(simulator.Decode[schemas.Frame](data), now)
		}
		for _, data := range *beacons {
			// Those of the weather's area may be older than its frames, which costs only a keyframe.
			mirror.Beacon(simulator.Decode[schemas.Beacon](data), now)
		}
		*frames, *beacons = nil, nil
		mirror.Expire(now)
		if request := mirror.Request(); request != nil {
			bus.Publish(p.sim.Operator.Bus, subjects.Keyframe("plain"), request)
		}
		missing := slices.DeleteFunc(slices.Clone(trees), func(tree game.ID) bool { return mirror.Find(uint64(tree)) != nil })
		if second >= 5 && len(missing) > 0 {
			t.Fatalf("after %d s the tool lacks %d of %d trees", second+1, len(missing), len(trees))
		}
	}
}

func TestAFloodOfOtherTrafficLeavesRoomForInputs(t *testing.T) {
	t.Parallel()
	p := startPlain(t, 2)
	p.ada.HeadFor(motion.Vec{X: 20, Z: 20})
	p.sim.Advance(time.Second)
	inputs := p.sim.Subjects.Input(p.sim.Area("x0-z0").Id)
	lastInput := func() uint64 {
		return p.sim.RunningArea(p.sim.Area("x0-z0")).Resident(p.ada.EntityID).Player.LastInput
	}
	var held []*simulator.Delivery
	p.sim.Network.Intercept(inputs, func(d *simulator.Delivery) bool {
		held = append(held, d)
		return false
	})
	p.sim.Advance(200 * time.Millisecond)
	before := lastInput()

	// More than an inbox holds arrives just ahead of the inputs, in the same tick.
	for range 17_000 {
		bus.Publish(p.sim.Operator.Bus, p.sim.Subjects.Mail(p.sim.Area("x0-z0").Id), &pb.Mail{})
	}
	for _, d := range held {
		d.Release()
	}
	p.sim.Advance(100 * time.Millisecond)
	if lastInput() == before {
		t.Error("the inputs were dropped")
	}
}

func TestManyAreasChangeTheirMapInFewWrites(t *testing.T) {
	t.Parallel()
	const side = 18
	p := &plain{}
	home := plainScene("plain", 2, 9)
	p.world = start(t, setup{Game: game.New(), File: plainFile(home, plainScene("isle", side, 9))})
	wantFewWrites := func(what string, change func()) {
		t.Helper()
		if writes := p.costOf(change).mapWrites; writes > side*side/10 {
			t.Errorf("%s wrote the map of %d areas %d times", what, side*side, writes)
		}
	}
	wantFewWrites("a drain", func() {
		driver.Check(t, p.Console.Drain(p.Context(), p.sim.Processes(simulator.Host)[0].ID))
		p.awaitRest()
	})
	wantFewWrites("raising every area's roof", func() {
		driver.Check(t, p.apply(plainFile(home, plainScene("isle", side, 20))))
		p.awaitRest()
	})
	wantFewWrites("removing the scene", func() {
		driver.Check(t, p.apply(plainFile(home)))
		p.AwaitOnlyRooms("plain")
	})
}

func TestAClientInALargeRoomIsToldOnlyOfTheAreasAroundIt(t *testing.T) {
	t.Parallel()
	w := start(t, setup{Game: game.New(), File: plainFile(plainScene("plain", 17, 9))})
	var told [][]string
	ada := w.JoinWith(client.Options{Name: "Ada", On: client.Handlers{Message: func(m *schemas.ServerMessage) {
		var names []string
		for _, a := range m.GetAreaMap().GetAreas() {
			names = append(names, a.Name)
		}
		if names != nil {
			told = append(told, names)
		}
	}}})
	_, err := w.Console.Split(w.Context(), "x16-z16")
	driver.Check(t, err)
	w.sim.Advance(time.Second)
	ada.TransferTo("x8-z8")
	if len(told) != 2 || len(told[0]) != 25 || !slices.Contains(told[0], "x1-z1") || !slices.Contains(told[1], "x10-z6") {
		t.Errorf("after a far split and a transfer to x8-z8, the client has been told of %v", told)
	}
}

func TestARecordingOfManySleepingAreasVerifiesAndHoldsFewMaps(t *testing.T) {
	t.Parallel()
	const side = 6
	p := startPlain(t, side)
	p.plant(func(a *pb.MapArea) bool { return strings.HasSuffix(a.Name, "z1") })
	pieces := p.overhear(p.sim.Subjects.Tape("recorder"))
	record := func(seconds int) {
		for range seconds {
			bus.Publish(p.sim.Operator.Bus, p.sim.Subjects.TapeLease(), &pb.TapeLease{Recorder: "recorder", Room: "plain"})
			p.sim.Advance(time.Second)
		}
	}
	record(5)
	p.ada.MustCall("ask", "x3-z1")
	_, err := p.Console.Split(p.Context(), "x2-z1")
	driver.Check(t, err)
	record(3)

	verifier, maps := replay.NewVerifier(entity.RulesOf(p.game())), 0
	for _, data := range *pieces {
		piece := simulator.Decode[pb.TapePiece](data)
		driver.Check(t, verifier.Take(piece))
		// A map has an area's name twice.
		maps += strings.Count(string(piece.Data), "x5-z5") / 2
	}
	if verifier.Mismatch != nil || len(verifier.Gaps) > 0 || len(verifier.Areas) != side*side+1 {
		t.Errorf("of %d tapes, one differs: %+v; the gaps are %v", len(verifier.Areas), verifier.Mismatch, verifier.Gaps)
	}
	if maps == 0 || maps >= side*side {
		t.Errorf("the recording holds %d maps", maps)
	}
}

func TestAnAreaWithAPlayerIsTakenOverBeforeTheEmptyOnes(t *testing.T) {
	t.Parallel()
	// Storage is far enough away for 400 takeovers to take a while.
	w := start(t, setup{Game: game.New(), File: plainFile(plainScene("plain", 20, 9)), Copies: oneHost, Latency: 40 * time.Millisecond})
	const last = "x9-z9"
	ada := w.Join("Ada")
	ada.TransferTo(last)
	id, first := w.sim.Area(last).Id, w.sim.HostOf(last)
	next := w.launch(simulator.Host)
	var takenOver []string
	w.sim.Storage.OnChange(func(r *simulator.Request) {
		if r.By == next && r.Stream == simulator.Journal {
			takenOver = append(takenOver, r.Key)
		}
	})
	first.Kill()
	w.until("the player's area is taken over", func() bool { return slices.Contains(takenOver, id) })
	if place := slices.Index(takenOver, id); place > 200 {
		t.Errorf("the player's area, which is last on the map, was number %d of 400", place+1)
	}
}
