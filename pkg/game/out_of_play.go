package game

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/motion"
)

// gameStances are the bits of a stance that areamesh leaves to the game.
const gameStances motion.Stance = 0b111 << 5

// OutOfPlay names stances of the game's own, such as being dead or a spectator, that take an entity of
// the type out of play. Rays and projectiles pass through it, and triggers, AI, Nearby, Around and All
// overlook it. Clients still see it, messages reach it, and Find finds it.
func (t *Type) OutOfPlay(stances motion.Stance) *Type {
	if stances == 0 || stances&^gameStances != 0 {
		panic(fmt.Sprintf("game: the stances %#b are not among the upper three bits, which are the game's", stances))
	}
	t.kind.OutOfPlay |= stances
	return t.checkParts()
}

// InPlay is false of an entity that has one of its type's [Type.OutOfPlay] stances.
func (c *Context) InPlay(e Entity) bool {
	return e.Motion().Stance&c.world().Rules().TypeOf(e.state()).OutOfPlay == 0
}
