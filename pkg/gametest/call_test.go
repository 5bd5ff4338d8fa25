package gametest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// banking has players who pay into keyed banks, which take at most 100 coins at a time.
type banking struct {
	*game.Game
	coins   *game.Trait[int]
	bank    *game.Type
	deposit *game.Call[int, int]
	// heard lists the outcomes that callers' hooks have had.
	heard []string
}

type payment struct {
	Bank  string `json:"bank"`
	Coins int    `json:"coins"`
}

func newBanking() *banking {
	b := &banking{Game: game.New()}
	b.coins = game.NewTrait(b.Game, "coins", 0)
	b.Player().With(b.coins).OnSpawn(func(c *game.Context) { b.coins.Set(c, 1000) })
	b.bank = b.Type("bank", b.coins).Keyed()
	b.deposit = game.NewCall[int, int](b.Game, "deposit").On(b.bank, func(c *game.Context, _ game.Sender, coins int) (int, error) {
		b.coins.Set(c, b.coins.Get(c)+coins)
		if coins > 100 {
			return 0, game.Refuse("too_much", "%s takes 100 at most", c.Key())
		}
		return b.coins.Get(c), nil
	})
	b.listen(b.Player())
	game.OnRequest(b.Game, "pay", func(c *game.Context, p payment) (int, error) {
		b.coins.Set(c, b.coins.Get(c)-p.Coins)
		return b.deposit.Pass(c, b.bank.Key(p.Bank), p.Coins)
	})
	return b
}

func (b *banking) listen(caller *game.Type) {
	b.deposit.OnAnswer(caller, func(c *game.Context, from game.Sender, coins, sum int) {
		b.heard = append(b.heard, fmt.Sprintf("%s: %s took %d, has %d", c.Self().Type(), from.Key, coins, sum))
	})
	b.deposit.OnRefused(caller, func(c *game.Context, _ game.Sender, coins int) {
		b.coins.Set(c, b.coins.Get(c)+coins)
		b.heard = append(b.heard, c.Self().Type()+": "+c.ReturnReason().Code)
	})
}

func (b *banking) start(t *testing.T) (*gametest.World, *gametest.Player) {
	w := gametest.New(t, b.Game, gametest.Options{Cut: 2})
	return w, w.Join("Ada")
}

func (b *banking) wantHeard(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(b.heard, want) {
		t.Errorf("the callers heard %q, want %q", b.heard, want)
	}
	b.heard = nil
}

func wantAnswer(t *testing.T, p *gametest.Player, request string, in any, want int) {
	t.Helper()
	var got int
	if err := p.Call(request, in, &got); err != nil || got != want {
		t.Fatalf("%s gave %d and %v, want %d", request, got, err, want)
	}
}

func wantRefused(t *testing.T, err error, code, words string) {
	t.Helper()
	if gametest.Code(err) != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %q (%v), want %q with %q", gametest.Code(err), err, code, words)
	}
}

func wantOneFailure(t *testing.T, w *gametest.World, words string) {
	t.Helper()
	if failures := w.Failures(); len(failures) != 1 || !strings.Contains(failures[0].Error(), words) {
		t.Fatalf("got the failures %v, want one with %q", failures, words)
	}
}

func TestAPassedRequestGetsTheCallsAnswerOrRefusal(t *testing.T) {
	b := newBanking()
	w, ada := b.start(t)
	wantAnswer(t, ada, "pay", payment{"oaks", 30}, 30)
	wantRefused(t, ada.Call("pay", payment{"oaks", 200}, nil), "too_much", "oaks takes 100")
	w.Run(time.Minute)
	w.Crash()
	wantAnswer(t, ada, "pay", payment{"oaks", 5}, 35)
	wantAnswer(t, ada, "pay", payment{"Oaks", 5}, 5)
	b.wantHeard(t, "player: oaks took 30, has 30", "player: too_much", "player: oaks took 5, has 35", "player: Oaks took 5, has 5")
	if got := b.coins.Get(ada.Entity()); got != 960 {
		t.Errorf("Ada has %d coins", got)
	}
}

func TestACrashAtAnyTickLeavesOneOutcome(t *testing.T) {
	for ticks := range 8 {
		b := newBanking()
		w, ada := b.start(t)
		pending := ada.Send(ada.ID(), "pay", payment{"oaks", 30})
		w.Step(ticks)
		w.Crash()
		var sum int
		if err := pending.Wait(&sum); err != nil || sum != 30 || b.coins.Get(ada.Entity()) != 970 {
			t.Fatalf("after %d ticks: got %d and %v, and Ada has %d", ticks, sum, err, b.coins.Get(ada.Entity()))
		}
		wantAnswer(t, ada, "pay", payment{"oaks", 0}, 30)
	}
}

