package script_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/contenttest"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestAScriptPins(t *testing.T) {
	w := contenttest.Start(t, game.New(), "player: {"+contenttest.Script(`
def on_request(ctx, sender, name, data):
    if name == "pin":
        ctx.pin("target", data)
        ctx.pin_group("party", "red")
        ctx.pin_group("guild", "oaks")
        ctx.unpin("guild")
`)+"}", "")
	ada := w.Join("Ada")
	if err := ada.Call("pin", []any{"12", 7}, nil); err != nil {
		t.Fatal(err)
	}
	var got []string
	w.Do(ada.ID(), func(c *game.Context) {
		for _, reason := range []string{"target", "party", "guild"} {
			ids, group := c.Pinned(reason)
			got = append(got, fmt.Sprint(ids)+group)
		}
	})
	if want := "[7 12] []red []"; strings.Join(got, " ") != want {
		t.Errorf("the pins are %v, want %s", got, want)
	}
}
