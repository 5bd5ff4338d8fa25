package arena

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// lootSeconds keeps loot that nobody wants from piling up.
const lootSeconds = 120

// declareNPCs gives creatures a body, health and loot. Where they live and how they behave is up to
// the world file, which extends these types by name.
func declareNPCs(g *game.Game, h *health, v *inventory) {
	loot := game.NewTrait(g, "loot", Goods{"coin": 1}, game.ServerOnly)
	person, animal := motion.Vec{X: 0.8, Y: 1.8, Z: 0.8}, motion.Vec{X: 1, Y: 1.2, Z: 1}
	for _, npc := range []*game.Type{
		g.Type("villager").Size(person), g.Type("guard").Size(person),
		g.Type("deer").Size(animal), g.Type("wolf").Size(animal),
	} {
		h.makeMortal(npc.With(loot), func(c *game.Context, _ contestant) {
			v.drop(c, loot.Get(c), v.lifetime.Is(lootSeconds))
			c.Remove()
		})
	}
}
