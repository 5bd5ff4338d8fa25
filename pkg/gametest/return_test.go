package gametest_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestAReturnedMessageTellsWhy(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		shelf := game.NewRecord[string](g, "shelf")
		returned, stranded := map[string]string{}, map[string]string{}
		note := game.NewMessage[string](g, "note")
		note.OnReturn(g.Type("post"), func(c *game.Context, _ game.Sender, text string) { returned[text] = c.ReturnReason().Code })
		note.OnStranded(func(c *game.Context, text string) { stranded[text] = c.ReturnReason().Code })
		note.On(g.Type("vow"), func(*game.Context, game.Sender, string) error { return game.Refuse("vow", "no post") })
		note.On(g.Type("internal"), func(*game.Context, game.Sender, string) error { return errors.New("a bug") })
		note.On(g.Type("too_large", shelf), func(c *game.Context, _ game.Sender, _ string) error {
			for _, key := range strings.Split("abcdefghijklmnopqrstuvwxyz", "") {
				shelf.Set(c, key, strings.Repeat("x", 8000))
			}
			return nil
		})
		g.Type("no_handler")
		w := open(t, g, cut)
		addressees, reasons := map[string]game.ID{"not_found": 9999}, map[string]string{"not_found": "not_found"}
		for _, name := range []string{"vow", "internal", "too_large", "no_handler"} {
			addressees[name] = w.Spawn(name, at(-10, 10))
			reasons[name] = name
		}
		for _, stays := range []bool{true, false} {
			w.Do(w.Spawn("post", at(10, 10)), func(c *game.Context) {
				want(t, "the reason in another hook", c.ReturnReason(), game.ReturnReason{})
				for name, to := range addressees {
					note.SendDurable(c, to, name)
				}
				if !stays {
					c.Remove()
				}
			})
		}
		w.Run(4 * time.Second)
		want(t, "returned", returned, reasons)
		want(t, "stranded", stranded, reasons)
		want(t, "failures, for the bug and for the lack of room", len(w.Failures()), 4)
	})
}

func TestAMessageWhoseLastHookFailsIsKept(t *testing.T) {
	for _, hook := range []string{"return", "stranded"} {
		t.Run(hook, func(t *testing.T) {
			g, broken, refunded := game.New(), true, 0
			refund := func(c *game.Context, n int) {
				if broken {
					c.Fail(errors.New("a bug"))
					return
				}
				refunded += n
			}
			gift := game.NewMessage[int](g, "gift")
			if hook == "return" {
				gift.OnReturn(g.Player(), func(c *game.Context, _ game.Sender, n int) { refund(c, n) })
			} else {
				gift.OnStranded(refund)
			}
			const scenes = `{version: 1, name: test, start: main, scenes: {main: {spawn_points: [[0, 0, 0]]},
				cave: {kind: single_clone, spawn_points: [[0, 0, 0]]}}}`
			w := gametest.New(t, g, gametest.Options{World: []byte(scenes)})
			ann := w.Join("ann")
			want(t, "entering", ann.EnterRoom(game.Destination{Scene: "cave"}), nil)
			w.Do(ann.ID(), func(c *game.Context) { gift.SendDurable(c, 9999, 5) })
			w.Run(3 * time.Second)
			wantFailure(t, w, "a bug")

			want(t, "leaving", ann.LeaveRoom(), nil)
			w.Until(func() bool { return len(w.Rooms("cave")) == 0 })
			w.Crash()
			w.Run(8 * time.Second)
			wantFailures(t, w, "a bug")
			broken = false
			w.Run(20 * time.Second)
			want(t, "refunded", refunded, 5)
		})
	}
}

func TestAMessageThatNoHookWantsIsReportedWithItsData(t *testing.T) {
	g := game.New()
	gift := game.NewMessage[int](g, "gift")
	w := open(t, g, 1)
	w.Do(w.Join("ann").ID(), func(c *game.Context) { gift.SendDurable(c, 9999, 12345) })
	w.Run(3 * time.Second)
	wantFailure(t, w, "data 12345: it went back as not_found")
}

func TestAMessageIsStrandedInTheRoomThatItWasSentFrom(t *testing.T) {
	const scenes = "{version: 1, name: test, start: main, scenes: {main: {spawn_points: [[0, 0, 0]]}, abbey: {spawn_points: [[0, 0, 0]]}}}"
	b := newBank()
	w := gametest.New(t, b.Game, gametest.Options{World: []byte(scenes)})
	monk := w.SpawnIn("abbey", "monk", at(0, 0))
	w.Do(w.Spawn("chest", at(30, 40)), func(c *game.Context) {
		b.give(c, monk, 1)
		c.Remove()
	})
	w.Run(3 * time.Second)
	want(t, "piles in the addressee's room", len(w.EntitiesIn("abbey", "pile")), 0)
	if piles := w.Entities("pile"); len(piles) != 1 || piles[0].Position() != at(30, 40) {
		t.Errorf("got the piles %v, want one where the chest stood", piles)
	}
}
