package index_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

type page = index.Page[string]

// rig is a world with an ascending index of prices, and a player who can query it.
type rig struct {
	*gametest.World
	t      *testing.T
	prices *index.Index[string]
	ada    *gametest.Player
}

func newGame[Data any](options index.Options) (*game.Game, *index.Index[Data]) {
	g := game.New()
	prices := index.New[Data](g, "prices", options)
	game.OnRequest(g, "prices", prices.Pass)
	return g, prices
}

func start(t *testing.T, more ...func(*game.Game, *index.Index[string])) *rig {
	g, prices := newGame[string](index.Options{Remember: time.Minute})
	for _, declare := range more {
		declare(g, prices)
	}
	w := gametest.New(t, g, gametest.Options{Cut: 2})
	return &rig{w, t, prices, w.Join("Ada")}
}

func (r *rig) do(hook func(*game.Context)) { r.Do(r.ada.ID(), hook) }

func (r *rig) ask(q index.Query) (p page) {
	r.t.Helper()
	if err := r.ada.Call("prices", q, &p); err != nil {
		r.t.Fatal(err)
	}
	return p
}

func (r *rig) want(q index.Query, want string) {
	r.t.Helper()
	r.Run(time.Second / 2)
	if got := fmt.Sprint(r.ask(q).Entries); got != want {
		r.t.Errorf("%+v gives %s, want %s", q, got, want)
	}
}

// lot has a long name, to fill the leaves sooner.
func lot(i int) string { return fmt.Sprintf("%060d", i) }

// fill gives lot i the rank i+1.
func (r *rig) fill(board string, lots int) {
	r.do(func(c *game.Context) {
		for i := range lots {
			r.prices.Set(c, board, lot(i), float64(i/3), "")
		}
	})
}

func (r *rig) awaitTotal(board string, total int) {
	r.t.Helper()
	r.Until(func() bool {
		var p page
		return r.ada.Call("prices", index.Top(board, 1), &p) == nil && p.Total == total
	})
	r.Run(time.Second / 2)
}

func (r *rig) stored() (boards, nodes int) {
	return len(r.KeyedEntities("index.prices")), len(r.KeyedEntities("index.prices.node"))
}

func TestTheLastUpdateOfAHookCountsAndBoardsAreApart(t *testing.T) {
	r := start(t)
	r.do(func(c *game.Context) {
		r.prices.Set(c, "axes", "b", 1, "first")
		r.prices.Set(c, "axes", "b", 2.5, "second")
		r.prices.Set(c, "axes", "a", 2.5, "tied")
		r.prices.Set(c, "axes", "c", -1, "removed")
		r.prices.Remove(c, "axes", "c")
		r.prices.Remove(c, "axes", "d")
		r.prices.Set(c, "axes", "d", math.Copysign(0, -1), "back")
		r.prices.Set(c, "bows", "a", 9, "other")
	})
	r.want(index.Top("axes", 0), "[{1 d 0 back} {2 a 2.5 tied} {3 b 2.5 second}]")
	r.want(index.Rank("axes", "d"), "[{1 d 0 back}]")
	r.want(index.Around("axes", "b", 1), "[{2 a 2.5 tied} {3 b 2.5 second}]")
	r.want(index.Rank("axes", "c"), "[]")
	r.want(index.Top("bows", 5), "[{1 a 9 other}]")
	r.want(index.Top("never set", 5), "[]")
	if boards, nodes := r.stored(); boards != 2 || nodes != 0 {
		t.Errorf("%d boards and %d nodes are stored", boards, nodes)
	}
}

