package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// tickOfWork is the budget of a tick at 60 Hz.
	tickOfWork = 1_250_000 / 60
	firstWolf  = 100
	hareID     = 99
)

var (
	// The wolves stand on a deck, from which a search for the inside of the pen tries every place that it has time for.
	den   = motion.Vec{X: -20, Y: 0.25}
	inPen = motion.Vec{X: 20, Y: 0.25}
)

// pack is an area with wolves and one hare, of which only the hooks that a test gives do anything.
type pack struct {
	*area.Area
	t *testing.T
	// longest is the work of a search from the den to the pen.
	longest int
}

func newPack(t *testing.T, wolves int, wolf *entity.Type, route *pb.Route) pack {
	config := newConfig(1)
	config.Scene.AI = true
	config.Scene.Physics = true
	config.Rules.Types["wolf"] = wolf
	box := func(minX, minZ, maxX, maxZ, height float64) motion.Box {
		return motion.Box{Min: motion.Vec{X: minX, Z: minZ}, Max: motion.Vec{X: maxX, Y: height, Z: maxZ}}
	}
	obstacles := []motion.Box{box(-90, -90, 90, 90, 0.25), box(17, -3, 18, 3, 3), box(22, -3, 23, 3, 3), box(17, -3, 23, -2, 3), box(17, 2, 23, 3, 3)}
	var err error
	config.Geometry, err = motion.NewGeometry(config.Geometry.Bounds, obstacles, nil)
	if err != nil {
		t.Fatal(err)
	}
	seeded := []*entity.Entity{{ID: hareID, Type: "hare", Motion: motion.State{Position: den}}}
	for i := range uint64(wolves) {
		seeded = append(seeded, &entity.Entity{ID: firstWolf + i, Seed: i, Type: "wolf", Motion: motion.State{Position: den}, Route: route})
	}
	p := pack{t: t}
	p.Area, err = area.Restore(config, [][]byte{saved.RoomGenesis(seeded, nil)}, 1000)
	if err != nil {
		t.Fatal(err)
	}
	_, _, p.longest = config.Geometry.Search(den, inPen)
	if p.longest < tickOfWork/2 {
		t.Fatalf("the search for the pen takes only %d, and so tests nothing", p.longest)
	}
	return p
}

func wantingThePen() *pb.Route {
	return &pb.Route{Speed: 0.01, Goal: geo.Vector(inPen), WantsSearch: true}
}

func (p pack) tick() area.SearchCounts {
	p.Step(area.Tick(p.Now() + 1))
	return p.Ready(area.WantEffects).Searches
}

func (p pack) do(id uint64, hook func(*game.Context)) {
	if err := p.Step(area.Do(id, asHook(hook))); err != nil {
		p.t.Fatal(err)
	}
}

func asHook(hook func(*game.Context)) entity.Hook {
	return func(turn *entity.Turn) error {
		hook((*game.Context)(turn))
		return nil
	}
}

// wantWithinBudget runs a second, in which the budget must be used up and no more.
func (p pack) wantWithinBudget() {
	p.t.Helper()
	total := 0
	for range 60 {
		work := p.tick().Work
		total += work
		if work > tickOfWork+2*p.longest {
			p.t.Fatalf("a tick did %d, and one search is %d", work, p.longest)
		}
	}
	if total < 59*tickOfWork || total > 60*tickOfWork+2*p.longest {
		p.t.Fatalf("a second did %d, and its budget is %d", total, 60*tickOfWork)
	}
}

func TestAThousandImpossibleWalksKeepToTheBudgetAndHoldUpNoShortOne(t *testing.T) {
	p := newPack(t, 1000, entity.NewType("wolf"), wantingThePen())
	p.wantWithinBudget()
	p.do(hareID, func(c *game.Context) { c.HeadFor(den.Add(motion.Vec{Z: 5}), 5) })
	for ticks := 0; p.Resident(hareID).Motion.Position == den; ticks++ {
		if ticks > 3+3*p.longest/tickOfWork {
			t.Fatalf("the hare has waited %d ticks", ticks)
		}
		p.tick()
	}
}

func TestThinkHooksThatCallWalkToTakeTurns(t *testing.T) {
	wolf := entity.NewType("wolf")
	wolf.ThinkSeconds = 0.25
	wolf.Think = asHook(func(c *game.Context) { c.WalkTo(inPen, 0.01) })
	newPack(t, 1000, wolf, nil).wantWithinBudget()
}

func TestNoWalkerStarves(t *testing.T) {
	const wolves = 6
	for name, rival := range map[string]func(*game.Context){
		"behind newcomers":  func(c *game.Context) { c.HeadFor(inPen, 0.01) },
		"behind any WalkTo": func(c *game.Context) { c.WalkTo(inPen, 0.01) },
	} {
		p := newPack(t, wolves, entity.NewType("wolf"), wantingThePen())
		// The line has a quarter of the budget at least, and its front has half of that.
		patience := 8 * (wolves + 1) * p.longest / tickOfWork
		for id := uint64(firstWolf); id < firstWolf+wolves; {
			if !p.Resident(id).Route.WantsSearch {
				id++
				continue
			}
			patience--
			if patience < 0 {
				t.Fatalf("wolf %d starves %s", id, name)
			}
			p.do(hareID, rival)
			p.tick()
		}
	}
}

func TestAStoredRouteOfRelease01GoesRoundWhatIsInItsWay(t *testing.T) {
	behindPen := motion.Vec{X: 30, Y: 0.25}
	p := newPack(t, 1, entity.NewType("wolf"), &pb.Route{Speed: 20, Waypoints: []*schemas.Vector{geo.Vector(behindPen)}})
	for range 240 {
		p.tick()
	}
	if wolf := p.Resident(firstWolf); wolf.Motion.Position != behindPen || wolf.Route != nil || wolf.FallsShort {
		t.Fatalf("the wolf is at %v, with the route {%v}", wolf.Motion.Position, wolf.Route)
	}
}
