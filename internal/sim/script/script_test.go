package script_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func counting() (*game.Game, *game.Trait[int]) {
	g := game.New()
	return g, game.NewTrait(g, "n", 0)
}

func expect(t *testing.T, w *gametest.World, n *game.Trait[int], id game.ID, want int) {
	t.Helper()
	if e, ok := w.Entity(id); !ok {
		t.Fatalf("entity %v is gone", id)
	} else if got := n.Get(e); got != want {
		t.Fatalf("the %s has %d, want %d", e.Type(), got, want)
	}
}

func TestAChestGivesOnceAcrossABorder(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, "chest: {traits: {n: 7}, "+contenttest.Script(`
def on_request(ctx, sender, name, data):
    if not ctx.get("n"):
        ctx.refuse("empty", "the chest is empty")
    ctx.send(sender, "gold", {"n": ctx.get("n")}, durable=True)
    ctx.emit("opened", data, to=sender)
    ctx.set("n", 0)
    return [name, len(ctx.nearby(30, type="player"))]
`)+"}, player: {traits: {n: 1}, "+contenttest.Script(`
def on_message(ctx, sender, name, data):
    ctx.set("n", ctx.get("n") + data["n"])
`)+"}", "")
	p, chest := w.Join("Ada"), w.Spawn("chest", motion.Vec{X: 10})
	w.Run(time.Second)
	var answer []any
	if err := p.CallEntity(chest, "open", "gently", &answer); err != nil || fmt.Sprint(answer) != "[open 1]" {
		t.Fatal(answer, err)
	}
	if err := p.CallEntity(chest, "open", nil, nil); gametest.Code(err) != "empty" || strings.Contains(err.Error(), ".star") {
		t.Fatal(err)
	}
	w.Run(time.Second)
	expect(t, w, n, p.ID(), 8)
	if !slices.ContainsFunc(p.Events(), func(e gametest.Event) bool { return e.Name == "opened" && string(e.Data) == `"gently"` }) {
		t.Fatal("no event")
	}
}

func TestASceneFurnishesItsRoomAndTriggersFire(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, "plate: {traits: {n: 0}, trigger: [4, 2, 4], "+contenttest.Script(`
def on_enter(ctx, other): ctx.set("n", ctx.get("n") + other.get("n", 10))
def on_exit(ctx, id): ctx.walk_to((10, 0, 20), speed=20)
def on_arrive(ctx): ctx.remove()
`)+"}", contenttest.Script(`def on_spawn(ctx): ctx.spawn("plate", (-20, 0, 20), traits={"n": 5})`))
	p := w.Join("Ada")
	p.Teleport(motion.Vec{X: -20, Z: 20})
	w.Run(time.Second)
	expect(t, w, n, contenttest.IDs(w, "plate")[0], 15)
	p.Teleport(motion.Vec{X: -40})
	w.Until(func() bool { return len(w.Entities("plate")) == 0 })
}

func TestTheFilesAttackSendsItsMessage(t *testing.T) {
	g, n := counting()
	game.NewMessage[int](g, "bite").On(g.Player().With(n), func(c *game.Context, _ game.Sender, damage int) error {
		n.Set(c, n.Get(c)+damage)
		return nil
	})
	w := contenttest.Start(t, g, "wolf: {ai: {chase: {range: 30}, attack: {range: 2, every: 100, message: bite, data: 9}}}", "spawns: {wolf: {type: wolf, at: [10, 0, 5]}}")
	p := w.Join("Ada")
	w.Run(20 * time.Second)
	expect(t, w, n, p.ID(), 9)
}

func TestApplyReplacesAScriptAndSwitchesScripting(t *testing.T) {
	clock := func(by string) string {
		return "clock: {traits: {n: 0}, " + contenttest.Script(`
def on_spawn(ctx): ctx.after("tick", 1)
def on_request(ctx, sender, name, data): pass
def on_timer(ctx, name):
    ctx.set("n", ctx.get("n") + `+by+`)
    ctx.after(name, 1)
`) + "}"
	}
	g, n := counting()
	w := contenttest.Start(t, g, clock("1"), "")
	id := w.Spawn("clock", motion.Vec{X: -9, Z: 9})
	w.Run(1500 * time.Millisecond)
	if err := w.Apply(contenttest.File(clock("nonsense"), "")); err == nil || !strings.Contains(err.Error(), "test.star:5") {
		t.Fatal(err)
	}
	w.Run(time.Second)
	expect(t, w, n, id, 2)
	contenttest.Apply(t, w, clock("100"), "scripting: false")
	w.Run(3 * time.Second)
	expect(t, w, n, id, 2)
	if err := w.Join("Ada").CallEntity(id, "read", nil, nil); gametest.Code(err) != "unavailable" {
		t.Fatal(err)
	}
	contenttest.Apply(t, w, clock("100"), "")
	w.Run(time.Second)
	expect(t, w, n, id, 102)
}

