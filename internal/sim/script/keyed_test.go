package script_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

var oaks = game.Address{Type: "guild", Key: "oaks"}

const guildScript = `
def on_call(ctx, sender, name, amount):
    ctx.set_row("paid", sender.owner, ctx.row("paid", sender.owner, 0) + amount)
    if amount > 5:
        ctx.refuse("too_much", "%s takes at most 5" % ctx.key)
    ctx.set("n", ctx.get("n") + amount)
    ctx.emit("paid", amount, to="watchers")
    ctx.after("thank", 60)
    return [ctx.key, ctx.get("n"), ctx.row_count("paid")]

def on_timer(ctx, name):
    for player, amount in ctx.rows("paid").items():
        ctx.ask(address("player", player), "thanks", amount)

def on_answer(ctx, addressee, name, data, online):
    if not online:
        ctx.remove_row("paid", addressee.owner)

def on_message(ctx, sender, name, data):
    ctx.send(sender, "echo", ctx.key + ctx.scene, durable=True)
`

const memberScript = `
def on_request(ctx, sender, name, data):
    guild = address("guild", "oaks")
    if name == "pay":
        ctx.set("n", ctx.get("n") - data)
        ctx.watch(guild)
        ctx.pass_on(guild, "deposit", data)
    elif name == "ping":
        ctx.send(guild, "ping", durable=True)
    elif name == "quit":
        watched = ctx.watched()
        ctx.unwatch(guild)
        return [watched == [guild], ctx.account["type"], ctx.watched(), ctx.get("heard")]

def note(ctx, text):
    ctx.set("heard", ctx.get("heard") + text + ";")

def on_answer(ctx, addressee, name, data, answer):
    note(ctx, "%s %s %d" % (addressee.key, name, answer[1]))

def on_refused(ctx, addressee, name, data, reason):
    ctx.set("n", ctx.get("n") + data)
    note(ctx, reason.message)

def on_message(ctx, sender, name, data):
    note(ctx, data)

def on_call(ctx, sender, name, amount):
    ctx.set("n", ctx.get("n") + 100 * amount)
    return ctx.online
`

func guildTypes(script string) string {
	return "guild: {keyed: true, traits: {n: 0}, records: {paid: {}}, " + contenttest.Script(script) + "}, " +
		"player: {traits: {n: 10, heard: ''}, " + contenttest.Script(memberScript) + "}"
}

func TestAScriptedGuildTakesCallsRestsAndWakes(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, guildTypes(guildScript), "")
	p := w.Join("Ada")
	var answer []any
	if err := p.Call("pay", 3, &answer); err != nil || fmt.Sprint(answer) != "[oaks 3 1]" {
		t.Fatal(answer, err)
	}
	w.Rest()
	if err := p.Call("pay", 6, nil); gametest.Code(err) != "too_much" {
		t.Fatal(err)
	}
	w.Run(time.Second)
	if err := p.Call("pay", 1, nil); err != nil {
		t.Fatal(err)
	}
	if err := p.Call("ping", nil, nil); err != nil {
		t.Fatal(err)
	}
	w.Run(time.Second)
	expect(t, w, n, p.ID(), 6)
	if seen, err := p.Watched(oaks); err != nil || n.Get(seen) != 4 {
		t.Fatalf("watching: %v", err)
	}
	if !slices.ContainsFunc(p.Events(), func(e gametest.Event) bool { return e.Name == "paid" && string(e.Data) == "1" }) {
		t.Error("the watcher heard no event")
	}
	want := "[true @account [] oaks deposit 3;oaks takes at most 5;oaks deposit 4;oaks;]"
	if err := p.Call("quit", nil, &answer); err != nil || fmt.Sprint(answer) != want {
		t.Fatal(answer, err)
	}

	// The timer wakes the guild, and its call wakes the character.
	p.Leave()
	w.Rest()
	w.Run(62 * time.Second)
	guild, _ := w.Keyed(oaks)
	for player := range game.StoredRows[int](guild, "paid") {
		t.Errorf("%s still has a row", player)
	}
	expect(t, w, n, w.Join("Ada").ID(), 406)

	w.Rest()
	contenttest.Apply(t, w, guildTypes(guildScript+`
version = 1
def on_upgrade(ctx, old_version):
    ctx.set("n", ctx.get("n") * 10)
`), "")
	if err := w.Call(oaks, "deposit", 1, &answer); err != nil || fmt.Sprint(answer) != "[oaks 41 1]" {
		t.Fatal(answer, err)
	}
	if err := w.Apply(contenttest.File("player: {}", "")); err == nil || !strings.Contains(err.Error(), "every guild would be disabled") {
		t.Errorf("removing the type: %v", err)
	}
	if err := w.ForceApply(contenttest.File("guild: {}", "")); err == nil || !strings.Contains(err.Error(), "keyed cannot change") {
		t.Errorf("giving the type a place: %v", err)
	}
}

