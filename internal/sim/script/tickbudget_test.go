package script_test

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// toil spends nine tenths of a hook's budget in little time, and counts that in n. Five of those spend a tick's.
const toil = `
long = "a" * 720000
def toil(ctx):
    long == "" or long == "b"
    ctx.set("n", ctx.get("n") + 1)
`

var (
	// These are in two areas.
	here      = motion.Vec{X: -20, Z: 20}
	elsewhere = motion.Vec{X: 20, Z: 20}
)

func toiler(name, hooks string) string {
	return name + ": {traits: {n: 0}, " + contenttest.Script(toil+hooks) + "}"
}

// counts returns n of each entity of a type, from the lowest up.
func counts(w *gametest.World, n *game.Trait[int], kind string) (all []int) {
	for _, e := range w.Entities(kind) {
		all = append(all, n.Get(e))
	}
	slices.Sort(all)
	return all
}

func sum(numbers []int) (total int) {
	for _, number := range numbers {
		total += number
	}
	return total
}

func spawnMany(w *gametest.World, kind string, count int) {
	for range count {
		w.Spawn(kind, here)
	}
}

func TestThinkersOverTheTicksBudgetTakeTurns(t *testing.T) {
	g, n := counting()
	ticks := 0
	g.Type("clock").OnThink(0, func(*game.Context) { ticks++ })
	w := contenttest.Start(t, g, toiler("ant", "def on_think(ctx): toil(ctx)"), "")
	spawnMany(w, "ant", 150)
	w.Spawn("clock", here)
	before := sum(counts(w, n, "ant"))
	ticks = 0
	w.Step(90)
	got := counts(w, n, "ant")
	if thoughts := sum(got) - before; thoughts > 90*5 || got[0] < 2 || got[len(got)-1] > got[0]+2 {
		t.Errorf("%d thoughts in 90 ticks, from %d to %d for one ant", thoughts, got[0], got[len(got)-1])
	}
	if ticks != 90 {
		t.Errorf("an entity without a script thought %d times", ticks)
	}
}

func TestWhatTheBudgetPutsOffIsDoneOnceAndInOrder(t *testing.T) {
	const inOrder = `
def on_message(ctx, sender, name, data):
    if data == ctx.get("n"):
        toil(ctx)
`
	// The letters take 12 s, which is longer than one looks for its addressee.
	const letters = 3600
	for name, c := range map[string]struct {
		from    motion.Vec
		durable string
		count   int
	}{
		"letters":                   {here, "False", letters},
		"letters from another area": {elsewhere, "False", letters},
		"durable messages":          {here, "True", 200},
	} {
		t.Run(name, func(t *testing.T) {
			g, n := counting()
			w := contenttest.Start(t, g, toiler("sink", inOrder)+", "+toiler("source", `
def on_request(ctx, sender, name, data):
    for i in range(data["from"], data["from"] + 200):
        ctx.send(data["to"], "next", i, durable=`+c.durable+`)
`), "")
			sink, source, p := w.Spawn("sink", here), w.Spawn("source", c.from), w.Join("Ada")
			for from := 0; from < c.count; from += 200 {
				if err := p.CallEntity(source, "send", map[string]any{"to": sink, "from": from}, nil); err != nil {
					t.Fatal(err)
				}
			}
			w.Step(2)
			if got := counts(w, n, "sink")[0]; got == 0 || got > c.count/2 {
				t.Errorf("%d of %d were handled at once", got, c.count)
			}
			w.Step(c.count/5 + 60)
			expect(t, w, n, sink, c.count)
		})
	}
}

func TestTimersOverTheBudgetRingLater(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, toiler("bell", `
def on_spawn(ctx): ctx.after("ring", 1)
def on_timer(ctx, name): toil(ctx)
`), "")
	spawnMany(w, "bell", 200)
	w.Step(65)
	if rung := sum(counts(w, n, "bell")); rung == 0 || rung > 50 {
		t.Errorf("%d timers rang in their first ticks", rung)
	}
	w.Step(40)
	if got := counts(w, n, "bell"); got[0] != 1 || got[199] != 1 {
		t.Errorf("the bells rang from %d to %d times", got[0], got[199])
	}
}

func TestARequestWaitsNeitherForBusyEntitiesNorForABusyPlayer(t *testing.T) {
	g, _ := counting()
	w := contenttest.Start(t, g, toiler("ant", `
def on_spawn(ctx): ctx.send(ctx, "again")
def on_think(ctx): toil(ctx)
def on_request(ctx, sender, name, data): toil(ctx)
def on_message(ctx, sender, name, data):
    toil(ctx)
    ctx.send(ctx, "again")
`), "")
	spawnMany(w, "ant", 100)
	ant, greedy, modest := contenttest.IDs(w, "ant")[0], w.Join("Ada"), w.Join("Bob")
	greedy.Teleport(here)
	modest.Teleport(here)
	w.Run(time.Second)
	var waiting []*gametest.Pending
	for range 30 {
		waiting = append(waiting, greedy.Send(ant, "work", nil))
	}
	began := w.Tick()
	if err := modest.CallEntity(ant, "work", nil, nil); err != nil || w.Tick()-began > 6 {
		t.Errorf("after %d ticks, the answer is %v", w.Tick()-began, err)
	}
	for _, pending := range waiting {
		if err := pending.Wait(nil); err != nil {
			t.Fatal(err)
		}
	}
}