func TestAnInvalidKeyOrAFullEntityChangesNothing(t *testing.T) {
	b := newBanking()
	pages := game.NewRecord[string](b.Game, "pages")
	b.bank.With(pages)
	fill := game.NewCall[int, int](b.Game, "fill").On(b.bank, func(c *game.Context, _ game.Sender, count int) (int, error) {
		b.coins.Set(c, count)
		for i := range count {
			pages.Set(c, fmt.Sprint(i), strings.Repeat("x", 8000))
		}
		return count, nil
	})
	game.OnRequest(b.Game, "fill", func(c *game.Context, count int) (int, error) { return fill.Pass(c, b.bank.Key("oaks"), count) })
	_, ada := b.start(t)
	wantRefused(t, ada.Call("pay", payment{"", 1}, nil), "invalid", "the key of a bank is empty")
	wantRefused(t, ada.Call("pay", payment{strings.Repeat("k", 129), 1}, nil), "invalid", "129 bytes; the limit is 128")
	wantRefused(t, ada.Call("fill", 33, nil), "too_large", "256 KiB")
	wantAnswer(t, ada, "pay", payment{"oaks", 0}, 0)
	wantAnswer(t, ada, "fill", 32, 32)
	if got := b.coins.Get(ada.Entity()); got != 1000 {
		t.Errorf("Ada has %d coins", got)
	}
}

func TestAnOutcomeGoesBackAlongTheCallsThatWerePassedOn(t *testing.T) {
	b := newBanking()
	teller, agent := b.Type("teller", b.coins), b.Type("agent", b.coins).Keyed()
	b.listen(teller)
	relay := b.Type("relay").Keyed()
	forward := game.NewCall[int, int](b.Game, "forward")
	forward.On(relay, func(c *game.Context, _ game.Sender, coins int) (int, error) {
		if len(c.Key()) < 5 {
			return forward.Pass(c, relay.Key(c.Key()+"+"), coins)
		}
		return b.deposit.Pass(c, b.bank.Key("oaks"), coins)
	})
	b.listen(agent)
	b.deposit.On(agent, func(c *game.Context, _ game.Sender, coins int) (int, error) {
		return forward.Pass(c, relay.Key("r"), coins)
	})
	game.OnEntityRequest(teller, "pay", func(c *game.Context, _ game.Sender, coins int) (int, error) {
		return b.deposit.Pass(c, agent.Key("a"), coins)
	})
	w, ada := b.start(t)
	ada.Teleport(motion.Vec{X: -30})
	id := w.Spawn("teller", motion.Vec{X: 30})
	var sum int
	if err := ada.CallEntity(id, "pay", 7, &sum); err != nil || sum != 7 {
		t.Fatalf("got %d and %v", sum, err)
	}
	wantRefused(t, ada.CallEntity(id, "pay", 700, nil), "too_much", "oaks")
	b.wantHeard(t, "teller: oaks took 7, has 7", "teller: too_much")
}

func TestACallThatIsPassedInACircleIsRefused(t *testing.T) {
	b := newBanking()
	spin := game.NewCall[int, int](b.Game, "spin")
	spin.On(b.bank, func(c *game.Context, _ game.Sender, n int) (int, error) {
		return spin.Pass(c, b.bank.Key(fmt.Sprint(n%3)), n+1)
	})
	game.OnRequest(b.Game, "spin", func(c *game.Context, n int) (int, error) { return spin.Pass(c, b.bank.Key("0"), n) })
	_, ada := b.start(t)
	wantRefused(t, ada.Call("spin", 0, nil), "too_large", "passed on 32 times")
}

func TestKeyedEntitiesCallAndWriteToEntitiesInRooms(t *testing.T) {
	b := newBanking()
	chest := b.Type("chest", b.coins)
	b.deposit.On(chest, func(c *game.Context, _ game.Sender, coins int) (int, error) {
		b.coins.Set(c, b.coins.Get(c)+coins)
		return b.coins.Get(c), nil
	})
	b.listen(b.bank)
	thanks := game.NewMessage[string](b.Game, "thanks").OnReturn(b.bank, func(c *game.Context, _ game.Sender, _ string) {
		b.heard = append(b.heard, c.Key()+" got back "+c.ReturnReason().Code)
	})
	order := game.NewMessage[game.ID](b.Game, "order").On(b.bank, func(c *game.Context, from game.Sender, to game.ID) error {
		b.deposit.Ask(c, to, 4)
		thanks.SendTo(c, from, "")
		return nil
	})
	w, ada := b.start(t)
	id := w.Spawn("chest", motion.Vec{X: 30})
	for _, c := range []struct {
		to   game.ID
		want string
	}{{id, "bank:  took 4, has 4"}, {ada.ID(), "bank: no_handler"}, {999_999_999, "bank: not_found"}} {
		w.Do(ada.ID(), func(ctx *game.Context) { order.SendTo(ctx, b.bank.Key("oaks"), c.to) })
		w.Until(func() bool { return len(b.heard) == 2 })
		slices.Sort(b.heard)
		b.wantHeard(t, c.want, "oaks got back no_handler")
	}
}