func TestAFailingScriptNamesItsLineAndChangesNothing(t *testing.T) {
	for line, want := range map[string]string{
		"while True: pass":                          "budget",
		`x = "a" * 500000000`:                       "budget",
		"x = [0] * 500000000":                       "budget",
		"x = list(range(2000000000))":               "budget",
		"max(*range(2000000000))":                   "budget",
		"x = []; x += range(2000000000)":            "budget",
		"x = {0: 'a'}; x[0] *= 500000000":           "budget",
		"for i in range(40): s += s":                "budget",
		"for i in range(40): big *= big":            "budget",
		"for i in range(40): s = s.replace('a', s)": "budget",
		"for i in range(40): s = s.join([s, s])":    "budget",
		"for i in range(60): s = (s, s); {s: 1}":    "budget",
		"for i in range(60): s = [s, s]; str(s)":    "budget",
		"SEEN.append(1)":                            "frozen",
		"ctx.set('n', 'text')":                      "kind integer",
		"ctx.set('m', 1)":                           `trait "m"`,
		"ctx.after('a b', 1)":                       "timer",
		"ctx.send(ctx, 'a b')":                      "message name",
		"ctx.send(ctx, 'areamesh.retire')":          "does not start",
		"ctx.emit('e', float('nan'))":               "NaN",
		"ctx.walk_to((0, 0))":                       "want (x, y, z)",
		"ctx.set_target(None)":                      `"bad" has no ai`,
		"ctx.spawn('player')":                       "cannot be spawned",
	} {
		t.Run(line, func(t *testing.T) {
			g, n := counting()
			w := contenttest.Start(t, g, "gem: {}, bad: {traits: {n: 0}, "+contenttest.Script("SEEN = []\ndef on_spawn(ctx):\n  s, big = 'aa', 3; ctx.set('n', 1); ctx.spawn('gem')\n  "+line)+"}", "")
			id := w.Spawn("bad", motion.Vec{X: 9, Z: 9})
			w.Step(2)
			if failures := fmt.Sprint(w.Failures()); !strings.Contains(failures, "test.star:4:") || !strings.Contains(failures, want) {
				t.Fatal(failures)
			}
			expect(t, w, n, id, 0)
			contenttest.ExpectCount(t, w, "gem", 0)
		})
	}
}

func TestMeteringKeepsTheLanguagesMeaning(t *testing.T) {
	if _, err := contenttest.Rules(t, game.New(), "", contenttest.Script(`
def same(got, want):
    if got != want: fail(got, want)
def check(a=1 + 1, *rest, **named):
    calls, table = [], {"k": [1]}
    alias = table["k"]
    def key():
        calls.append(1)
        return "k"
    table[key()] += [2]
    same((alias, calls), ([1, 2], [1]))
    a <<= 3; a //= 3; a %= 3; a |= 4; a -= 1
    same((-a, rest, named), (-5, (3,), {"z": 1}))
    same([x * 2 for x in range(5) if x not in (1, 2)][1:], [6, 8])
    same({k: v for k, v in zip("ab".elems(), (1, 2))}, dict(a=1, b=2))
    same(sorted(["bb", "a"], key=lambda s: len(s)) + sorted([2, -3], key=abs), ["a", "bb", 2, -3])
    same("%d-%s" % (1, "x") if 0 or 1 < 2 else 1 // 0, "{}-{}".format(1, "x"))
    many = []
    for i in range(2000): many.append(math.floor(i / 2))
check(*[2, 3], **{"z": 1})
`)); err != nil {
		t.Fatal(err)
	}
}

func TestMistakesNameTheirLineOrKey(t *testing.T) {
	for _, c := range [][3]string{
		{"", contenttest.Script("\nload('a', 'b')"), "test.star:2:1: a script cannot load"},
		{"", contenttest.Script("\n\ndef on_spawn(ctx)"), "test.star:3"},
		{"", contenttest.Script("def on_spwan(ctx): pass"), "test.star:1:1: there is no hook on_spwan"},
		{"", contenttest.Script("def on_timer(ctx): pass"), "takes (ctx, name)"},
		{"", contenttest.Script("\nwhile True: pass"), "test.star:2"},
		{"", contenttest.Script("x = time.now()"), "undefined: time"},
		{"", "spawns: {a: {type: dragon, at: [0, 0, 0]}}", "scenes.field.spawns.a: neither"},
		{"rat: {}", "spawns: {a: {type: rat, at: [0, 0, 0], traits: {n: 1.5}}}", "kind integer"},
		{"rat: {traits: {n: text}}", "", "types.rat.traits.n"},
		{"rat: {traits: {n: {default: 1, visibility: server}}}", "", "other options"},
	} {
		g, _ := counting()
		if _, err := contenttest.Rules(t, g, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s%s: got %v, want %s", c[0], c[1], err, c[2])
		}
	}
}
