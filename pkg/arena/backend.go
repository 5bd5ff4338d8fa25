package arena

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/pkg/game"
)

// Placed is an item of the outbox "placements".
type Placed struct {
	EntityID game.ID `json:"entityId"`
	PlayerID string  `json:"playerId"`
}

// declareGrant lets a shop give goods to a player, who may be logged out. It gives all or nothing, since
// goods that were paid for must not lie on the ground. The answer is how many of each the player now has.
func declareGrant(g *game.Game, v *inventory) {
	game.OnCommand(g.Player(), "grant", func(c *game.Context, goods Goods) (Goods, error) {
		if len(goods) == 0 {
			return nil, game.Refuse("invalid", `a grant gives goods, such as {"coin": 5}`)
		}
		if err := goods.check(); err != nil {
			return nil, err
		}
		if err := v.giveAll(c, goods); err != nil {
			return nil, err
		}
		totals := Goods{}
		for _, name := range goods.names() {
			totals[name], _ = v.carried.Get(c, name)
		}
		return totals, nil
	})
}

// declarePlacements tells the backend of each thing that a player places. A thing is spawned only if it wins
// its claim, so its own hook publishes. The player's hook would have to wait if they had just logged out.
func declarePlacements(g *game.Game, b *building) {
	placements := game.NewOutbox[Placed](g, "placements")
	for _, name := range slices.Sorted(maps.Keys(b.placeables)) {
		b.placeables[name].kind.OnSpawn(func(c *game.Context) {
			// One that the world file put there has no owner.
			if c.Owner() != "" {
				placements.Publish(c, Placed{c.ID(), c.Owner()})
			}
		})
	}
}
