package script

import (
	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// sightSteps is what a line of sight costs, besides a step for each metre of it.
const sightSteps = 100

func (c *call) payForSight(from, to motion.Vec) bool {
	return c.ok(charge(c.thread, sightSteps+int64(min(from.Distance(to), maxNearby))))
}

func (c *call) canSee() {
	var to place
	if c.takes("to", &to) && c.payForSight(c.Position(), motion.Vec(to)) {
		c.result = starlark.Bool(c.CanSee(motion.Vec(to)))
	}
}

func (c *call) lineOfSight() {
	var start, end place
	if c.takes("start", &start, "end", &end) && c.payForSight(motion.Vec(start), motion.Vec(end)) {
		c.result = starlark.Bool(c.LineOfSight(motion.Vec(start), motion.Vec(end)))
	}
}

func (c *call) inPlay() {
	var id reference
	if c.takes("id", &id) {
		e, found := c.Find(game.ID(id))
		c.result = starlark.Bool(found && c.InPlay(e))
	}
}
