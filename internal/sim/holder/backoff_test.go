package holder_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

const meadow = "{name: test, scenes: {meadow: {tick_rate: 20}}}"

// flock is a world of geese, whose tick hooks end as the test says.
type flock struct {
	*gametest.World
	outcome func(goose game.ID) error
	// runs holds the ticks on which each goose's hook has run.
	runs map[game.ID][]uint64
}

var errBug = errors.New("a bug")

func newFlock(t *testing.T, size int) (*flock, []game.ID) {
	f := &flock{runs: map[game.ID][]uint64{}, outcome: func(game.ID) error { return nil }}
	g := game.New()
	g.Type("goose").OnTick(func(c *game.Context) {
		f.runs[c.ID()] = append(f.runs[c.ID()], c.Tick())
		if err := f.outcome(c.ID()); err != nil {
			c.Fail(err)
		}
	})
	f.World = gametest.New(t, g, gametest.Options{World: []byte(meadow)})
	var geese []game.ID
	for range size {
		geese = append(geese, f.Spawn("goose", motion.Vec{}))
	}
	f.Step(2)
	return f, geese
}

// run returns how often the hook ran in all.
func (f *flock) run(d time.Duration, outcome func(game.ID) error) (total int) {
	clear(f.runs)
	f.outcome = outcome
	for range int(d / (50 * time.Millisecond)) {
		f.Step(1)
		f.Failures()
	}
	for _, ticks := range f.runs {
		total += len(ticks)
	}
	return total
}

func always(err error) func(game.ID) error { return func(game.ID) error { return err } }

func TestAHookThatKeepsFailingWaitsEverLongerUntilItWorks(t *testing.T) {
	f, geese := newFlock(t, 1)
	f.run(100*time.Second, always(errBug))
	var waits []uint64
	for i, tick := range f.runs[geese[0]][1:] {
		waits = append(waits, tick-f.runs[geese[0]][i])
	}
	if want := []uint64{1, 1, 20, 40, 80, 160, 320, 640, 640}; !slices.Equal(waits, want) {
		t.Errorf("the waits are %v ticks, want %v", waits, want)
	}
	f.run(32*time.Second, always(nil))
	if ran := f.run(time.Second, always(nil)); ran != 20 {
		t.Errorf("the hook that works again ran %d times in a second", ran)
	}
	if ran := f.run(time.Second/2, always(errBug)); ran != 3 {
		t.Errorf("after it had worked, it failed %d times before its next wait", ran)
	}
}

func TestRefusalsAndOddFailuresAreNotBackedOff(t *testing.T) {
	f, _ := newFlock(t, 40)
	if ran := f.run(time.Second, always(game.Refuse("tired", "not now"))); ran != 40*20 {
		t.Errorf("hooks that refuse ran %d times", ran)
	}
	halfTheTime := func(goose game.ID) error {
		if (uint64(goose)+f.Tick())%2 == 0 {
			return errBug
		}
		return nil
	}
	if ran := f.run(time.Second, halfTheTime); ran != 40*20 {
		t.Errorf("hooks that fail on every other tick ran %d times", ran)
	}
}

func TestAFailingTypeTriesOnAFewEntitiesAndRecoversAsAWhole(t *testing.T) {
	const size = 400
	f, _ := newFlock(t, size)
	// Each on its own would have failed six times.
	if ran := f.run(10*time.Second, always(errBug)); ran > size+2*32+10*16 || len(f.runs) != size {
		t.Errorf("%d geese failed %d times", len(f.runs), ran)
	}
	f.run(5*time.Second, always(nil))
	if ran := f.run(time.Second, always(nil)); ran != size*20 {
		t.Errorf("after the recovery, the hooks ran %d times in a second", ran)
	}
}

func TestAFailingTypeHoldsNoEntityBackThatHasNotFailed(t *testing.T) {
	f, _ := newFlock(t, 100)
	f.run(5*time.Second, always(errBug))
	f.outcome = always(nil)
	newcomer := f.Spawn("goose", motion.Vec{})
	f.run(time.Second, func(goose game.ID) error {
		if goose == newcomer {
			return nil
		}
		return errBug
	})
	if ran := len(f.runs[newcomer]); ran != 20 {
		t.Errorf("the goose that works ran %d times in a second", ran)
	}
}

func TestANewWorldFileEndsEveryWait(t *testing.T) {
	f, _ := newFlock(t, 50)
	f.run(20*time.Second, always(errBug))
	f.outcome = always(nil)
	if err := f.Apply([]byte("{name: test, types: {duck: {}}, scenes: {meadow: {tick_rate: 20}}}")); err != nil {
		t.Fatal(err)
	}
	if ran := f.run(time.Second, always(nil)); ran != 50*20 {
		t.Errorf("the hooks ran %d times in the next second", ran)
	}
}

func TestBadRequestsSlowOnlyThePlayerWhoSendsThem(t *testing.T) {
	g := game.New()
	game.OnRequest(g, "divide", func(_ *game.Context, by int) (int, error) {
		if by < 0 {
			return 0, game.Refuse("invalid", "it must not be negative")
		}
		return 12 / by, nil
	})
	w := gametest.New(t, g, gametest.Options{World: []byte(meadow)})
	ada, bob := w.Join("Ada"), w.Join("Bob")
	ticksFor := func(p *gametest.Player, by int, want string) uint64 {
		t.Helper()
		began := w.Tick()
		if err := p.Call("divide", by, nil); gametest.Code(err) != want {
			t.Fatalf("dividing by %d gives %v", by, err)
		}
		w.Failures()
		return w.Tick() - began
	}
	usual := ticksFor(bob, 1, "")
	for range 40 {
		if took := ticksFor(ada, -1, "invalid"); took != usual {
			t.Fatalf("a refusal took %d ticks", took)
		}
	}
	for range 40 {
		ticksFor(ada, 0, "internal")
	}
	if took := ticksFor(bob, 1, ""); took != usual {
		t.Errorf("another player's request took %d ticks", took)
	}
	if first, second := ticksFor(ada, 1, ""), ticksFor(ada, 1, ""); first < 30 || first > 41 || second != usual {
		t.Errorf("her next good requests took %d and %d ticks", first, second)
	}
}
