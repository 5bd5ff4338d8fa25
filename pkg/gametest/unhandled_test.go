package gametest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestAMessageThatCannotGoBackOutlastsABugInItsHandler(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g, broken, received := game.New(), true, 0
		gift := game.NewMessage[int](g, "gift").On(g.Type("box"), func(_ *game.Context, _ game.Sender, n int) error {
			if broken {
				return errors.New("a bug")
			}
			received += n
			return nil
		})
		w := open(t, g, cut)
		box := w.Spawn("box", at(-10, -10))
		w.Do(w.Join("ann").ID(), func(c *game.Context) { gift.SendDurable(c, box, 5) })
		w.Run(3 * time.Second)
		w.Crash()
		w.Run(3 * time.Second)
		wantFailures(t, w, "a bug")
		broken = false
		w.Run(20 * time.Second)
		want(t, "received", received, 5)
	})
}

func TestAMessageThatABugSentBackToNobodyWaitsForAStrandedHook(t *testing.T) {
	build := func() (*game.Game, *game.Message[int]) {
		g := game.New()
		gift := game.NewMessage[int](g, "gift")
		gift.On(g.Player(), func(*game.Context, game.Sender, int) error { return errors.New("a bug") })
		gift.OnReturn(g.Type("chest"), func(*game.Context, game.Sender, int) {})
		return g, gift
	}
	g, gift := build()
	w := gametest.New(t, g, gametest.Options{})
	ann := w.Join("ann")
	w.Do(w.Spawn("chest", at(0, 0)), func(c *game.Context) {
		gift.SendDurable(c, ann.ID(), 5)
		c.Remove()
	})
	w.Run(10 * time.Second)
	if failures := w.Failures(); len(failures) != 2 || !strings.Contains(failures[1].Error(), "kept, with data 5") {
		t.Errorf("got the failures %v, want the bug and then the keeping", failures)
	}

	g, gift = build()
	rescued := 0
	gift.OnStranded(func(_ *game.Context, n int) { rescued += n })
	w.Deploy(g, nil)
	w.Run(3 * time.Second)
	want(t, "rescued", rescued, 5)
}

func TestALastHookThatAFailedUpgradeHoldsBackIsReported(t *testing.T) {
	w := gametest.New(t, game.New(), gametest.Options{World: []byte(roomsFile)})
	ann := w.Join("ann")
	must(t, ann.EnterRoom(cave))
	w.Run(time.Second)

	g := game.New()
	fail := func(c *game.Context, _ uint32) { c.Fail(errors.New("a bug")) }
	g.Player().Version(1, fail)
	g.Scene().Version(1, fail)
	g.OnLeave(func(*game.Context) { t.Error("the leave hook ran on a player of another version") })
	g.OnRoomClose(func(*game.Context) { t.Error("the close hook ran on a room of another version") })
	w.Deploy(g, []byte(roomsFile))
	must(t, w.CloseRoom(ann.Room()))
	w.Run(time.Second)
	ann.Leave()
	failures := fmt.Sprint(w.Failures())
	for _, hook := range []string{"leave hook of player", "remove hook of scene"} {
		if !strings.Contains(failures, hook) {
			t.Errorf("nothing about the %s is among %s", hook, failures)
		}
	}
}

func TestAMessageThatCannotGoBackWaitsForRoomInAMailbox(t *testing.T) {
	const sent = 140
	g, received := game.New(), 0
	gift := game.NewMessage[int](g, "gift").On(g.Player(), func(_ *game.Context, _ game.Sender, n int) error {
		received += n
		return nil
	})
	w := open(t, g, 1, "tick_rate: 20")
	ann, shop := w.Join("ann"), w.Join("shop")
	ann.Leave()
	w.Do(shop.ID(), func(c *game.Context) {
		for range sent {
			gift.SendDurable(c, ann.ID(), 1)
		}
	})
	w.Run(4 * time.Second)
	w.Crash()
	w.Run(4 * time.Second)
	wantFailures(t, w, "mailbox")
	w.Join("ann")
	w.Run(30 * time.Second)
	want(t, "received", received, sent)
}

func TestACharacterThatCannotBeUpgradedIsRefusedItsLogin(t *testing.T) {
	w := gametest.New(t, game.New(), gametest.Options{})
	w.Join("ann").Leave()
	broken := game.New()
	broken.Player().Version(1, func(c *game.Context, _ uint32) { c.Fail(errors.New("a bug")) })
	w.Deploy(broken, nil)
	_, err := w.JoinWith("ann", nil)
	want(t, "the login's refusal", code(err), "unavailable")
	if len(w.Failures()) == 0 {
		t.Error("the failed upgrade was not reported")
	}
}
