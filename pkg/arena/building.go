package arena

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// buildReach is how far from a player a thing can be put, and fetchReach from how far it can
	// be moved there, in metres.
	buildReach = 10
	fetchReach = 50
	// groundTolerance is how far above the ground a given y may be, for a client that guesses it.
	groundTolerance = 2
	// quota is how many things a player may have standing, in all normal rooms together, and
	// in each clone within cloneReach metres.
	quota      = 32
	cloneReach = 1000
	maxLabel   = 64
)

var errOutOfBounds = game.Refuse("out_of_bounds", "that place is outside the scene")

// Placement is the "entity_place" request. The thing stands on the ground; Y chooses among floors.
type Placement struct {
	EntityType string   `json:"entityType"`
	X          *float64 `json:"x"`
	Y          *float64 `json:"y,omitempty"`
	Z          *float64 `json:"z"`
	// Yaw turns it, in radians.
	Yaw float64 `json:"yaw,omitempty"`
}

// placed is the "entity_placed" event.
type placed struct {
	EntityID   game.ID `json:"entityId"`
	EntityType string  `json:"entityType"`
	motion.Vec
	PlacedBy string `json:"placedBy"`
}

// pendingPlacement is a placement whose claim is undecided. By then its player may be in another room.
type pendingPlacement struct {
	placed
	InClone bool `json:"inClone,omitempty"`
}

// inClone reports whether the room is a clone, which will end and take its things with it. A normal room has its scene's name.
func inClone(c *game.Context) bool { return c.Room() != c.Scene() }

// placeable is something that players can place.
type placeable struct {
	kind  *game.Type
	size  motion.Vec
	cost  Goods
	solid bool
}

type building struct {
	game       *game.Game
	inventory  *inventory
	health     *health
	placeables map[string]placeable

	label    *game.Trait[string]
	position *game.Trait[motion.Vec]
	yaw      *game.Trait[float64]
	// standing counts a player's things in normal rooms, those whose claim is undecided included.
	standing *game.Trait[int]

	placing  *game.Claim[pendingPlacement]
	resiting *game.Claim[site]
	removed  *game.Message[done]
}

func declareBuilding(g *game.Game, v *inventory, h *health) *building {
	b := &building{
		game: g, inventory: v, health: h, placeables: map[string]placeable{},
		label:    game.NewTrait(g, "label", ""),
		position: game.NewTrait(g, "position", motion.Vec{}),
		standing: game.NewTrait(g, "placed", 0, game.OwnerOnly),
		removed:  game.NewMessage[done](g, "placement_removed"),
	}
	b.label.OwnerAsks(b.setLabel)
	b.yaw = game.NewTrait(g, "yaw", 0.0).OwnerAsks(b.turn)
	g.Player().With(b.standing)
	b.declarePlacing(g)
	b.declareMoving(g)
	b.addPlaceable(g, "spruce-tree", placeable{size: motion.Vec{X: 1, Y: 4, Z: 1}, cost: Goods{"wood": 5}})
	b.declareWalls(g)
	return b
}

func (b *building) addPlaceable(g *game.Game, name string, thing placeable) *game.Type {
	kind := g.Type(name, b.label, b.position, b.yaw).Size(thing.size)
	if thing.solid {
		kind.Solid()
	}
	thing.kind = kind
	b.placeables[name] = thing
	notePosition := func(c *game.Context) { b.position.Set(c, c.Position()) }
	kind.OnSpawn(notePosition).OnDisplace(notePosition).OnReload(notePosition)
	kind.OnRemove(func(c *game.Context) {
		// One that the world file put there has no owner, and counts against no quota.
		if c.Owner() != "" && !inClone(c) {
			b.removed.SendDurable(c, c.Origin(), done{})
		}
	})
	game.OnEntityRequest(kind, "entity_remove", func(c *game.Context, from game.Sender, _ done) (done, error) {
		if from.Owner != c.Owner() {
			return done{}, game.Refuse("forbidden", "entity %s is not yours", c.ID())
		}
		c.Remove()
		return done{}, nil
	})
	return kind
}

