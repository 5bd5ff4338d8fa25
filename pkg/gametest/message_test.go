package gametest_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

var corners = []motion.Vec{at(10, 10), at(-10, 10), at(-10, -10), at(10, -10), at(400, -400)}

func TestMessagesArriveOnceAndInOrderWhileBothEndsCross(t *testing.T) {
	const total = 300
	onCuts(t, func(t *testing.T, cut int) {
		for seed := range uint64(6) {
			g, random := game.New(), rand.New(rand.NewPCG(seed, 1))
			sent, to := game.NewTrait(g, "sent", 0), game.NewTrait(g, "to", game.ID(0))
			var got []int
			hop := func(c *game.Context) {
				if sent.Get(c) < total && c.Tick() < 600 && random.IntN(8) == 0 {
					c.Teleport(corners[random.IntN(len(corners))])
				}
			}
			count := game.NewMessage[int](g, "count").On(g.Type("listener").OnTick(hop), func(_ *game.Context, _ game.Sender, n int) error {
				got = append(got, n)
				return nil
			})
			g.Type("talker", sent, to).OnTick(hop).OnTick(func(c *game.Context) {
				if n := sent.Get(c); n < total {
					count.Send(c, to.Get(c), n)
					sent.Set(c, n+1)
				}
			})
			w := open(t, g, cut)
			w.Spawn("talker", corners[0], to.Is(w.Spawn("listener", corners[1])))
			w.Lockstep().Faults.LoseMail = func(string, *pb.Mail) bool { return seed%3 > 0 && random.IntN(4) == 0 }
			if seed%2 == 1 {
				slowCalls(w, func() {})
			}
			for w.Tick() < 1500 {
				w.Step(1)
			}
			want(t, "messages", len(got), total)
			want(t, "in order, without repeats", slices.IsSorted(got) && len(slices.Compact(got)) == total, true)
		}
	})
}

func TestABurstOfLargeMessagesSurvivesItsSendersCrossing(t *testing.T) {
	g, got := game.New(), 0
	post := g.Type("post")
	text := game.NewMessage[string](g, "text").On(post, func(*game.Context, game.Sender, string) error { got++; return nil })
	w := open(t, g, 4)
	from, to := w.Spawn("post", at(10, 10)), w.Spawn("post", at(-10, 10))
	w.Lockstep().Faults.LoseMail = func(string, *pb.Mail) bool { return true }
	w.Do(from, func(c *game.Context) {
		for range 20 {
			text.Send(c, to, strings.Repeat("x", 8000))
		}
		c.Teleport(at(-10, 12))
	})
	w.Do(from, func(c *game.Context) { text.Send(c, to, "last") })
	w.Step(2)
	w.Lockstep().Faults.LoseMail = nil
	w.Run(2 * time.Second)
	want(t, "messages", got, 21)
}

func TestAMessageFromTheLeaveHookIsNotRepeatedAtLogin(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		var board game.ID
		var got []string
		bye := game.NewMessage[none](g, "bye").On(g.Type("board"), func(_ *game.Context, from game.Sender, _ none) error {
			got = append(got, from.Owner)
			return nil
		})
		g.OnLeave(func(c *game.Context) { bye.Send(c, board, none{}) })
		w := open(t, g, cut)
		board = w.Spawn("board", at(-10, -10))
		for _, name := range []string{"ann", "bob", "ann"} {
			p := w.Join(name)
			w.Run(time.Second)
			p.Leave()
			w.Run(45 * time.Second)
		}
		want(t, "farewells", got, []string{"ann", "bob", "ann"})
	})
}

func TestAreaMessagesNameTheirSource(t *testing.T) {
	g := game.New()
	var got []string
	ping := game.NewMessage[string](g, "ping").OnArea(func(_ *game.Context, from game.Sender, text string) { got = append(got, text+" from "+from.Area) })
	w := open(t, g, 4)
	w.Do(w.Join("ann").ID(), func(c *game.Context) {
		ping.SendToAreas(c, "all")
		ping.SendToArea(c, "southwest", "one")
		ping.SendToArea(c, "nowhere", "none")
	})
	w.Run(2 * time.Second)
	slices.Sort(got)
	want(t, "messages", got, append(slices.Repeat([]string{"all from northeast"}, 4), "one from northeast"))
}

func TestARequestReachesAnEntityAnywhereOnce(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		for crashAt := range 14 {
			g := game.New()
			rings := game.NewTrait(g, "rings", 0)
			game.OnEntityRequest(g.Type("bell", rings), "ring", func(c *game.Context, _ game.Sender, _ none) (int, error) {
				add(c, rings, 1)
				c.Teleport(corners[rings.Get(c)])
				return rings.Get(c), nil
			})
			w := open(t, g, cut)
			ann, bell := w.Join("ann"), w.Spawn("bell", at(-400, -400))
			first, second := ann.Send(bell, "ring", nil), ann.Send(bell, "ring", nil)
			w.Step(crashAt)
			w.Crash()
			var answers [2]int
			want(t, "first", first.Wait(&answers[0]), nil)
			want(t, "second", second.Wait(&answers[1]), nil)
			want(t, "answers", answers, [2]int{1, 2})
			want(t, "rings", rings.Get(get(t, w, bell)), 2)
			want(t, "unknown request", code(ann.CallEntity(bell, "polish", nil, nil)), "unknown_request")
			want(t, "unknown entity", code(ann.CallEntity(9999, "ring", nil, nil)), "not_found")
		}
	})
}

func TestEventsReachTheirAudience(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		w := open(t, game.New(), cut)
		ann, near, far, blind := w.Join("ann"), w.Join("near"), w.Join("far"), w.Join("blind")
		near.Teleport(at(-10, -10))
		far.Teleport(at(-400, 400))
		event := func(name string) *game.Event[int] { return game.NewEvent[int](name) }
		w.Do(ann.ID(), func(c *game.Context) {
			c.HideFrom("blind")
			event("self").ToSelf(c, 1)
			event("nearby").ToNearby(c, 1)
			event("room").ToRoom(c, 1)
			event("world").ToWorld(c, 1)
			event("player").ToPlayer(c, far.ID(), 1)
			event("watchers").ToWatchersOf(c, 77, at(-390, 400), 1)
		})
		w.Run(2 * time.Second)
		want(t, "ann", heard(ann), "nearby room self world")
		want(t, "near", heard(near), "nearby room world")
		want(t, "far", heard(far), "player room watchers world")
		want(t, "blind", heard(blind), "room world")
	})
}
