package script_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestTheManualsShopTakesCommandsAndPublishes(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/scripts.md")
	if err != nil {
		t.Fatal(err)
	}
	w := gametest.New(t, game.New(), gametest.Options{World: regexp.MustCompile("name: shop\n[^`]*").Find(manual)})
	ada := w.Join("Ada")
	ada.Leave()
	type sale struct {
		Player string `json:"player,omitempty"`
		Gems   int    `json:"gems"`
	}
	for _, key := range []string{"first", "first", "second"} {
		if err := w.CommandWithKey(key, ada.Address(), "buy_gems", sale{Gems: 5}, nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Command(ada.Address(), "sell_gems", nil, nil); gametest.Code(err) != "no_handler" {
		t.Errorf("another command gave %v", err)
	}
	if err := w.Join("Ada").Call("buy_gems", sale{Gems: 5}, nil); gametest.Code(err) != "unknown_request" {
		t.Errorf("a client's request of that name gave %v", err)
	}
	if got := gametest.Outbox[sale](w, "sales"); !slices.Equal(got, []sale{{"Ada", 5}, {"Ada", 5}}) {
		t.Errorf("the sales are %v", got)
	}
}

const tellerScript = `
def on_command(ctx, name, data):
    ctx.publish(data, name)
    if name == "refuse":
        ctx.refuse("no", "not today")
    ctx.pass_on(address("guild", "oaks"), "deposit", 3)
`

func TestAScriptsCommandGivesWayToGoAndCanBePassedOn(t *testing.T) {
	g := game.New()
	game.NewOutbox[string](g, "log")
	game.OnCommand(g.Player(), "in_go", func(*game.Context, string) (string, error) { return "Go", nil })
	w := contenttest.Start(t, g, "guild: {keyed: true, "+contenttest.Script("def on_call(ctx, sender, name, n): return ctx.key * n")+"}, "+
		"player: {"+contenttest.Script(tellerScript)+"}", "")
	ada := w.Join("Ada").Address()
	for name, want := range map[string]string{"in_go": "Go", "pay": "oaksoaksoaks"} {
		var answer string
		if err := w.Command(ada, name, "log", &answer); err != nil || answer != want {
			t.Errorf("%s gave %q and %v", name, answer, err)
		}
	}
	if err := w.Command(ada, "refuse", "log", nil); gametest.Code(err) != "no" {
		t.Errorf("a refusal gave %v", err)
	}
	for outbox, words := range map[string]string{"lgo": `declares an outbox "lgo"`, "areamesh.failed_jobs": "does not start with areamesh."} {
		err := w.Command(ada, "pay", outbox, nil)
		if failures := w.Failures(); gametest.Code(err) != "internal" || len(failures) != 1 || !strings.Contains(failures[0].Error(), words) {
			t.Errorf("publishing to %s gave %v, and the failures %v", outbox, err, failures)
		}
	}
	if got := gametest.Outbox[string](w, "log"); !slices.Equal(got, []string{"pay"}) {
		t.Errorf("the outbox has %q", got)
	}
	err := w.Apply(append(contenttest.File("", ""), "outboxes: [areamesh.mine]"...))
	if err == nil || !strings.Contains(err.Error(), "kept for the engine") {
		t.Errorf("declaring one of the engine's outboxes gave %v", err)
	}
}
