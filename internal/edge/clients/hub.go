// Package clients is what a gateway does for its clients, without sockets or a bus. It checks what
// they send and keeps it until their areas have acknowledged it, and it builds what they are sent.
// It is used from one goroutine, and time is passed in.
//
// A [Conn] is only state, in parts that know nothing of each other or of the [Hub]. The hub calls
// them in turn. An input goes through receive.go, inputs.go and forward.go to its area. The area's
// answer comes through updates.go, snapshots.go and follow.go to outbox.go, and leaves by
// datagram.go or stream.go.
package clients

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/edge/watching"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

// sweepEvery spaces the work that need not be done on every tick.
const sweepEvery = 50 * time.Millisecond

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
	// MaxClients is told to the balancer, which plans for no more.
	MaxClients int
	// SendBudget is in bytes a second.
	SendBudget                int
	RequestRate, RequestBurst int
	// MaxViolations ends a connection. With 0, none does.
	MaxViolations int
	// PollRate is how many times a second the clients' packets are passed on, or 0 if at no fixed rate.
	PollRate int
	// Violated, if set, hears of each of the Violations.
	Violated func(kind string)
	// Count, if set, adds to one of the process's counters.
	Count func(name string, by int)
	// Interlude, if set, is called now and then during a round of snapshots. It may pass on what
	// clients have sent, and call Forward.
	Interlude func()
}

// Hub holds a gateway's connections.
type Hub struct {
	Config
	ports   Ports
	now     time.Duration
	sweptAt time.Duration
	// pollDueAt is when the latest poll should have begun.
	pollDueAt time.Duration

	// conns is in order of arrival. Session numbers are unique in a world, and so key bySession.
	conns     []*Conn
	bySession map[uint64]*Conn
	// connected counts the connections that there have been.
	connected uint32
	// byAccount holds the open connections too. An account has more than one only until a kick has ended the older.
	byAccount map[string][]*Conn
	// arriving holds the connections whose player is in a room that the gateway does not know yet.
	arriving []*Conn
	// hurried holds the connections with messages that must not wait for a snapshot.
	hurried []*Conn
	// roomLists counts the room lists that are being fetched.
	roomLists int
	// evacuating is set once the gateway has begun to stop.
	evacuating bool

	forwarder forwarder
	updates   updateDecoder
	round     snapshotRound
	rooms     rooms
	region    region
	manifests manifests
	overload  overloadDetector
	watched   *watching.Follower

	// These are reused from message to message.
	run     wire.Run
	packet  []byte
	encoded []byte
}

// New returns a hub that is listening for its areas' updates.
func New(config Config, ports Ports) *Hub {
	h := &Hub{
		Config: config, ports: ports, packet: make([]byte, 0, 2048),
		bySession: map[uint64]*Conn{},
		byAccount: map[string][]*Conn{},
		forwarder: newForwarder(ports, config.Subjects),
		rooms:     newRooms(ports, config.Subjects),
		manifests: newManifests(ports, config.Subjects),
	}
	ports.Subscribe(h.Subjects.Updates(h.ID), h.receiveUpdates)
	ports.Subscribe(h.Subjects.Kick(), h.receiveKick)
	ports.Subscribe(h.Subjects.WorldEvent(), h.receiveWorldEvent)
	ports.Subscribe(h.Subjects.Moves(h.ID), h.receiveMoveNews)
	ports.Subscribe(h.Subjects.GatewayPlan(), h.receivePlan)
	h.followWatched()
	return h
}

// SetTime sets the time for the calls that follow. It never goes back.
func (h *Hub) SetTime(now time.Duration) {
	h.now = now
	h.rooms.reader.now = now
}

// BeginPoll says when the poll was due whose packets and frames follow.
func (h *Hub) BeginPoll(dueAt time.Duration) { h.pollDueAt = dueAt }

// Len counts the connections.
func (h *Hub) Len() int { return len(h.bySession) }

// Has reports whether a session has a connection here.
func (h *Hub) Has(session uint64) bool { return h.bySession[session] != nil }

// Backlog counts the messages that a session's client has been sent, or is yet to be, and has not acknowledged.
func (h *Hub) Backlog(session uint64) uint64 {
	if c := h.bySession[session]; c != nil {
		return c.out.Queued() - c.out.Delivered()
	}
	return 0
}

// Overloaded reports that clients get too few snapshots for more to be let in.
func (h *Hub) Overloaded() bool { return h.overload.overloaded }

// Gather does a part of the next Forward for the clients that have just been heard, while their state is in the cache.
func (h *Hub) Gather() { h.forwarder.gather(h.now) }

// Forward sends the areas what clients have sent since the last call. Tick calls it too.
func (h *Hub) Forward() { h.forwarder.forward(h.now) }

// Tick does what is due. Call it once a tick, after passing on what has arrived.
func (h *Hub) Tick() {
	h.Forward()
	h.SendSnapshots()
	if h.now-h.sweptAt >= sweepEvery {
		h.sweptAt = h.now
		h.sweepConns()
		h.rooms.sweep(h.now)
		h.startMoves()
		h.overload.review(h.now)
	}
	h.retryArrivals()
	h.Forward()
	h.rooms.requestKeyframes()
	h.tendWatched()
	h.sendHurried()
}

func (h *Hub) sweepConns() {
	for _, c := range h.conns {
		h.sweep(c)
	}
	if len(h.conns) != len(h.bySession) {
		h.conns = slices.DeleteFunc(h.conns, func(c *Conn) bool { return c.life.closed })
	}
}

// DisconnectAll ends every connection, and leaves the players in the world to be resumed.
func (h *Hub) DisconnectAll(why *refusal.Error) {
	for _, c := range h.conns {
		c.Disconnect(why)
	}
}

// receiveKick follows every resume and logout in the world, so it must not look at other accounts' connections.
func (h *Hub) receiveKick(data []byte) {
	var kick pb.Kick
	if proto.Unmarshal(data, &kick) != nil {
		return
	}
	for _, c := range h.byAccount[kick.Account] {
		if c.session < kick.BeforeSession {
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
		if c.out.viewer != nil && !c.out.closing {
			tell(c.out.viewer)
		}
	}
}
