package arena

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

// wallSize is that of a wall and of a door. They run along x unless they are turned.
var wallSize = motion.Vec{X: 2, Y: 2.5, Z: 0.3}

const (
	// jointDepth is how far each end of a wall may reach into something else, so that walls can meet.
	jointDepth = 0.2
	// probeWidth is the side of the columns by which a turned wall is checked against the scene.
	probeWidth = 0.1

	// A wall can be forced from forceReach metres. It gives way after forceDelay, and stays open for forcedTime.
	forceReach = 3
	forceDelay = 3 * time.Second
	forcedTime = 5 * time.Second
)

// Door is the answer to a door's "toggle" request.
type Door struct {
	Open bool `json:"open"`
}

// site is where a thing stands, and how it is turned.
type site struct {
	At  motion.Vec `json:"at"`
	Yaw float64    `json:"yaw"`
}

// declareWalls makes both types optional, so a game or a world file that builds on this one keeps its own door.
func (b *building) declareWalls(g *game.Game) {
	thing := placeable{size: wallSize, cost: Goods{"wood": 5}, solid: true}
	g.Optional(func() {
		wall := b.addPlaceable(g, "wall", thing).OnSpawn(b.faceAsPlaced)
		game.OnEntityRequest(wall, "force", force)
		wall.OnTimer("give_way", giveWay).OnTimer("shut", func(c *game.Context) { c.SetOpen(false) })
	})
	g.Optional(func() {
		door := b.addPlaceable(g, "door", thing).OnSpawn(b.faceAsPlaced)
		game.OnEntityRequest(door, "toggle", b.toggle)
	})
	// A wall claims its place again whether it moves or turns, and does neither until it has won.
	b.resiting = game.NewClaim(g, "arena.resite", func(c *game.Context, to site) {
		c.Teleport(to.At)
		c.Face(to.Yaw)
		b.position.Set(c, c.Position())
		b.yaw.Set(c, to.Yaw)
	}, nil)
}

// faceAsPlaced lets a world file's spawn turn a wall, by the trait "yaw".
func (b *building) faceAsPlaced(c *game.Context) {
	if yaw := b.yaw.Get(c); yaw != 0 {
		c.Face(yaw)
	} else {
		b.yaw.Set(c, c.Self().Motion().Yaw)
	}
}

// toggle lets anybody open or shut a door, from as far as one can be placed. Doors have no locks.
func (b *building) toggle(c *game.Context, from game.Sender, _ done) (Door, error) {
	if from.Position.Distance(c.Position()) > buildReach || !c.CanSee(from.Position) {
		return Door{}, game.Refuse("out_of_reach", "a door must be within %d m, with no wall between", buildReach)
	}
	if player, seen := c.Find(from.ID); seen && b.health.dead(player) {
		return Door{}, errDead
	}
	c.SetOpen(!c.Self().IsOpen())
	return Door{c.Self().IsOpen()}, nil
}

// force lets anybody through a player's wall, slowly. Otherwise a few walls would shut in a player, a spawn point
// or a portal for good. The builder loses nothing by it.
func force(c *game.Context, from game.Sender, _ done) (done, error) {
	switch {
	case c.Owner() == "":
		return done{}, game.Refuse("forbidden", "only a wall that a player has built can be forced")
	case from.Position.Distance(c.Position()) > forceReach:
		return done{}, game.Refuse("out_of_reach", "a wall must be within %d m to be forced", forceReach)
	}
	// Asking again must not put it off.
	if !c.Waiting("give_way") && !c.Self().IsOpen() {
		c.After("give_way", forceDelay)
	}
	return done{}, nil
}

func giveWay(c *game.Context) {
	c.SetOpen(true)
	c.After("shut", forcedTime)
}

// volumeAt returns what a thing claims at a site. A claim cannot turn, so a wall's is the box around all but its ends.
func (p placeable) volumeAt(s site) motion.Box {
	if !p.solid {
		return motion.Standing(s.At, p.size)
	}
	return motion.Block{Base: s.At, Size: p.size.Sub(motion.Vec{X: 2 * jointDepth}), Yaw: s.Yaw}.Bounds()
}

// columns covers the middle of a wall with thin upright boxes, since the scene is asked about boxes that do not turn.
func (s site) columns() (columns []motion.Box) {
	const count = 16
	sin, cos := motion.SinCos(s.Yaw)
	along := motion.Vec{X: cos, Z: -sin}.Scale(wallSize.X - 2*jointDepth - probeWidth)
	for i := range count {
		middle := s.At.Add(along.Scale(float64(i)/(count-1) - 0.5))
		columns = append(columns, motion.Standing(middle, motion.Vec{X: probeWidth, Y: wallSize.Y, Z: probeWidth}))
	}
	return columns
}

// obstructed reports whether the scene or a solid is in a thing's place.
func (p placeable) obstructed(c *game.Context, s site) bool {
	if p.solid {
		return slices.ContainsFunc(s.columns(), c.Geometry().Blocked)
	}
	return c.Geometry().Blocked(p.volumeAt(s))
}

// wallsIn reports whether a wall would hold a player, or a thing that it would push aside, such as a creature or a well.
func (b *building) wallsIn(c *game.Context, s site) bool {
	wall := motion.Block{Base: s.At, Size: wallSize, Yaw: s.Yaw}
	near := c.Around(s.At, wallSize.Length())
	return slices.ContainsFunc(append(near, c.Self()), func(e game.Entity) bool {
		// Placed things have claims. Items are pushed aside, and spawners and projectiles are not there to be seen.
		if b.isPlaced(e) || e.Is(b.inventory.item) || e.Type() == "projectile" || e.Type() == spawnerType {
			return false
		}
		return wall.Overlaps(body(e))
	})
}

// spawnerType is the type of the hidden entities that keep a world file's spawns stocked.
const spawnerType = "areamesh.spawner"