func TestAKeyedScriptRunsWhereverScriptingIsOff(t *testing.T) {
	g, _ := counting()
	w := contenttest.Start(t, g, guildTypes(guildScript), "scripting: false")
	if err := w.Call(oaks, "deposit", 1, nil); err != nil {
		t.Fatal(err)
	}
}

func TestAScenesScriptTakesTheOutcomesOfStrandedCalls(t *testing.T) {
	g, n := counting()
	w := contenttest.Start(t, g, "pile: {traits: {n: 0}}, guild: {keyed: true, traits: {n: 0}, records: {paid: {}}, "+contenttest.Script(guildScript)+
		"}, mayfly: {"+contenttest.Script(`
def on_spawn(ctx):
    ctx.ask(address("guild", "oaks"), "deposit", 2)
    ctx.ask(address("guild", "oaks"), "deposit", 7)
    ctx.remove()
def on_answer(ctx, addressee, name, data, answer):
    pass
def on_refused(ctx, addressee, name, data, reason):
    pass
`)+"}", contenttest.Script(`
def on_stranded_call(ctx, name, data, answer, reason):
    ctx.spawn("pile", traits={"n": -data if reason else answer[1]})
`))
	w.Spawn("mayfly", motion.Vec{X: 10})
	w.Until(func() bool { return len(w.Entities("pile")) == 2 })
	piles := w.Entities("pile")
	if got := slices.Sorted(slices.Values([]int{n.Get(piles[0]), n.Get(piles[1])})); !slices.Equal(got, []int{-7, 2}) {
		t.Errorf("the piles have %v", got)
	}
}

// scriptedProbe runs a world whose keyed entity probe/a answers each call with the expression of that number.
func scriptedProbe(t *testing.T, g *game.Game, expressions []string) (ask func(int) (string, error)) {
	source := "def on_call(ctx, sender, name, data):\n    return [lambda: " + strings.Join(expressions, ", lambda: ") + "][data]()\n"
	w := contenttest.Start(t, g, "probe: {keyed: true, records: {notes: {}, counts: {}}, "+contenttest.Script(source)+"}", "")
	return func(i int) (string, error) {
		var answer any
		err := w.Call(game.Address{Type: "probe", Key: "a"}, "evaluate", i, &answer)
		if failures := w.Failures(); len(failures) > 0 {
			err = failures[0]
		}
		return fmt.Sprint(answer), err
	}
}

func TestRecordsAndAddressesInAScript(t *testing.T) {
	g := game.New()
	game.NewRecord[int](g, "counts")
	game.NewRecord[int](g, "elsewhere")
	cases := [][2]string{
		{`[ctx.set_row("notes", key, [key]) for key in ["b", "", "c", "a"]] and ctx.rows("notes").keys()`, "[ a b c]"},
		{`ctx.rows("notes", after="", limit=2)`, "map[a:[a] b:[b]]"},
		{`[ctx.remove_row("notes", "b"), ctx.row("notes", "b", 7), ctx.row_count("notes"), ctx.rows("elsewhere")]`, "[<nil> 7 3 map[]]"},
		{`ctx.set_row("counts", "a", "many")`, "a row of record counts"},
		{`ctx.set_row("elsewhere", "a", 1)`, "a probe has no record elsewhere"},
		{`ctx.row("nots", "a")`, `no type declares a record "nots"`},
		{`ctx.set_row("notes", "k" * 129, 1)`, "at most 128 bytes"},
		{`[ctx.set_row("notes", str(i), "x" * 8000) for i in range(40)]`, "256 KiB"},
		{`ctx.rows("notes", limit=-1)`, "want 0 or more"},
		{`[ctx.row_count("notes"), ctx.account, ctx.online]`, "[3 <nil> false]"},
		{`ctx.ask(address("probe", ""), "x")`, "the key of a probe is empty"},
		{`ctx.ask(address("scene", "a"), "x")`, "not a keyed type"},
		{`ctx.ask({"key": "a"}, "x")`, "want an address"},
		{`ctx.send(ctx, "x")`, "must be durable"},
		{`ctx.spawn("probe")`, "is not spawned"},
		{`ctx.nearby(5)`, "in no room"},
		{`ctx.watch(ctx)`, "only a player can watch"},
		{`ctx.set_score("none", "b", "m", 1)`, `declares an index "none"`},
	}
	var expressions []string
	for _, c := range cases {
		expressions = append(expressions, c[0])
	}
	ask := scriptedProbe(t, g, expressions)
	for i, c := range cases {
		if got, err := ask(i); got != c[1] && (err == nil || !strings.Contains(err.Error(), c[1])) {
			t.Errorf("%s: got %s and the error %v, want %s", c[0], got, err, c[1])
		}
	}
}