func TestAnUpdateOfASmallTreeStaysInOneShardAndOneTick(t *testing.T) {
	const lots = 200
	r := start(t)
	r.fill("north/axes", lots)
	r.awaitTotal("north/axes", lots)
	shards := &pb.Shards{Count: 1000, Seed: []byte("seed")}
	ofRoot := entity.ShardOf(shards, &pb.Address{Type: "index.prices", Key: "north/axes"}).Area
	nodes := r.KeyedEntities("index.prices.node")
	if len(nodes) < 4 {
		t.Fatalf("the board has only %d nodes", len(nodes))
	}
	for _, node := range nodes {
		if shard := entity.ShardOf(shards, &pb.Address{Type: node.Type(), Key: node.Key()}).Area; shard != ofRoot {
			t.Errorf("node %s is in %s, and its root in %s", node.Key(), shard, ofRoot)
		}
	}
	// The total is the last thing to change: it takes five messages.
	r.do(func(c *game.Context) { r.prices.Set(c, "north/axes", "new", 1, "") })
	r.Step(1)
	if total := r.ask(index.Top("north/axes", 1)).Total; total != lots+1 {
		t.Errorf("the total is still %d", total)
	}
}

func TestABoardGrowsThroughCrashesAndIsPagedFromRest(t *testing.T) {
	const lots = 600
	r := start(t)
	r.fill("axes", lots)
	for range 6 {
		r.Step(2)
		r.Crash()
	}
	r.awaitTotal("axes", lots)
	r.Rest()
	if _, nodes := r.stored(); nodes < 10 {
		t.Fatalf("the board has only %d nodes", nodes)
	}
	r.want(index.Rank("axes", lot(431)), fmt.Sprintf("[{432 %s 143 }]", lot(431)))
	seen := 0
	for p := (page{}); seen == 0 || p.Next != ""; {
		p = r.ask(index.After("axes", p.Next, index.MaxLimit))
		for _, e := range p.Entries {
			if e.Member != lot(seen) || e.Rank != seen+1 {
				t.Fatalf("after %d entries comes %+v", seen, e)
			}
			seen++
		}
	}
	if seen != lots {
		t.Errorf("the pages have %d entries", seen)
	}
}

func TestAnEmptiedOrDroppedBoardLeavesNothing(t *testing.T) {
	const lots = 150
	r := start(t)
	r.fill("emptied", lots)
	r.fill("dropped", lots)
	r.awaitTotal("emptied", lots)
	r.do(func(c *game.Context) {
		for i := range lots {
			r.prices.Remove(c, "emptied", lot(i))
		}
		r.prices.Drop(c, "dropped")
		r.prices.Set(c, "dropped", "new", 1, "")
	})
	r.awaitTotal("emptied", 0)
	r.want(index.Top("dropped", 5), "[{1 new 1 }]")
	r.do(func(c *game.Context) { r.prices.Drop(c, "dropped") })
	r.Run(85 * time.Second)
	if boards, nodes := r.stored(); boards+nodes > 0 {
		t.Errorf("%d boards and %d nodes are left", boards, nodes)
	}
}

func TestAnyEntityCanUpdateAndAsk(t *testing.T) {
	var stall *game.Type
	var rank *game.Trait[string]
	r := start(t, func(g *game.Game, prices *index.Index[string]) {
		rank = game.NewTrait(g, "rank", "")
		stall = g.Type("stall", rank).Keyed()
		for _, kind := range []*game.Type{stall, g.Type("sign", rank)} {
			prices.OnAnswer(kind, func(c *game.Context, q index.Query, p page) { rank.Set(c, fmt.Sprint(q.Tag, p.Entries)) })
		}
	})
	r.DoKeyed(stall.Key("oaks"), func(c *game.Context) { r.prices.Set(c, "axes", c.Key(), 3, "") })
	r.Run(time.Second / 2)
	if _, exists := r.Keyed(stall.Key("oaks")); exists {
		t.Error("an update has left something on its sender")
	}
	sign := r.Spawn("sign", motion.Vec{X: 50})
	ask := func(c *game.Context) { r.prices.Ask(c, index.Query{Board: "axes", Member: "oaks", Tag: "mine"}) }
	r.Do(sign, ask)
	r.DoKeyed(stall.Key("oaks"), ask)
	r.Run(time.Second / 2)
	ofSign, _ := r.Entity(sign)
	ofStall, _ := r.Keyed(stall.Key("oaks"))
	if want := "mine[{1 oaks 3 }]"; rank.Get(ofSign) != want || rank.Get(ofStall) != want {
		t.Errorf("the sign got %q and the stall %q", rank.Get(ofSign), rank.Get(ofStall))
	}
}

