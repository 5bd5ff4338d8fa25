package gametest_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestATimerRingsOnceAndOnTime(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		var rang []uint64
		g.Player().OnTimer("egg", func(c *game.Context) { rang = append(rang, c.Tick()) })
		w := open(t, g, cut)
		ann, start := w.Join("ann"), w.Tick()
		set := func(c *game.Context) { c.After("egg", time.Second) }
		w.Do(ann.ID(), set)
		for _, corner := range corners {
			w.Step(20)
			ann.Teleport(corner)
			w.Crash()
		}
		w.Do(ann.ID(), set)
		ann.Leave()
		w.Step(200)
		w.Join("ann")
		w.Step(200)
		w.Do(ann.ID(), func(c *game.Context) { set(c); c.Cancel("egg") })
		w.Step(200)
		want(t, "rings", rang, []uint64{start + 60, start + 301})
	})
}

func TestPresenceHooksRunInOrder(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		g := game.New()
		log := game.NewTrait(g, "log", "")
		note := func(word string) func(*game.Context) {
			return func(c *game.Context) { log.Set(c, log.Get(c)+word+" ") }
		}
		g.Player().With(log).OnSpawn(note("spawn"))
		g.OnJoin(func(c *game.Context, claims map[string]any) error {
			note("join")(c)
			if claims["banned"] == true {
				return game.Refuse("banned", "go away")
			}
			c.Teleport(at(-50, -50))
			return nil
		})
		g.OnDrop(note("drop"))
		g.OnResume(note("resume"))
		g.OnLeave(note("leave"))
		w := open(t, g, cut)
		_, err := w.JoinWith("ann", map[string]any{"banned": true})
		want(t, "refusal", code(err), "banned")
		want(t, "players", len(w.Entities("player")), 0)
		ann := w.Join("ann")
		w.Step(1)
		want(t, "chosen spawn", ann.Entity().Position(), at(-50, -50))
		ann.Drop()
		w.Run(3 * time.Second)
		ann.Teleport(at(10, 10))
		w.Crash()
		w.Run(3 * time.Second)
		want(t, "resume", ann.Resume(), nil)
		w.Run(3 * time.Second)
		ann.Leave()
		w.Join("ann").Drop()
		w.Until(func() bool { return w.AreaOf(ann.ID()) == "" })
		want(t, "hooks", log.Get(ann.Entity()), "spawn join drop resume leave join drop leave ")
		want(t, "resume after the grace", code(ann.Resume()), "session_expired")
	})
}

func TestARefusedPlayerStaysOutAfterACrash(t *testing.T) {
	g := game.New()
	g.OnJoin(func(*game.Context, map[string]any) error { return game.Refuse("closed", "not today") })
	g.Type("post")
	w := open(t, g, 4)
	posts := []game.ID{w.Spawn("post", at(10, 12)), w.Spawn("post", at(-10, 12))}
	failCalls(w, isLogout)
	_, err := w.JoinWith("ann", nil)
	want(t, "refusal", code(err), "closed")
	for range 2 {
		seeGhosts(w)
		want(t, "players waiting to be logged out", len(w.Entities("player")), 1)
		for _, post := range posts {
			w.Do(post, func(c *game.Context) { want(t, "entities in sight", len(c.Nearby(50)), 1) })
		}
		w.Crash()
	}
}

func TestAFailedHookChangesAndSendsNothing(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		b := newBank()
		bag, bang := game.NewRecord[int](b.Game, "bag"), game.NewEvent[int]("bang")
		chest := game.ID(0)
		b.Player().With(bag).OnTimer("egg", func(*game.Context) { t.Error("the timer rang") })
		game.OnRequest(b.Game, "try", func(c *game.Context, how string) (none, error) {
			b.give(c, chest, 5)
			b.gift.Send(c, chest, 5)
			bag.Set(c, "apple", 1)
			bang.ToRoom(c, 1)
			c.After("egg", 0)
			c.Spawn(c.Lookup("pile"), at(1, 1))
			c.Teleport(at(-50, -50))
			c.AttachTo(chest, at(0, 0))
			switch how {
			case "panic":
				panic("boom")
			case "error":
				return none{}, errors.New("boom")
			}
			return none{}, game.Refuse("no", "not now")
		})
		w := open(t, b.Game, cut)
		ann := w.Join("ann")
		chest = w.Spawn("chest", at(-10, 10))
		for _, how := range []string{"panic", "error"} {
			want(t, how, code(ann.Call("try", how, nil)), "internal")
			wantFailure(t, w, "boom")
		}
		want(t, "refusal", code(ann.Call("try", "refuse", nil)), "no")
		w.Run(time.Second)
		_, hasApple := bag.Get(ann.Entity(), "apple")
		want(t, "apple, coins, piles, events and position",
			[]any{hasApple, b.coins.Get(ann.Entity()), b.coins.Get(get(t, w, chest)), len(w.Entities("pile")), heard(ann), ann.Entity().Position()},
			[]any{false, 0, 0, 0, "", at(10, 10)})
	})
}