func TestScriptsUseIndexesAndAskForPresence(t *testing.T) {
	g := game.New()
	index.New[struct{}](g, "times", index.Options{})
	file := contenttest.File("player: {traits: {heard: []}, "+contenttest.Script(`
def on_request(ctx, sender, name, data):
    if name == "score":
        for member, score in data.items():
            ctx.set_score("scores", "b", member, score, member.upper())
            ctx.set_score("times", "b", member, score)
        ctx.remove_score("scores", "b", "cy")
        ctx.ask_presence(address("player", ctx.owner), "where")
    elif name == "top":
        ctx.ask_index("times", "b", member="cy")
        ctx.pass_to_index("scores", "b", limit=1)
    elif name == "drop":
        ctx.drop_board("scores", "b")
    return ctx.get("heard")

def on_answer(ctx, addressee, name, data, answer):
    if name == "where":
        ctx.set("heard", ctx.get("heard") + [answer["online"]])
    elif name == "index.times.query":
        ctx.set("heard", ctx.get("heard") + [answer["entries"][0]["rank"]])
`)+"}", "")
	w := gametest.New(t, g, gametest.Options{World: append(file, "indexes: {scores: {descending: true}}\n"...)})
	p := w.Join("Ada")
	for _, step := range [][2]string{
		{"score", "[]"},
		{"top", "{[{1 bob 2 BOB}] 2}"},
		{"drop", "[true 3]"},
		{"top", "{[] 0}"},
	} {
		var heard any
		var page index.Page[string]
		got := func() string { return fmt.Sprint(heard) }
		var into any = &heard
		if step[0] == "top" {
			into = &page
			got = func() string { return fmt.Sprintf("{%v %d}", page.Entries, page.Total) }
		}
		if err := p.Call(step[0], map[string]int{"ann": 1, "bob": 2, "cy": 3}, into); err != nil || got() != step[1] {
			t.Fatalf("%s: got %s and the error %v, want %s", step[0], got(), err, step[1])
		}
		w.Run(time.Second)
	}
}

func TestAKeyedScriptOpensARoomAndHearsOfIt(t *testing.T) {
	file := contenttest.File("match: {keyed: true, records: {heard: {}}, "+contenttest.Script(`
def on_call(ctx, sender, name, player):
    return ctx.open_room("arena", players=[player, "nobody"]) + ctx.room_key
def on_room_opened(ctx, room):
    ctx.set_row("heard", "opened", room)
def on_player_missed(ctx, player, reason):
    ctx.set_row("heard", player, reason.code)
`)+"}", "")
	w := gametest.New(t, game.New(), gametest.Options{World: append(file, "  arena: {kind: multi_clone}\n"...)})
	p, match := w.Join("Ada"), game.Address{Type: "match", Key: "final"}
	var room string
	if err := w.Call(match, "start", p.Entity().Owner(), &room); err != nil {
		t.Fatal(err)
	}
	w.Until(func() bool { return p.Room() == room })
	w.Run(2 * time.Second)
	e, exists := w.Keyed(match)
	if !exists {
		t.Fatal("the match has heard nothing")
	}
	if heard := maps.Collect(game.StoredRows[string](e, "heard")); heard["opened"] != room || heard["nobody"] != "not_found" {
		t.Errorf("the match has heard %v", heard)
	}
}
