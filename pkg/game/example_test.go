package game_test

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// A player pays coins into a chest, which another area owns. The message is durable, so the coins
// are neither lost nor doubled when every host dies.
func Example() {
	g := game.New()
	coins := game.NewTrait(g, "coins", 10, game.OwnerOnly)
	g.Player().With(coins)
	receive := func(c *game.Context, _ game.Sender, n int) { coins.Set(c, coins.Get(c)+n) }
	payment := game.NewMessage[int](g, "payment").OnReturn(g.Player(), receive)
	payment.On(g.Type("chest", coins), func(c *game.Context, from game.Sender, n int) error {
		receive(c, from, n)
		return nil
	})
	game.OnRequest(g, "pay", func(c *game.Context, to game.ID) (left int, err error) {
		if coins.Get(c) < 7 {
			return 0, game.Refuse("cannot_afford", "that takes 7 coins")
		}
		coins.Set(c, coins.Get(c)-7)
		payment.SendDurable(c, to, 7)
		return coins.Get(c), nil
	})

	w := gametest.New(t, g, gametest.Options{Cut: 2})
	chest, ada := w.Spawn("chest", motion.Vec{X: -20}, coins.Is(0)), w.Join("Ada")
	fmt.Println(ada.Call("pay", chest, nil))
	w.Crash()
	inChest := func() int {
		e, _ := w.Entity(chest)
		return coins.Get(e)
	}
	w.Until(func() bool { return inChest() > 0 })
	fmt.Println(coins.Get(ada.Entity()), inChest())
	fmt.Println(ada.Call("pay", chest, nil))
	// Output:
	// <nil>
	// 3 7
	// that takes 7 coins
}

// t stands in for a test's *testing.T.
var t printer

type printer struct{}

func (printer) Helper()                           {}
func (printer) Cleanup(func())                    {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (printer) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
