package script_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// ask makes a request, and returns the answer's JSON, or else the failures that it caused.
func ask(w *gametest.World, id game.ID, name, data string) string {
	var answer json.RawMessage
	if err := w.Join("Ada").CallEntity(id, name, json.RawMessage(data), &answer); err != nil {
		return fmt.Sprint(err, w.Failures())
	}
	return string(answer)
}

func expectIn(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

const chestRequests = `
def on_request(ctx, sender, name, data):
    if name == "set":
        ctx.set(*data)
        return None
    return [ctx.get(trait) for trait in data]
`

func TestATraitWhoseKindTheFileChangedIsKept(t *testing.T) {
	w := contenttest.Start(t, game.New(), "chest: {traits: {gold: 5000}}", "")
	chest := w.Spawn("chest", motion.Vec{X: 9, Z: 9})
	contenttest.Apply(t, w, "chest: {traits: {gold: none}, "+contenttest.Script(chestRequests)+"}", "")
	misfit := fmt.Sprintf("trait gold of chest %d no longer fits its type: trait gold is of kind string, which 5000 is not", chest)
	expectIn(t, ask(w, chest, "get", `["gold"]`), misfit)
	expectIn(t, ask(w, chest, "set", `["gold", "lots"]`), misfit)
	contenttest.Apply(t, w, "chest: {traits: {gold: 0}, "+contenttest.Script(chestRequests)+"}", "")
	expectIn(t, ask(w, chest, "get", `["gold"]`), "[5000]")
}

func TestAScriptUpgradesItsEntitiesOnce(t *testing.T) {
	g := game.New()
	bag := game.NewRecord[int](g, "bag")
	g.Type("chest", bag)
	w := contenttest.Start(t, g, "chest: {traits: {gold: 5000, dust: 3}}", "")
	chest := w.Spawn("chest", motion.Vec{X: 9, Z: 9})
	w.Do(chest, func(c *game.Context) { bag.Set(c, "gem", 2) })
	contenttest.Apply(t, w, "chest: {traits: {gold: none}, "+contenttest.Script(chestRequests+`
version = 1
def on_upgrade(ctx, old):
    ctx.set("gold", "%d+%d+%d from %d" % (ctx.stored("gold"), ctx.stored("dust"), ctx.stored_rows("bag")["gem"], old))
    ctx.remove_trait("dust")
    ctx.remove_record("bag")
`)+"}", "")
	fresh := w.Spawn("chest", motion.Vec{X: 9, Z: 9})
	w.Crash()
	expectIn(t, ask(w, chest, "get", `["gold", "dust"]`), `["5000+3+2 from 0",null]`)
	expectIn(t, ask(w, fresh, "get", `["gold"]`), `["none"]`)
	e, _ := w.Entity(chest)
	if _, kept := bag.Get(e, "gem"); kept {
		t.Error("the record was not emptied")
	}
}

func TestAScriptsVersionMustBeClear(t *testing.T) {
	g := game.New()
	g.Player().Version(2, func(*game.Context, uint32) {})
	w := contenttest.Start(t, g, "", "")
	const hook = "def on_upgrade(ctx, old): pass\n"
	expectIn(t, fmt.Sprint(w.Apply(contenttest.File("rat: {"+contenttest.Script(hook)+"}", ""))), "on_upgrade needs a global such as version = 1")
	expectIn(t, fmt.Sprint(w.Apply(contenttest.File("player: {"+contenttest.Script(hook+"version = 3")+"}", ""))), "version is 3, but type player has version 2")
}

func TestAScriptWritesOnlyWhatItsReadersCanRead(t *testing.T) {
	g := game.New()
	g.Type("chest", game.NewTrait(g, "purse", struct{ Gold int }{}))
	w := contenttest.Start(t, g, "rat: {traits: {fleas: 0}}, chest: {traits: {serial: 0, seed: {default: 0, visibility: server}}, "+contenttest.Script(chestRequests)+"}", "")
	chest := w.Spawn("chest", motion.Vec{X: 9, Z: 9})
	expectIn(t, ask(w, chest, "set", `["purse", {"Gold": "lots"}]`), "trait purse: Gold must be a whole number")
	expectIn(t, ask(w, chest, "set", `["fleas", 1]`), "a chest has no trait fleas")
	expectIn(t, ask(w, chest, "set", `["serial", 12345678901234567]`), "JavaScript cannot hold")
	expectIn(t, ask(w, chest, "set", `["seed", 18446744073709551615]`), "null")
	expectIn(t, ask(w, chest, "get", `["seed"]`), "18446744073709551615, which JavaScript cannot hold")
}

func TestAScriptGetsWholeNumbersAsIntegers(t *testing.T) {
	w := contenttest.Start(t, game.New(), "chest: {"+contenttest.Script(`
def on_request(ctx, sender, name, data):
    return [list(range(data["count"])), type(data["share"]), ctx.find(data["id"]).type]
`)+"}", "")
	chest := w.Spawn("chest", motion.Vec{X: 9, Z: 9})
	w.Step(30)
	expectIn(t, ask(w, chest, "any", fmt.Sprintf(`{"count": 2.0, "share": 0.5, "id": %d.0}`, w.Join("Ada").ID())), `[[0,1],"float","player"]`)
}
