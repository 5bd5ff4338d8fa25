// Package arena is the stock game and its world. It uses pkg/game's exported API alone, and keeps
// each mechanic in a file that can be read, or copied, by itself.
package arena

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// New returns the stock game. It runs in any world file.
func New() *game.Game { return declare().game }

// arena holds the mechanics. They hold only handles: all of the game's state is in its entities.
type arena struct {
	game       *game.Game
	name       *game.Trait[string]
	inventory  *inventory
	scoreboard *scoreboard
	health     *health
	building   *building
	trading    *trading
	names      *names.Names
	matches    *matches
}

func declare() *arena {
	g := game.New()
	name := declareName(g)
	a := &arena{game: g, name: name, inventory: declareInventory(g), scoreboard: declareScoreboard(g)}
	a.health = declareHealth(g, a.scoreboard)
	a.building = declareBuilding(g, a.inventory, a.health)
	a.trading = declareTrading(g, a.inventory, a.health)
	declarePickUp(a.inventory, a.health)
	declareHitscan(g, a.health, a.building)
	declareProjectiles(g, a.health, a.building)
	declareNPCs(g, a.health, a.inventory)
	declareGrant(g, a.inventory)
	declarePlacements(g, a.building)
	a.declareSocial()
	return a
}

// declareName shows everyone what a player is called. That can change at each login.
func declareName(g *game.Game) *game.Trait[string] {
	name := game.NewTrait(g, "name", "")
	g.Player().With(name).OnSpawn(func(c *game.Context) { name.Set(c, c.Name()) })
	g.OnJoin(func(c *game.Context, _ map[string]any) error {
		name.Set(c, c.Name())
		return nil
	})
	return name
}

// done is the request or the answer that has nothing to say.
type done struct{}

// Created is the answer to a request that makes an entity.
type Created struct {
	EntityID game.ID `json:"entityId"`
}

func above(at motion.Vec, height float64) motion.Vec { return at.Add(motion.Vec{Y: height}) }

// chest returns the middle of a character that stands at a place.
func chest(feet motion.Vec) motion.Vec { return above(feet, motion.CharacterHeight/2) }

// wallBetween reports whether the scene or a shut solid is in the way between two points.
func wallBetween(c *game.Context, from, to motion.Vec) bool {
	share, hit := c.Geometry().Raycast(from, to)
	return hit && share < 1
}
