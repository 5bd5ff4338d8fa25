package content

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/untyped"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	portalType = "portal"
	// noticeTime is how long a portal may take to notice a player who arrived inside it: it may be
	// on another host, or still to be made.
	noticeTime = 2 * time.Second
)

// portalEntry is the message from a portal to a player who has come into it.
type portalEntry struct {
	Room   string `json:"room"`
	Portal string `json:"portal"`
}

// roomRefusal is the "room_refused" event.
type roomRefusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// portals keeps each room's portal entities in step with its scene.
type portals struct {
	listings *game.Record[listing]

	// The rest is declared only if the world has a portal, so that other games keep these names.
	kind     *game.Type
	name, to *game.Trait[string]
	size     *game.Trait[motion.Vec]
	// arrivalHandled is on a player. One who arrives in a room inside a portal must not be sent straight through
	// it, so their first entry is ignored. Once that is done, or known to be needless, this holds the time of
	// the arrival, in Unix milliseconds.
	arrivalHandled *game.Trait[int64]
}

func addPortals(rules *entity.Rules, w *worldfile.World) (*portals, error) {
	g := untyped.GameOf(rules)
	p := &portals{}
	return p, untyped.Declare("portals", func() {
		p.listings = game.NewRecord[listing](g, reserved+"portals", game.ServerOnly)
		refused := game.NewEvent[roomRefusal]("room_refused")
		g.OnTurnedAway(func(c *game.Context, code, message string) { refused.ToSelf(c, roomRefusal{code, message}) })
		for _, scene := range w.Scenes {
			if len(scene.Portals) > 0 {
				p.declare(rules)
				return
			}
		}
	})
}

func (p *portals) declare(rules *entity.Rules) {
	g := untyped.GameOf(rules)
	p.name = game.NewTrait(g, "portal_name", "")
	p.to = game.NewTrait(g, "portal_to", "")
	p.size = game.NewTrait(g, "portal_size", motion.Vec{})
	p.arrivalHandled = game.NewTrait(g, reserved+"settled", int64(0), game.ServerOnly)
	p.kind = g.Lookup(portalType)
	if p.kind == nil {
		p.kind = g.Type(portalType)
	}
	kind := rules.Types[portalType]
	if kind.TriggerSize == (motion.Vec{}) {
		p.kind.Trigger(motion.Vec{X: 1, Y: 1, Z: 1})
	}
	sizes := jsonvalue.NewCodec[motion.Vec]()
	kind.TriggerOf = func(e *entity.Entity) motion.Vec {
		if stored := e.Trait("portal_size"); stored != nil {
			if size, err := sizes.Read(stored.Value, &stored.Memo); err == nil {
				return size
			}
		}
		return kind.TriggerSize
	}
	pass := game.NewMessage[portalEntry](g, reserved+"pass").On(g.Player(), p.pass)
	p.kind.With(p.name, p.to, p.size).OnEnter(func(c *game.Context, other game.Entity) {
		if other.IsPlayer() {
			pass.Send(c, other.ID(), portalEntry{c.Room(), p.name.Get(c)})
		}
	})
	g.OnRoomEnter(p.arrive)
}

func portalsOf(c *game.Context) map[string]*worldfile.Portal {
	return untyped.TurnOf(c).World().Scene().Portals
}

// pending reports whether the room has portals, or is to have some.
func (p *portals) pending(c *game.Context) bool {
	for range p.listings.Rows(c) {
		return true
	}
	return len(portalsOf(c)) > 0
}

func (p *portals) reconcile(c *game.Context, retire *game.Message[struct{}]) {
	wanted := portalsOf(c)
	for name, made := range p.listings.Rows(c) {
		if wanted[name] == nil || portalDigest(c, wanted[name]) != made.Digest {
			retire.SendDurable(c, made.Entity, struct{}{})
			p.listings.Remove(c, name)
		}
	}
	for _, name := range sortedKeys(wanted) {
		if _, made := p.listings.Get(c, name); !made && p.kind != nil {
			portal := wanted[name]
			id := c.Spawn(p.kind, portalFoot(c, portal), p.name.Is(name), p.to.Is(portal.To), p.size.Is(geo.Point(portal.Size)))
			p.listings.Set(c, name, listing{id, portalDigest(c, portal)})
		}
	}
}

