package gametest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestRequestsAreReadAsOtherLanguagesWriteThem(t *testing.T) {
	type offer struct {
		Number int            `json:"number"`
		To     game.ID        `json:"to"`
		Goods  map[string]int `json:"goods"`
		Notes  []string       `json:"notes"`
	}
	g := game.New()
	game.OnRequest(g, "offer", func(_ *game.Context, in offer) (string, error) { return fmt.Sprint(in), nil })
	level := game.NewTrait(g, "level", 0).OwnerWrites(func(*game.Context, int) error { return nil })
	g.Player().With(level)
	ann := gametest.New(t, g, gametest.Options{}).Join("ann")
	for text, wanted := range map[string]string{
		`{"number": 1.0, "to": 12.0, "goods": {"coin": 1e3}}`: "{1 12 map[coin:1000] []}",
		`{"goods": [], "notes": {}}`:                          "{0 0 map[] []}",
		`{"Number": 2, "To": null, "Goods": null}`:            "{2 0 map[] []}",
		`[]`:                         "{0 0 map[] []}",
		`{"number": 1.5}`:            "invalid offer: number must be a whole number",
		`{"goods": {"coin": "ten"}}`: "invalid offer: goods.coin must be a whole number",
		`{"to": 1.2345678901234e17}`: "invalid offer: to is not valid: an entity's id is a string of digits",
	} {
		var got string
		if err := ann.Call("offer", json.RawMessage(text), &got); err != nil {
			got = code(err) + " " + err.Error()
		}
		want(t, text, got, wanted)
	}
	want(t, "a trait write", ann.SetTrait(ann.ID(), "level", json.RawMessage("3.0")), nil)
	want(t, "one that others would round", code(ann.SetTrait(ann.ID(), "level", tooBig)), "invalid")
	want(t, "level", level.Get(ann.Entity()), 3)
}

const tooBig int64 = 12345678901234567

func TestAnIntegerThatJavaScriptWouldRoundReachesNoClient(t *testing.T) {
	h := newHoard[int64]()
	event := game.NewEvent[[]int64]("rolled")
	game.OnRequest(h.Game, "roll", func(*game.Context, none) (int64, error) { return tooBig, nil })
	w := gametest.New(t, h.Game, gametest.Options{})
	chest := w.Spawn("chest", at(0, 0))
	const remedy = "12345678901234567, which JavaScript cannot hold exactly; send an integer beyond ±9007199254740991 as a string"
	for _, hook := range []func(*game.Context){
		func(c *game.Context) { h.purse.Set(c, tooBig) },
		func(c *game.Context) { h.bag.Set(c, "a", tooBig) },
		func(c *game.Context) { c.Spawn(h.chest, at(0, 0), h.purse.Is(tooBig)) },
		func(c *game.Context) { event.ToRoom(c, []int64{tooBig}) },
	} {
		w.Do(chest, hook)
		wantFailure(t, w, remedy)
	}
	want(t, "an answer", code(w.Join("ann").Call("roll", nil, nil)), "internal")
	wantFailure(t, w, remedy)
	defer func() { want(t, "a first value is refused", strings.Contains(fmt.Sprint(recover()), remedy), true) }()
	game.NewTrait(game.New(), "seed", tooBig)
}

func TestBigIntegersStayExactOnTheServer(t *testing.T) {
	g := game.New()
	seed := game.NewTrait(g, "seed", tooBig, game.ServerOnly)
	reseed := game.NewMessage[int64](g, "reseed").On(g.Player().With(seed), func(c *game.Context, _ game.Sender, n int64) error {
		seed.Set(c, n)
		return nil
	})
	var steamID any
	g.OnJoin(func(_ *game.Context, claims map[string]any) error {
		steamID = claims["steam"]
		return nil
	})
	w := gametest.New(t, g, gametest.Options{})
	ann, err := w.JoinWith("ann", map[string]any{"steam": 76561197960287931})
	want(t, "login", err, nil)
	want(t, "a claim", steamID, any("76561197960287931"))
	w.Do(ann.ID(), func(c *game.Context) { reseed.SendDurable(c, c.ID(), seed.Get(c)+2) })
	w.Step(3)
	w.Crash()
	want(t, "seed", seed.Get(ann.Entity()), tooBig+2)
}
