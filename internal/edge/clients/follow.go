package clients

import (
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// A notice from another room is kept this long, among this many. An answer that is dropped
	// comes again, since its request is still being resent.
	heldLife = 5 * time.Second
	// offlineAfter is how overdue an area's update may be.
	offlineAfter = time.Second
	maxHeld      = wire.RequestWindow
)

// origin is what the lines of one update share.
type origin struct {
	area                  areaID
	room                  string
	epoch, tick, manifest uint64
}

// line is one player's part of an area's updates.
type line struct {
	*origin
	generation, entity, lastInput uint64
	queuedInputs                  uint32
	at                            motion.Vec
	// own is the player's encoded motion.
	own []byte
}

type heldNotice struct {
	*pb.Notice
	room  string
	since time.Duration
}

func (l *line) route() route { return route{l.area, l.generation, l.epoch} }

func (r route) before(other route) bool {
	return r.generation < other.generation || r.generation == other.generation && r.epoch < other.epoch
}

// update follows the player to wherever the line is from, and sends a snapshot.
func (c *Conn) update(l *line) {
	if c.closing || !c.greeted || l.route().before(c.route) || c.awaited != nil && l.route().before(c.awaited.route()) {
		return
	}
	if (c.room == nil || c.room.closed || c.room.id != l.room || c.toldManifest != l.manifest) && !c.introduce(l) {
		c.await(l)
		return
	}
	c.awaited = nil
	c.deadline = c.hub.now + lookUpAfter
	c.hub.strain.noteSnapshot(l.tick-c.updatedTick, c.room)
	c.updatedAt = c.hub.now
	c.updatedTick = l.tick
	c.acknowledge(l.lastInput)
	if l.route() != c.route {
		c.route = l.route()
		c.resend()
	}
	c.tellWhere()
	c.releaseHeld()
	c.channel.sendSnapshot(wire.Header{
		Visit: c.visit, Arrivals: uint8(l.generation), Tick: l.tick,
		LastInput: c.lastApplied, QueuedInputs: uint8(min(l.queuedInputs, 255)),
	}, l.at, l.own)
}

// checkArea tells the client that its area has stopped. That shows here before any map does.
func (c *Conn) checkArea() {
	if c.toldArea == noArea || c.hub.now-c.updatedAt < offlineAfter+time.Second/time.Duration(c.room.SendRate) {
		return
	}
	offline := &schemas.AreaOffline{Area: c.toldArea.Value(), Name: geo.AreaByID(c.room.layout, c.toldArea.Value()).GetName()}
	c.toldArea = noArea
	c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_AreaOffline{AreaOffline: offline}})
}

// await keeps a line to try again on each tick, rather than wait for the area's next.
func (c *Conn) await(l *line) {
	if c.awaited == nil {
		c.hub.arriving = append(c.hub.arriving, c)
	}
	c.awaited = new(*l)
}

func (h *Hub) retryArrivals() {
	arriving := h.arriving
	h.arriving = nil
	for _, c := range arriving {
		if l := c.awaited; l != nil {
			c.awaited = nil
			c.update(l)
		}
	}
}

// introduce tells the client what it needs before it can follow an area. It returns false
// if the gateway does not know all of that yet.
func (c *Conn) introduce(l *line) bool {
	h := c.hub
	manifest, room := h.manifest(l.manifest), h.room(l.room)
	// A client that is playing already goes on with its old manifest until the new one is here.
	if room == nil || manifest == nil && c.viewer == nil {
		return false
	}
	if c.viewer == nil {
		c.entity, c.viewer = l.entity, view.NewViewer(c.presence.Player, l.entity, c)
		c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Welcome{Welcome: &schemas.Welcome{
			Version: wire.Version, Player: c.presence.Player, Entity: l.entity, RequestRate: uint32(h.RequestRate), RequestBurst: uint32(h.RequestBurst),
		}}})
	}
	if manifest != nil && c.toldManifest != l.manifest {
		c.toldManifest = l.manifest
		c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Manifest{Manifest: manifest}})
	}
	if c.room != room {
		c.changeScene(room, l)
	}
	return true
}

func (c *Conn) changeScene(room *room, l *line) {
	c.viewer.Leave()
	c.room = room
	c.toldMap = nil
	c.toldArea = noArea
	c.visit++
	c.dropInputs(len(c.inputs))
	c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Scene{Scene: &schemas.SceneChanged{
		Scene: room.scene.Name, Room: room.id, Visit: uint32(c.visit), Geometry: room.geometry,
		TickRate: uint32(room.TickRate), SendRate: uint32(room.SendRate), ViewDistance: room.ViewDistance,
	}}})
	c.sceneMessage = c.Queued()
	c.viewer.Enter(room.Room, l.tick, l.generation, l.at)
	c.hurry()
}

// notice passes on only what comes from the client's room. So the answer to room_enter, which
// comes from the new room, follows the scene change.
func (c *Conn) notice(room string, n *pb.Notice) {
	switch {
	case n.Refusal != nil:
		c.Disconnect(refusal.New(n.Refusal.Reason, "%s", n.Refusal.Message))
		c.leave()
	case c.room == nil || c.room.id != room:
		if len(c.held) < maxHeld {
			c.held = append(c.held, heldNotice{n, room, c.hub.now})
		}
	case n.Event != nil:
		c.viewer.Tell(n.Event)
	case n.AtOnce:
		// A resent request is refused again.
		if c.awaits(n.RequestNumber) {
			c.Queue(n.Message)
			c.answered(n.RequestNumber, nil)
		}
	case n.RequestNumber != 0:
		c.answered(n.RequestNumber, n.Message)
	default:
		c.Queue(n.Message)
	}
}

func (c *Conn) releaseHeld() {
	c.held = slices.DeleteFunc(c.held, func(n heldNotice) bool {
		if n.room == c.room.id {
			c.notice(n.room, n.Notice)
		}
		return n.room == c.room.id
	})
}

// expireHeld spares the notices of a room that the client is known to be on its way to.
func (c *Conn) expireHeld() {
	c.held = slices.DeleteFunc(c.held, func(n heldNotice) bool {
		return c.hub.now-n.since > heldLife && (c.awaited == nil || c.awaited.room != n.room)
	})
}
