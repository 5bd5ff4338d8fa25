package gametest_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// postal is a game in which players keep the letters that they get.
type postal struct {
	*game.Game
	inbox  *game.Record[string]
	letter *game.Message[string]
	// returned counts the letters that came back, by their sender.
	returned map[string]int
}

func newPostal() *postal {
	g := game.New()
	p := &postal{
		Game: g, inbox: game.NewRecord[string](g, "inbox"), letter: game.NewMessage[string](g, "letter"),
		returned: map[string]int{},
	}
	serial := game.NewTrait(g, "serial", 0)
	keep := func(c *game.Context, from game.Sender, text string) error {
		add(c, serial, 1)
		p.inbox.Set(c, from.Owner+strconv.Itoa(serial.Get(c)), text)
		return nil
	}
	p.letter.On(g.Player().With(p.inbox, serial), keep)
	p.letter.OnReturn(g.Player(), func(c *game.Context, _ game.Sender, _ string) { p.returned[c.Owner()]++ })
	game.OnEntityRequest(g.Type("guestbook", p.inbox, serial), "sign", func(c *game.Context, from game.Sender, text string) (none, error) {
		return none{}, keep(c, from, text)
	})
	return p
}

func (p *postal) send(w *gametest.World, from *gametest.Player, to game.ID, letters, bytes int) {
	w.Do(from.ID(), func(c *game.Context) {
		for range letters {
			p.letter.SendDurable(c, to, strings.Repeat("x", bytes))
		}
	})
}

// wantFailures takes the world's failures, and wants some, all of them about one thing.
func wantFailures(t *testing.T, w *gametest.World, text string) {
	t.Helper()
	failures := w.Failures()
	if len(failures) == 0 {
		t.Errorf("got no failure, want some about %q", text)
	}
	for _, failure := range failures {
		if !strings.Contains(failure.Error(), text) {
			t.Errorf("got failure %v, want one about %q", failure, text)
		}
	}
}

func TestOneSenderCannotFillAnEntity(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		p := newPostal()
		w := open(t, p.Game, cut)
		ann, pest, shop := w.Join("ann"), w.Join("pest"), w.Join("shop")
		pest.Teleport(at(-10, -10))
		for range 3 {
			p.send(w, pest, ann.ID(), 150, 1000)
			p.send(w, pest, ann.ID(), 50, 1)
			w.Run(time.Second)
			wantFailures(t, w, "KiB")
			// Neither a crash nor a logout gives the sender a new share.
			w.Crash()
			ann.Leave()
			w.Join("ann")
		}
		p.send(w, shop, ann.ID(), 10, 1000)
		w.Run(time.Second)
		want(t, "purchases returned", p.returned["shop"], 0)

		w.Do(ann.ID(), func(c *game.Context) {
			for key := range p.inbox.Rows(c) {
				p.inbox.Remove(c, key)
			}
		})
		before := p.returned["pest"]
		p.send(w, pest, ann.ID(), 80, 1000)
		w.Run(time.Second)
		want(t, "letters returned once she has made room", p.returned["pest"]-before, 0)
	})
}

func TestOnePlayersRequestsCannotFillAnEntity(t *testing.T) {
	p := newPostal()
	w := open(t, p.Game, 1)
	ann, pest, book := w.Join("ann"), w.Join("pest"), w.Spawn("guestbook", at(10, 10))
	text := strings.Repeat("x", 4000)
	var err error
	for err == nil {
		err = pest.CallEntity(book, "sign", text, nil)
	}
	want(t, "the last request", code(err), "too_large")
	want(t, "another player's", ann.CallEntity(book, "sign", text, nil), nil)
}

func TestOneSenderCannotFillAMailbox(t *testing.T) {
	for _, bytes := range []int{1, 8000} {
		p := newPostal()
		w := open(t, p.Game, 1, "tick_rate: 20")
		ann, pest, shop := w.Join("ann"), w.Join("pest"), w.Join("shop")
		ann.Leave()
		p.send(w, pest, ann.ID(), 140, bytes)
		w.Run(5 * time.Second)
		wantFailures(t, w, "mailbox")
		p.send(w, shop, ann.ID(), 10, 1000)
		w.Run(5 * time.Second)
		want(t, "purchases returned", p.returned["shop"], 0)
	}
}
