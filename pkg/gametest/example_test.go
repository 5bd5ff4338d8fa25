package gametest_test

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

func Example() {
	g := game.New()
	rings := game.NewTrait(g, "rings", 0)
	game.OnEntityRequest(g.Type("bell", rings), "ring", func(c *game.Context, from game.Sender, _ struct{}) (int, error) {
		if from.Position.Distance(c.Position()) > 5 {
			return 0, game.Refuse("too_far", "the bell is out of reach")
		}
		rings.Set(c, rings.Get(c)+1)
		return rings.Get(c), nil
	})

	w := gametest.New(t, g, gametest.Options{Cut: 2})
	bell := w.Spawn("bell", motion.Vec{X: -20})
	ada := w.Join("Ada")
	fmt.Println(w.AreaOf(ada.ID()), gametest.Code(ada.CallEntity(bell, "ring", nil, nil)))

	ada.WalkTo(motion.Vec{X: -18})
	var count int
	err := ada.CallEntity(bell, "ring", nil, &count)
	fmt.Println(w.AreaOf(ada.ID()), count, err)

	w.Crash()
	after, _ := w.Entity(bell)
	fmt.Println(rings.Get(after))
	// Output:
	// east too_far
	// west 1 <nil>
	// 1
}

// t stands in for a test's *testing.T.
var t printer

type printer struct{}

func (printer) Helper()                           {}
func (printer) Cleanup(func())                    {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (printer) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