func TestAnOutcomeWaitsForAPlayerAndIsStrandedWithoutItsCaller(t *testing.T) {
	b := newBanking()
	purse := b.Type("purse", b.coins)
	b.listen(purse)
	b.deposit.OnStranded(func(c *game.Context, coins int, sum *int) {
		b.heard = append(b.heard, fmt.Sprintf("stranded in %s at %v: %d %v %s", c.Room(), c.Position().X, coins, sum != nil, c.ReturnReason().Code))
	})
	b.OnLeave(func(c *game.Context) { b.deposit.Ask(c, b.bank.Key("oaks"), 500) })
	w, ada := b.start(t)
	room := ada.Room()
	w.Do(w.Spawn("purse", motion.Vec{X: 30}), func(c *game.Context) {
		b.deposit.Ask(c, b.bank.Key("oaks"), 200)
		c.Remove()
	})
	w.Until(func() bool { return len(b.heard) > 0 })
	b.wantHeard(t, "stranded in "+room+" at 30: 200 false too_much")
	ada.Leave()
	w.Run(5 * time.Second)
	w.Join("Ada")
	w.Run(time.Second)
	b.wantHeard(t, "player: too_much")
}

func TestMistakesWithCallsFailTheirHooksAndSayWhy(t *testing.T) {
	b := newBanking()
	chest := b.Type("chest")
	var inBank func(*game.Context)
	run := game.NewCall[int, int](b.Game, "run").On(b.bank, func(c *game.Context, _ game.Sender, _ int) (int, error) {
		b.coins.Set(c, 1)
		inBank(c)
		return 0, nil
	})
	game.OnRequest(b.Game, "run", func(c *game.Context, _ int) (int, error) { return run.Pass(c, b.bank.Key("oaks"), 0) })
	w, ada := b.start(t)
	for words, mistake := range map[string]func(*game.Context){
		"cannot spawn":          func(c *game.Context) { c.Spawn(chest, motion.Vec{}) },
		"no surroundings":       func(c *game.Context) { c.Scene() },
		"is not spawned":        func(c *game.Context) { c.Spawn(b.bank, motion.Vec{}) },
		"not a keyed type":      func(c *game.Context) { b.deposit.Ask(c, chest.Key("a"), 1) },
		"not reached by its id": func(c *game.Context) { b.deposit.Ask(c, c.ID(), 1) },
		"only once": func(c *game.Context) {
			_, _ = b.deposit.Pass(c, b.bank.Key("a"), 1)
			_, _ = b.deposit.Pass(c, b.bank.Key("b"), 1)
		},
	} {
		inBank = mistake
		wantRefused(t, ada.Call("run", 0, nil), "internal", "hook failed")
		wantOneFailure(t, w, words)
	}
	wantAnswer(t, ada, "pay", payment{"oaks", 0}, 0)

	id := w.Spawn("chest", motion.Vec{})
	w.Do(id, func(c *game.Context) { _, _ = b.deposit.Pass(c, b.bank.Key("a"), 1) })
	wantOneFailure(t, w, "use Ask")
	w.Do(id, func(c *game.Context) { b.deposit.Ask(c, b.bank.Key("a"), 101) })
	w.Run(time.Second)
	wantOneFailure(t, w, "no hook of its caller takes that")
}

func TestARestingEntityIsUpgradedWhenItWakes(t *testing.T) {
	w, ada := newBanking().start(t)
	wantAnswer(t, ada, "pay", payment{"oaks", 30}, 30)
	w.Run(time.Minute)
	next := newBanking()
	next.bank.Version(1, func(c *game.Context, _ uint32) { next.coins.Set(c, 10*next.coins.Get(c)+1) })
	w.Deploy(next.Game, nil)
	wantAnswer(t, ada, "pay", payment{"oaks", 0}, 301)
	wantAnswer(t, ada, "pay", payment{"elms", 0}, 0)
}