func TestAnUpdateWaitsForABuildThatHasTheIndex(t *testing.T) {
	r := start(t)
	r.do(func(c *game.Context) { r.prices.Set(c, "axes", "a", 1, "kept") })
	r.Deploy(game.New(), nil)
	r.Run(time.Second)
	g, _ := newGame[string](index.Options{})
	r.Deploy(g, nil)
	r.want(index.Top("axes", 5), "[{1 a 1 kept}]")
}

func TestABoardKeepsItsOrderAndDataAcrossBuilds(t *testing.T) {
	type before struct{ Seller, Town string }
	type after struct {
		Seller string
		Count  int
	}
	g, old := newGame[before](index.Options{})
	w := gametest.New(t, g, gametest.Options{})
	ada := w.Join("Ada")
	w.Do(ada.ID(), func(c *game.Context) { old.Set(c, "axes", "a", 1, before{"Bob", "Ur"}) })
	w.Run(time.Second / 2)
	g, prices := newGame[after](index.Options{Descending: true})
	w.Deploy(g, nil)
	w.Do(ada.ID(), func(c *game.Context) { prices.Set(c, "axes", "b", 2, after{"Cy", 4}) })
	w.Run(time.Second / 2)
	var got index.Page[after]
	err := ada.Call("prices", index.Top("axes", 5), &got)
	want := []index.Entry[after]{{Rank: 1, Member: "a", Score: 1, Data: after{"Bob", 0}}, {Rank: 2, Member: "b", Score: 2, Data: after{"Cy", 4}}}
	if err != nil || !reflect.DeepEqual(got.Entries, want) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestARefusalNamesTheLimitAndChangesNothing(t *testing.T) {
	type update struct {
		Board, Member, Data string
		Score               float64
	}
	r := start(t, func(g *game.Game, prices *index.Index[string]) {
		game.OnRequest(g, "set", func(c *game.Context, u update) (bool, error) {
			prices.Set(c, "axes", "valid", 1, "")
			prices.Set(c, u.Board, u.Member, u.Score, u.Data)
			return true, nil
		})
	})
	long := strings.Repeat("x", 65)
	refused := func(request string, in any, want string) {
		if err := r.ada.Call(request, in, nil); !strings.Contains(fmt.Sprint(gametest.Code(err), ": ", err), want) {
			t.Errorf("%+v: got %v, want %q", in, err, want)
		}
	}
	refused("set", update{Member: "a"}, "invalid: the name of a board is empty")
	refused("set", update{Board: "b", Member: long}, "invalid: the name of a member has 65 bytes; the limit is 64")
	refused("set", update{Board: "b", Member: "a\x00"}, "without control characters")
	refused("set", update{Board: "b", Member: "a", Score: 1e16}, "within ±9007199254740991")
	refused("set", update{Board: "b", Member: "a", Data: strings.Repeat("x", 255)}, "too_large: a member's data is 257 bytes; the limit is 256")
	refused("prices", index.Top("b", 101), "invalid: a page of 101 entries was asked for; the limit is 100")
	refused("prices", index.Around("b", "a", 26), "the limit is 25")
	refused("prices", index.Rank("b", ""), "the name of a member is empty")
	refused("prices", index.Top(long, 1), "the limit is 64")
	refused("prices", index.After("b", "bTE", 1), "is not a cursor")
	refused("prices", index.Query{Board: "b", Member: "a", Limit: 1}, "neither a cursor nor a limit")
	refused("prices", index.Query{Board: "b", Tag: strings.Repeat("x", 257)}, "the limit is 256")
	r.Run(time.Second / 2)
	if boards, _ := r.stored(); boards > 0 {
		t.Errorf("%d boards are stored", boards)
	}
}