func TestStoredEntitiesSurviveOtherBuilds(t *testing.T) {
	onCuts(t, func(t *testing.T, cut int) {
		build := func(version uint32) (*game.Game, *game.Trait[int]) {
			g := game.New()
			gold := game.NewTrait(g, "gold", 0)
			for _, kind := range []*game.Type{g.Player(), g.Type("chest")} {
				kind.With(gold).OnTimer("interest", func(c *game.Context) { add(c, gold, 1) })
				kind.Version(version, func(c *game.Context, from uint32) { gold.Set(c, gold.Get(c)*100+int(from)) })
			}
			return g, gold
		}
		g, gold := build(3)
		w := gametest.New(t, g, gametest.Options{Cut: cut})
		ann, chest := w.Join("ann"), w.Spawn("chest", at(10, 10))
		for _, id := range []game.ID{ann.ID(), chest} {
			w.Do(id, func(c *game.Context) { gold.Set(c, 7); c.After("interest", time.Second) })
		}
		w.Deploy(game.New(), nil)
		ann.Teleport(at(-10, -10))
		teleport(w, chest, at(-10, 10))
		w.Run(2 * time.Second)
		ann.Leave()
		for _, err := range w.Failures() {
			want(t, err.Error(), strings.Contains(err.Error(), "saved under version 3"), true)
		}
		g, gold = build(4)
		w.Deploy(g, nil)
		w.Join("ann")
		for range 2 {
			w.Step(2)
			want(t, "gold after one upgrade and one timer", []int{gold.Get(ann.Entity()), gold.Get(get(t, w, chest))}, []int{704, 704})
			w.Crash()
		}
	})
}

func TestPhysicsAndAIAreSwitchedOffByArea(t *testing.T) {
	g := game.New()
	thoughts := game.NewTrait(g, "thoughts", 0)
	g.Type("owl", thoughts).OnThink(time.Second, func(c *game.Context) { add(c, thoughts, 1) })
	w := open(t, g, 0, "areas: {calm: {min: [-99, -9, -99], max: [0, 99, 99], physics: false, ai: false}, busy: {min: [0, -9, -99], max: [99, 99, 99]}}")
	for x, on := range map[float64]bool{-20: false, 20: true} {
		owl, ann, high := w.Spawn("owl", at(x, 0)), w.Join("ann"), at(x, 0)
		high.Y = 5
		ann.Teleport(high)
		w.Do(owl, func(c *game.Context) { c.WalkTo(at(x, 3), 5) })
		w.Run(2 * time.Second)
		e := get(t, w, owl)
		want(t, "thought, walked and fell", []bool{thoughts.Get(e) == 2, e.Position().Z > 2, ann.Entity().Position().Y == 0}, []bool{on, on, on})
	}
}

func TestTheSameTestGivesTheSameWorld(t *testing.T) {
	play := func(cut int) (states []motion.State) {
		g := game.New()
		ai.Add(g, g.Type("deer"), ai.Behaviour{Wander: 30, Speed: 8})
		w := open(t, g, cut)
		for i := range 40 {
			w.Spawn("deer", corners[i%4])
		}
		w.Run(20 * time.Second)
		for _, e := range w.Entities("deer") {
			states = append(states, e.Motion())
		}
		return states
	}
	whole := play(1)
	want(t, "the deer moved", whole[0].Position != corners[0], true)
	want(t, "again", play(1), whole)
	want(t, "on four areas", play(4), whole)
}
