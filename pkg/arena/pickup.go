package arena

import "github.com/areamesh/areamesh/pkg/game"

// pickUpReach is in metres.
const pickUpReach = 3

// declarePickUp makes the request the item's, not the player's. The item has one owning area, so
// of two players who grab it the first gets it, and the second finds it gone.
func declarePickUp(v *inventory, h *health) {
	game.OnEntityRequest(v.item, "pick_up", func(c *game.Context, from game.Sender, _ done) (Goods, error) {
		if from.Position.Distance(c.Position()) > pickUpReach || wallBetween(c, chest(from.Position), chest(c.Position())) {
			return nil, game.Refuse("out_of_reach", "an item must be within %d m, with no wall between", pickUpReach)
		}
		if player, seen := c.Find(from.ID); seen && h.dead(player) {
			return nil, errDead
		}
		goods := v.contents.Get(c)
		if err := goods.check(); err != nil {
			return nil, err
		}
		// These two are saved together, so no crash leaves the goods in both places, or in neither.
		v.delivery.SendDurable(c, from.ID, goods)
		c.Remove()
		return goods, nil
	})
}