// portalFoot leaves solids aside: a door that is shut across a portal must not move it.
func portalFoot(c *game.Context, portal *worldfile.Portal) motion.Vec {
	world := untyped.TurnOf(c).World()
	return PortalFoot(c.Geometry().WithoutSolids(), portal, world.Settings().Physics, world.Rules().Types[entity.PlayerType].Size)
}

// PortalFoot returns the point on the ground where a portal stands. One may reach into a wall, as the
// mouth of a cave does; but one that is so deep in an obstacle that nobody can touch it comes out.
func PortalFoot(g *motion.Geometry, portal *worldfile.Portal, physics bool, playerSize motion.Vec) motion.Vec {
	foot := geo.Point(portal.At)
	if physics {
		foot.Y = g.Ground(foot.Add(motion.Vec{Y: motion.StepHeight}))
	}
	nearest := g.Stand(foot)
	if motion.Standing(foot, geo.Point(portal.Size)).Overlaps(motion.Standing(nearest, playerSize)) {
		return foot
	}
	return nearest
}

func playerBody(c *game.Context, at motion.Vec) motion.Box {
	return motion.Standing(at, untyped.TurnOf(c).World().Rules().Types[entity.PlayerType].Size)
}

// portalDigest covers what a portal's entity holds. The rest is read from the scene each time that a player enters.
func portalDigest(c *game.Context, portal *worldfile.Portal) string {
	foot := portalFoot(c, portal)
	data, _ := json.Marshal([]any{worldfile.Point{foot.X, foot.Y, foot.Z}, portal.Size, portal.To}) // a world's numbers are finite
	return strconv.FormatUint(xxhash.Sum64(data), 36)
}

// arrive lets a player who comes in clear of every portal use one at once.
func (p *portals) arrive(c *game.Context) {
	// A player who arrives in the air is about to land.
	body := playerBody(c, c.Position())
	landed := playerBody(c, c.Geometry().Stand(c.Position()))
	body.Min.Y = min(body.Min.Y, landed.Min.Y)
	all := portalsOf(c)
	for _, portal := range all {
		if motion.Standing(portalFoot(c, portal), geo.Point(portal.Size)).Overlaps(body) {
			return
		}
	}
	if len(all) > 0 {
		p.arrivalHandled.Set(c, c.EnteredRoom().UnixMilli())
	}
}

// pass runs on a player who has come into a portal, and sends them through it.
func (p *portals) pass(c *game.Context, from game.Sender, through portalEntry) error {
	portal := portalsOf(c)[through.Portal]
	// The message follows a player who has left the room meanwhile.
	if portal == nil || from.Type != portalType || through.Room != c.Room() || untyped.TurnOf(c).Self().Player.GetJourney() != nil {
		return nil
	}
	entered := c.EnteredRoom()
	if c.Now().Sub(entered) < noticeTime && p.arrivalHandled.Get(c) != entered.UnixMilli() {
		// The player has arrived inside the portal, as one does who comes back by the way they left.
		p.arrivalHandled.Set(c, entered.UnixMilli())
		return nil
	}
	travelThrough(c, through.Portal, portal)
	return nil
}

// travelThrough sends the hook's player through a portal. Walking into it was their own choice, so
// the game may refuse the journey.
func travelThrough(c *game.Context, name string, portal *worldfile.Portal) {
	journey := &pb.Journey{Portal: name, NeedsConsent: true}
	if portal.To != worldfile.Back {
		journey.Enter = &schemas.Request_RoomEnter{Scene: portal.To, AnyRoom: portal.Room == "any"}
	}
	if portal.Arrive != nil {
		journey.At = geo.Vector(geo.Point(*portal.Arrive))
	}
	turn := untyped.TurnOf(c)
	area, player := turn.World(), turn.Self()
	turn.Later(func() { area.Travel(player, journey) })
}
