package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/internal/model/belonging"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/ai"
	"github.com/areamesh/areamesh/pkg/motion"
)

// sightSteps is what a line of sight costs, besides a step for each metre of it.
const sightSteps = 100

func (c *call) payForSight(from, to motion.Vec) bool {
	return c.ok(charge(c.thread, sightSteps+int64(min(from.Distance(to), maxNearby))))
}

func (c *call) canSee() {
	var to place
	if c.unpack("to", &to) && c.payForSight(c.Position(), motion.Vec(to)) {
		c.result = starlark.Bool(c.CanSee(motion.Vec(to)))
	}
}

func (c *call) lineOfSight() {
	var start, end place
	if c.unpack("start", &start, "end", &end) && c.payForSight(motion.Vec(start), motion.Vec(end)) {
		c.result = starlark.Bool(c.LineOfSight(motion.Vec(start), motion.Vec(end)))
	}
}

func (c *call) inPlay() {
	var id reference
	if c.unpack("id", &id) {
		e, found := c.Find(game.ID(id))
		c.result = starlark.Bool(found && c.InPlay(e))
	}
}

func (c *call) nearby() {
	var radius amount
	var kind string
	center := place(c.Position())
	if !c.unpack("radius", &radius, "type?", &kind, "at?", &center) {
		return
	}
	all := c.world().Nearby(motion.Vec(center), min(float64(radius), maxNearby))
	var found []starlark.Value
	for _, e := range all {
		if e.ID != uint64(c.ID()) && e.Type != belonging.SpawnerType && (kind == "" || e.Type == kind) {
			found = append(found, entityValue{e})
		}
	}
	c.result = starlark.NewList(found)
	c.ok(charge(c.thread, int64(len(all))+int64(min(radius, maxNearby))))
}

func (c *call) find() {
	var id reference
	if c.unpack("id", &id) {
		if e := c.world().Find(uint64(id)); e != nil {
			c.result = entityValue{e}
		}
	}
}

func (c *call) distance() {
	var to place
	if c.unpack("to", &to) {
		c.result = starlark.Float(c.Position().Distance(motion.Vec(to)))
	}
}

func (c *call) walkTo() {
	var to place
	speed := amount(2)
	if c.unpack("to", &to, "speed?", &speed) && c.ok(charge(c.thread, pathSteps)) {
		c.result = starlark.Bool(c.WalkTo(motion.Vec(to), float64(speed)))
	}
}

func (c *call) headFor() {
	var to place
	speed := amount(2)
	if c.unpack("to", &to, "speed?", &speed) {
		c.HeadFor(motion.Vec(to), float64(speed))
	}
}

func (c *call) setTarget() {
	var target starlark.Value
	if !c.unpack("target", &target) {
		return
	}
	mind := ai.Of(c.Context)
	if mind == nil {
		c.Fail(fmt.Errorf("set_target: the type %q has no ai", c.Self().Type()))
		return
	}
	if target == starlark.None {
		mind.ClearTarget(c.Context)
		return
	}
	var id reference
	if err := id.Unpack(target); err != nil {
		c.Fail(fmt.Errorf("set_target: %w, or None", err))
		return
	}
	mind.SetTarget(c.Context, game.ID(id))
}

// targetValue is the id of the entity that the hook's own is after, or None.
func targetValue(c *game.Context) starlark.Value {
	if mind := ai.Of(c); mind != nil && mind.Target(c) != 0 {
		return idValue(uint64(mind.Target(c)))
	}
	return starlark.None
}

func (c *call) stop() {
	if c.unpack() {
		c.Stop()
	}
}

func (c *call) teleport() {
	var to place
	if c.unpack("to", &to) {
		c.Teleport(motion.Vec(to))
	}
}

func (c *call) setOpen() {
	var open bool
	if c.unpack("open", &open) {
		c.SetOpen(open)
	}
}

func (c *call) face() {
	var angle starlark.Value
	if !c.unpack("yaw", &angle) {
		return
	}
	if yaw, ok := starlark.AsFloat(angle); ok && (motion.Vec{X: yaw}).Valid() {
		c.Face(yaw)
	} else {
		c.Fail(fmt.Errorf("face: got %.32s, want an angle in radians", angle))
	}
}
