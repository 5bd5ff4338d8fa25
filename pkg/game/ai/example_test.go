package ai_test

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/gametest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// A wolf runs across a border to bite a player.
func Example() {
	g := game.New()
	health := game.NewTrait(g, "health", 100)
	bite := game.NewMessage[int](g, "bite").On(g.Player().With(health), func(c *game.Context, _ game.Sender, damage int) error {
		health.Set(c, health.Get(c)-damage)
		return nil
	})
	ai.Add(g, g.Type("wolf"), ai.Behaviour{
		Chase:  &ai.Chase{Range: 25, Speed: 6},
		Attack: &ai.Attack{Range: 2, Strike: func(c *game.Context, target game.Entity) { bite.Send(c, target.ID(), 15) }},
	})

	w := gametest.New(t, g, gametest.Options{Cut: 2})
	wolf, ada := w.Spawn("wolf", motion.Vec{X: -10}), w.Join("Ada")
	ada.Teleport(motion.Vec{X: 12})
	fmt.Println(w.AreaOf(wolf), health.Get(ada.Entity()))
	w.Until(func() bool { return health.Get(ada.Entity()) < 100 })
	fmt.Println(w.AreaOf(wolf), health.Get(ada.Entity()))
	// Output:
	// west 100
	// east 85
}

// t stands in for a test's *testing.T.
var t printer

type printer struct{}

func (printer) Helper()                           {}
func (printer) Cleanup(func())                    {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (printer) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
