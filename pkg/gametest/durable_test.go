package gametest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

// bank is a game in which coins move only by durable message.
type bank struct {
	*game.Game
	coins *game.Trait[int]
	gift  *game.Message[int]
}

func newBank() bank {
	g := game.New()
	// Volatile, since a durable message must hold even then.
	b := bank{g, game.NewTrait(g, "coins", 0, game.Volatile), game.NewMessage[int](g, "gift")}
	for _, kind := range []*game.Type{g.Player().With(b.coins), g.Type("chest", b.coins)} {
		b.gift.On(kind, func(c *game.Context, _ game.Sender, n int) error { add(c, b.coins, n); return nil })
		b.gift.OnReturn(kind, func(c *game.Context, _ game.Sender, n int) { add(c, b.coins, n) })
	}
	b.gift.On(g.Type("monk", b.coins), func(c *game.Context, _ game.Sender, n int) error {
		add(c, b.coins, n)
		return game.Refuse("vow", "no money")
	})
	pile := g.Type("pile", b.coins)
	b.gift.OnStranded(func(c *game.Context, n int) { c.Spawn(pile, c.Position(), b.coins.Is(n)) })
	return b
}

func (b bank) give(c *game.Context, to game.ID, n int) {
	add(c, b.coins, -n)
	b.gift.SendDurable(c, to, n)
}

// playGifts sends a gift down every path, and lets disturb meddle at each of its first moments.
// It returns how many moments there were.
func playGifts(t *testing.T, cut int, disturb func(w *gametest.World, moment int) error) (moments int) {
	b := newBank()
	w := open(t, b.Game, cut, "tick_rate: 20")
	away := w.Join("away")
	away.Leave()
	giver, mayfly := w.Spawn("chest", at(10, 10), b.coins.Is(100)), w.Spawn("chest", at(10, -10), b.coins.Is(32))
	near, far, monk, gone := w.Spawn("chest", at(-10, 10)), w.Spawn("chest", at(-400, -400)), w.Spawn("monk", at(-10, -10)), w.Spawn("chest", at(-10, 12))
	w.Do(gone, func(c *game.Context) { c.Remove() })
	seeGhosts(w)
	w.Do(giver, func(c *game.Context) {
		for i, to := range []game.ID{near, far, monk, gone, away.ID()} {
			b.give(c, to, 1<<i)
		}
	})
	w.Do(mayfly, func(c *game.Context) {
		b.give(c, monk, 32)
		c.Remove()
	})
	w.Lockstep().Faults.Call = func(*pb.HolderCall) error { moments++; return disturb(w, moments) }
	for range 12 {
		w.Step(1)
		moments++
		_ = disturb(w, moments)
	}
	w.Lockstep().Faults.Call = nil
	w.Run(25 * time.Second)
	w.Join("away")
	w.Run(time.Second)
	w.Crash()
	coins := []int{b.coins.Get(away.Entity())}
	for _, e := range append(w.Entities("pile"), get(t, w, giver), get(t, w, near), get(t, w, far), get(t, w, monk)) {
		coins = append(coins, b.coins.Get(e))
	}
	want(t, "coins of the offline player, the pile, the giver, near, far and the monk", coins, []int{16, 32, 81, 1, 2, 0})
	return moments
}

func TestDurableMessagesTakeEffectOnceWhateverFails(t *testing.T) {
	faults := map[string]func(*gametest.World) error{
		"crash":     func(w *gametest.World) error { w.Crash(); return nil },
		"lost call": func(*gametest.World) error { return errors.New("lost") },
		"crash with an unwritten tick": func(w *gametest.World) error {
			w.Lockstep().Faults.StallJournal = func(string) bool { return true }
			w.Step(1)
			w.Crash()
			w.Lockstep().Faults.StallJournal = nil
			return nil
		},
	}
	onCuts(t, func(t *testing.T, cut int) {
		moments := playGifts(t, cut, func(*gametest.World, int) error { return nil })
		for name, fault := range faults {
			for when := 1; when <= moments; when++ {
				playGifts(t, cut, func(w *gametest.World, moment int) error {
					if moment == when {
						return fault(w)
					}
					return nil
				})
				if t.Failed() {
					t.Fatalf("%s at moment %d", name, when)
				}
			}
		}
	})
}

func TestAFullMailboxSendsTheRestBack(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		b := newBank()
		w := open(t, b.Game, cut)
		away := w.Join("away")
		away.Leave()
		giver := w.Spawn("chest", at(-10, 10), b.coins.Is(150))
		w.Do(giver, func(c *game.Context) {
			for range 150 {
				b.give(c, away.ID(), 1)
			}
		})
		w.Run(10 * time.Second)
		want(t, "returned", b.coins.Get(get(t, w, giver)), 22)
		wantFailures(t, w, "mailbox")
		w.Join("away")
		w.Step(2)
		want(t, "kept in the mailbox", b.coins.Get(away.Entity()), 128)
	})
}

func TestADurableMessageCatchesAnAddresseeThatKeepsCrossing(t *testing.T) {
	b := newBank()
	b.Lookup("chest").OnThink(200*time.Millisecond, func(c *game.Context) {
		if c.Tick() < 900 {
			c.Teleport(corners[c.Rand().IntN(len(corners))])
		}
	})
	w := open(t, b.Game, 4)
	ann, chest := w.Join("ann"), w.Spawn("chest", at(-10, 10))
	for range 20 {
		w.Do(ann.ID(), func(c *game.Context) { b.give(c, chest, 1) })
		w.Step(7)
	}
	slowCalls(w, func() {})
	w.Until(func() bool { return w.Tick() > 1200 })
	want(t, "coins", b.coins.Get(get(t, w, chest)), 20)
}