// placeable finds a thing that players can place, unless the game or the world file has taken its name for another type.
func (b *building) placeable(c *game.Context, name string) (placeable, bool) {
	thing, known := b.placeables[name]
	takenByGame := known && *b.game.Lookup(name) != *thing.kind
	takenByFile := known && thing.solid && !c.Lookup(name).IsSolid()
	if !known || takenByGame || takenByFile {
		return placeable{}, false
	}
	return thing, true
}

// ownPlaceable describes the hook's entity. Any type may have the traits of a placed thing, and is then one without a size.
func (b *building) ownPlaceable(c *game.Context) placeable {
	thing, _ := b.placeable(c, c.Self().Type())
	return thing
}

// isPlaced reports whether an entity is of a type that players place.
func (b *building) isPlaced(e game.Entity) bool {
	_, known := b.placeables[e.Type()]
	return known && b.position.Has(e)
}

func (b *building) declarePlacing(g *game.Game) {
	announcement := game.NewEvent[placed]("entity_placed")
	won := func(c *game.Context, p pendingPlacement) { announcement.ToWatchersOf(c, p.EntityID, p.Vec, p.placed) }
	lost := func(c *game.Context, p pendingPlacement) {
		b.inventory.give(c, b.placeables[p.EntityType].cost)
		if !p.InClone {
			b.freeQuota(c)
		}
	}
	b.placing = game.NewClaim(g, "place", won, lost)
	b.removed.On(g.Player(), func(c *game.Context, _ game.Sender, _ done) error {
		b.freeQuota(c)
		return nil
	})
	game.OnRequest(g, "entity_place", b.place)
}

func (b *building) freeQuota(c *game.Context) { b.standing.Set(c, max(0, b.standing.Get(c)-1)) }

// quotaUsed returns how many things the player has standing. In a clone it counts those in the room: they vanish
// with it and send no message, so a count on the player would never come down again.
func (b *building) quotaUsed(c *game.Context) (used int) {
	if !inClone(c) {
		return b.standing.Get(c)
	}
	for _, e := range c.Nearby(cloneReach) {
		if b.isPlaced(e) && e.Owner() == c.Owner() {
			used++
		}
	}
	return used
}

// place pays first and is refunded if the claim is lost, so nothing is spent twice in between.
func (b *building) place(c *game.Context, p Placement) (Created, error) {
	thing, known := b.placeable(c, p.EntityType)
	switch {
	case !known:
		return Created{}, game.Refuse("unknown_type", "%.48q is not something that can be placed", p.EntityType)
	case p.X == nil || p.Z == nil:
		return Created{}, game.Refuse("invalid", "a placement needs x and z")
	case math.Abs(p.Yaw) > 2*math.Pi:
		return Created{}, errBadYaw
	case b.quotaUsed(c) >= quota:
		return Created{}, game.Refuse("quota", "you have %d things standing; remove one first", quota)
	}
	at := motion.Vec{X: *p.X, Y: c.Position().Y, Z: *p.Z}
	if p.Y != nil {
		at.Y = *p.Y
	} else if at.Valid() {
		at.Y = c.Geometry().WithoutSolids().Ground(chest(at))
	}
	s, err := b.checkSite(c, thing, c.Self(), site{at, p.Yaw})
	if err != nil {
		return Created{}, err
	}
	if err := b.inventory.take(c, thing.cost); err != nil {
		return Created{}, err
	}
	if !inClone(c) {
		b.standing.Set(c, b.standing.Get(c)+1)
	}
	describe := func(id game.ID) pendingPlacement {
		return pendingPlacement{placed{id, p.EntityType, s.At, c.Owner()}, inClone(c)}
	}
	return Created{b.placing.Spawn(c, thing.volumeAt(s), thing.kind, s.At, describe, game.OwnedBy(c.Owner()), game.Facing(s.Yaw), b.yaw.Is(s.Yaw))}, nil
}

func (b *building) setLabel(c *game.Context, label string) error {
	if utf8.RuneCountInString(label) > maxLabel || strings.ContainsFunc(label, unicode.IsControl) {
		return game.Refuse("invalid", "a label is one line of at most %d characters", maxLabel)
	}
	b.label.Set(c, game.CleanText(label))
	return nil
}
