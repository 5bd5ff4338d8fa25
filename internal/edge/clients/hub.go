// Package clients is a gateway without its sockets. It checks what clients send and keeps it until
// their areas have acknowledged it, and it builds what they are sent. It is used from one
// goroutine, and time is passed in.
package clients

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// sweepEvery spaces the work that need not be done on every tick.
const sweepEvery = 50 * time.Millisecond

// maxManifests bounds the cache, which grows with each world file. Those still in use are fetched again.
const maxManifests = 64

// Ports is the rest of the world. No method may block, or call the hub before it returns.
type Ports interface {
	// Publish does not keep the message.
	Publish(subject string, m proto.Message)
	// Subscribe has receive called, on the hub's goroutine, until cancel.
	Subscribe(subject string, receive func(data []byte)) (cancel func())
	// Call has done called, on the hub's goroutine, once answer is filled in or the call has failed.
	Call(subject string, request, answer proto.Message, done func(error))
	// Room returns nils for a room that is not known yet.
	Room(id string) (*pb.RoomMap, *worldfile.Scene)
}

// Config sets a hub's limits.
type Config struct {
	// ID names the gateway to areas.
	ID       string
	Subjects bus.Subjects
	// SendBudget is in bytes a second.
	SendBudget                int
	RequestRate, RequestBurst int
	// MaxViolations ends a connection. With 0, none does.
	MaxViolations int
	// Violated, if set, hears of each of the Violations.
	Violated func(kind string)
	// Interlude, if set, is called now and then during a round of snapshots. It may pass on what
	// clients have sent, and call Forward.
	Interlude func()
}

// Hub holds a gateway's connections.
type Hub struct {
	Config
	ports Ports
	now   time.Duration
	// conns is in order of arrival. Session numbers are unique in a world, and so key bySession.
	conns     []*Conn
	bySession map[uint64]*Conn
	rooms     map[string]*room
	manifests map[uint64]*manifest
	// geometries is by scene name, so that a scene's rooms share one.
	geometries map[string]sceneGeometry
	sweptAt    time.Duration
	// arriving holds the connections that await a room, and hurried those with news that must not
	// wait for a snapshot.
	arriving, hurried []*Conn
	// listings counts the room lists that are being fetched.
	listings int
	strain   strain
	forwarder
	dueSnapshots

	// These are reused from message to message.
	run     wire.Run
	frames  feed.Decoder
	packet  []byte
	encoded []byte
}

type manifest struct {
	message *schemas.Manifest
	askAt   time.Duration
}

// New returns a hub that is listening for its areas' updates.
func New(config Config, ports Ports) *Hub {
	h := &Hub{
		Config: config, ports: ports, bySession: map[uint64]*Conn{}, rooms: map[string]*room{}, manifests: map[uint64]*manifest{},
		geometries: map[string]sceneGeometry{}, packet: make([]byte, 0, 2048), forwarder: forwarder{batches: map[areaID]*batch{}},
	}
	ports.Subscribe(h.Subjects.Updates(h.ID), h.receiveUpdates)
	ports.Subscribe(h.Subjects.Kick(), h.receiveKick)
	ports.Subscribe(h.Subjects.WorldEvent(), h.receiveWorldEvent)
	return h
}

// SetTime sets the time for the calls that follow. It never goes back.
func (h *Hub) SetTime(now time.Duration) { h.now = now }

// Len counts the connections.
func (h *Hub) Len() int { return len(h.bySession) }

// Tick does what is due. Call it once a tick, after passing on what has arrived.
func (h *Hub) Tick() {
	h.Forward()
	h.SendSnapshots()
	if h.now-h.sweptAt >= sweepEvery {
		h.sweptAt = h.now
		h.sweepConns()
		h.sweepRooms()
		h.strain.review(h.now, h.Len())
	}
	h.retryArrivals()
	h.Forward()
	h.requestKeyframes()
	h.sendHurried()
}

func (h *Hub) sweepConns() {
	for i, c := range h.conns {
		prefetch.Value(h.conns[(i+prefetch.Group)%len(h.conns)])
		c.sweep()
	}
	if len(h.conns) != len(h.bySession) {
		h.conns = slices.DeleteFunc(h.conns, func(c *Conn) bool { return c.closed })
	}
}

// DisconnectAll ends every connection, and leaves the players in the world to be resumed.
func (h *Hub) DisconnectAll(why *refusal.Error) {
	for _, c := range h.conns {
		c.Disconnect(why)
	}
}

func (h *Hub) receiveKick(data []byte) {
	var kick pb.Kick
	if proto.Unmarshal(data, &kick) != nil {
		return
	}
	for _, c := range h.conns {
		if connection := c.presence.Connection; connection.Account == kick.Account && connection.Session < kick.BeforeSession {
			c.Disconnect(refusal.New(kick.Reason, "%s", kick.Message))
		}
	}
}

func (h *Hub) receiveWorldEvent(data []byte) {
	event := &schemas.GameEvent{}
	if proto.Unmarshal(data, event) != nil {
		return
	}
	tell := view.Worldwide(event)
	for _, c := range h.conns {
		if c.viewer != nil && !c.closing {
			tell(c.viewer)
		}
	}
}

// manifest returns nil until some host has answered.
func (h *Hub) manifest(digest uint64) *schemas.Manifest {
	m := h.manifests[digest]
	if m == nil {
		if len(h.manifests) >= maxManifests {
			clear(h.manifests)
		}
		m = &manifest{}
		h.manifests[digest] = m
	}
	if m.message == nil && h.now >= m.askAt {
		m.askAt = h.now + time.Second
		answer := &schemas.Manifest{}
		h.ports.Call(h.Subjects.Manifest(digest), nil, answer, func(err error) {
			if err == nil {
				m.message = answer
			}
		})
	}
	return m.message
}
