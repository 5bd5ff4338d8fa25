package gametest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

type pinOrder struct {
	Reason, Group string
	IDs           []game.ID
	Refuse        bool
}

func TestPinsAreBoundedSavedAndUndoneWithTheirHook(t *testing.T) {
	t.Parallel()
	g := game.New()
	game.OnRequest(g, "pin", func(c *game.Context, o pinOrder) (bool, error) {
		if o.Group != "" {
			c.PinGroup(o.Reason, o.Group)
		} else {
			c.Pin(o.Reason, o.IDs...)
		}
		if o.Refuse {
			return false, game.Refuse("no", "not after all")
		}
		return true, nil
	})
	game.OnRequest(g, "pinned", func(c *game.Context, reason string) (string, error) {
		ids, group := c.Pinned(reason)
		return fmt.Sprint(ids) + group, nil
	})
	w := gametest.New(t, g, gametest.Options{})
	ada := w.Join("Ada")
	pin := func(o pinOrder, wantCode string) {
		t.Helper()
		if err := ada.Call("pin", o, nil); gametest.Code(err) != wantCode {
			t.Fatalf("%+v gave %v, want %q", o, err, wantCode)
		}
	}
	expect := func(reason, want string) {
		t.Helper()
		var got string
		if err := ada.Call("pinned", reason, &got); err != nil || got != want {
			t.Fatalf("the pin %s is %s, want %s: %v", reason, got, want, err)
		}
	}
	pin(pinOrder{Reason: "target", IDs: []game.ID{5}}, "")
	pin(pinOrder{Reason: "target", IDs: []game.ID{1 << 63, 0, 7, 7}}, "")
	pin(pinOrder{Reason: "target", IDs: []game.ID{9}, Refuse: true}, "no")
	var tooMany []game.ID
	for id := range game.ID(game.MaxPinned + 1) {
		tooMany = append(tooMany, id+1)
	}
	pin(pinOrder{Reason: "target", IDs: tooMany}, "too_large")
	pin(pinOrder{IDs: []game.ID{9}}, "invalid")
	pin(pinOrder{Reason: "party", Group: strings.Repeat("x", 129)}, "invalid")
	for i := range game.MaxPinReasons - 1 {
		pin(pinOrder{Reason: fmt.Sprint("r", i), Group: `"red"`}, "")
	}
	pin(pinOrder{Reason: "more", IDs: tooMany[1:]}, "too_large")
	pin(pinOrder{Reason: "r0"}, "")
	pin(pinOrder{Reason: "more", IDs: tooMany[1:]}, "")

	ada.Leave()
	ada = w.Join("Ada")
	expect("target", "[7 9223372036854775808]")
	expect("r0", "[]")
	expect("r1", `[]"red"`)
}
