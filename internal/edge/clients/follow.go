package clients

import (
	"time"
	"unique"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// areaID compares without reading any text.
type areaID = unique.Handle[string]

var noArea areaID

// route names the area that has the player's entity. The entity's generation rises with each
// migration, and the area's epoch with each change of host.
type route struct {
	area              areaID
	generation, epoch uint64
}

func (r route) before(other route) bool {
	return r.generation < other.generation || r.generation == other.generation && r.epoch < other.epoch
}

// location is where a connection's player is, by the newest update from any area.
type location struct {
	route route
	// room is nil until the first update has been applied. visit counts the rooms entered.
	room     *room
	visit    uint8
	position motion.Vec
	// updatedAt is when the area was last heard, and updatedTick what its clock said.
	updatedAt   time.Duration
	updatedTick uint64
	// awaited is the player's newest update from a room that the gateway does not know yet, or nil.
	awaited *playerUpdate
}

// hasPassed reports whether an update comes from an area or a host that the player has left.
func (l *location) hasPassed(u *playerUpdate) bool {
	return u.route().before(l.route) || l.awaited != nil && u.route().before(l.awaited.route())
}

func (l *location) isIn(room string) bool { return l.room != nil && l.room.id == room }

// moveTo takes on an update from the present room, and reports whether its route is new.
func (l *location) moveTo(now time.Duration, u *playerUpdate) (rerouted bool) {
	rerouted = u.route() != l.route
	l.route = u.route()
	l.position = u.position
	l.updatedAt = now
	l.updatedTick = u.tick
	l.awaited = nil
	return rerouted
}

// applyUpdate follows the player to wherever an update is from, and sends the client a snapshot.
func (h *Hub) applyUpdate(c *Conn, u *playerUpdate) {
	at := &c.location
	if c.moving() && !h.moveAllowsUpdate(c, u) {
		return
	}
	if c.out.closing || !c.life.greeted || at.hasPassed(u) {
		return
	}
	introduced := at.isIn(u.room) && !at.room.closed && c.told.manifest == u.manifest
	if !introduced && !h.introduce(c, u) {
		h.retryLater(c, u)
		return
	}
	c.life.deadline = h.now + lookUpAfter
	h.overload.noteSnapshot(u.tick-at.updatedTick, at.room.Settings)
	c.inputs.acknowledge(h.now, u.lastInput)
	if at.moveTo(h.now, u) {
		h.forwarder.resend(h.now, c)
	}
	if !c.movingIn() {
		h.send(c, c.told.mapChange(at))
		h.send(c, c.told.areaChange(at))
	}
	for _, n := range c.held.take(u.room) {
		h.receiveNotice(c, u.room, n)
	}
	header := wire.Header{
		Visit: at.visit, Arrivals: uint8(u.generation), Tick: u.tick,
		LastInput: c.inputs.lastApplied, QueuedInputs: c.pacing.report(u, at.room.tickLength()),
	}
	c.out.sendSnapshot(h.now, header, u.position, u.motion)
	h.continueMove(c)
}

// retryLater keeps an update to try again on each tick, rather than wait for the area's next.
func (h *Hub) retryLater(c *Conn, u *playerUpdate) {
	if c.location.awaited == nil {
		h.arriving = append(h.arriving, c)
	}
	c.location.awaited = new(*u)
}

func (h *Hub) retryArrivals() {
	arriving := h.arriving
	h.arriving = nil
	for _, c := range arriving {
		if u := c.location.awaited; u != nil {
			c.location.awaited = nil
			h.applyUpdate(c, u)
		}
	}
}

// introduce tells the client what it needs before it can follow an area: the welcome, the manifest
// and the scene. It returns false if the gateway does not know all of that yet, or has turned the client away.
func (h *Hub) introduce(c *Conn, u *playerUpdate) bool {
	manifest := h.manifests.get(h.now, u.manifest)
	room := h.rooms.open(u.room)
	welcomed := c.out.viewer != nil
	// A client that is playing already goes on with its old manifest until the new one is here.
	if room == nil || manifest == nil && !welcomed {
		return false
	}
	// No journey or login leads such a client here. But a scene can gain a level, and a login can take over a character that is in one.
	if c.version < wire.FilesVersion && room.geometry.hasLevel() {
		c.Disconnect(refusal.New(refusal.UnsupportedVersion, "%s, or log in again to go on outside it", refusal.NeedsLevels(room.scene.Name).Message))
		h.leave(c)
		return false
	}
	if !welcomed {
		h.welcome(c, u)
	}
	if manifest != nil && c.told.manifest != u.manifest {
		c.told.manifest = u.manifest
		h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Manifest{Manifest: manifest}})
	}
	if manifest != nil {
		room.NoteSolids(manifest)
	}
	if c.location.room != room {
		h.changeScene(c, room, u)
	}
	return true
}

func (h *Hub) welcome(c *Conn, u *playerUpdate) {
	c.entity = u.entity
	c.out.viewer = view.NewViewer(c.presence.Player, u.entity, &c.out)
	c.watched = c.out.viewer.Follow(h.watched, c.keepsWatched)
	h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Welcome{Welcome: &schemas.Welcome{
		Version: c.version, Player: c.presence.Player, Entity: u.entity, RequestRate: uint32(h.RequestRate), RequestBurst: uint32(h.RequestBurst),
	}}})
}

func (h *Hub) changeScene(c *Conn, room *room, u *playerUpdate) {
	c.out.viewer.Leave()
	c.told.forgetRoom()
	c.inputs.clear()
	h.enterRoom(c, room, room.sceneChanged(c.location.visit+1, room.geometry.messageFor(c.version)), u)
}

func (h *Hub) enterRoom(c *Conn, room *room, scene *schemas.SceneChanged, u *playerUpdate) {
	c.location.room = room
	c.location.visit = uint8(scene.Visit)
	h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Scene{Scene: scene}})
	c.out.sceneMessage = c.out.Queued()
	c.out.viewer.Enter(room.Room, u.tick, u.generation, u.position)
	h.hurry(c)
}

func (r *room) sceneChanged(visit uint8, geometry *schemas.Geometry) *schemas.SceneChanged {
	return &schemas.SceneChanged{
		Scene: r.scene.Name, Room: r.id, Visit: uint32(visit), Geometry: geometry,
		TickRate: uint32(r.TickRate), SendRate: uint32(r.SendRate), ViewDistance: r.ViewDistance,
	}
}
