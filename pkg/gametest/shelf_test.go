package gametest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
)

func TestKeyedEntitiesCanBeReadCalledAndRested(t *testing.T) {
	g := game.New()
	coins := game.NewTrait(g, "coins", 0)
	jar := g.Type("jar", coins).Keyed().OnTimer("double", func(c *game.Context) { coins.Set(c, 2*coins.Get(c)) })
	game.NewCall[int, int](g, "add").On(jar, func(c *game.Context, _ game.Sender, amount int) (int, error) {
		coins.Set(c, coins.Get(c)+amount)
		if coins.Get(c) < 0 {
			return 0, game.Refuse("short", "the jar has too few")
		}
		return coins.Get(c), nil
	})
	w := gametest.New(t, g, gametest.Options{})
	a, b, c := jar.Key("a"), jar.Key("b"), jar.Key("c")
	expect := func(when string, want ...int) {
		t.Helper()
		var got []int
		for _, e := range w.KeyedEntities("jar") {
			got = append(got, coins.Get(e))
		}
		if err := w.Lockstep().Audit(); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s the jars hold %v, want %v; the audit says %v", when, got, want, err)
		}
	}

	var total int
	if err := w.Call(a, "add", 3, &total); err != nil || total != 3 {
		t.Fatalf("the call gave %d and %v", total, err)
	}
	w.DoKeyed(b, func(c *game.Context) {
		coins.Set(c, 5)
		c.After("double", 20*time.Second)
	})
	for address, code := range map[game.Address]string{c: "short", jar.Key(""): "invalid", {Type: "pot", Key: "a"}: "not_found"} {
		if err := w.Call(address, "add", -1, nil); gametest.Code(err) != code {
			t.Errorf("a call to %v gave %v, want %s", address, err, code)
		}
	}
	if _, exists := w.Keyed(c); exists || !w.IsAwake(a) {
		t.Fatal("only a call that was answered should have made its jar")
	}
	w.Crash()
	expect("after a crash", 3, 5)

	w.Rest()
	if e, exists := w.Keyed(a); !exists || coins.Get(e) != 3 || w.IsAwake(a) || w.IsAwake(b) {
		t.Fatal("the jars should rest, and be readable")
	}
	expect("at rest", 3, 5)
	w.Crash()
	w.Run(21 * time.Second)
	expect("after the timer", 3, 10)

	w.DoKeyed(a, (*game.Context).Remove)
	expect("after a removal", 10)
	w.Rest()
	expect("with the removal at rest", 10)
	if rooms := w.Rooms(""); len(rooms) != 1 {
		t.Errorf("the rooms are %v, want only the first", rooms)
	}
}
