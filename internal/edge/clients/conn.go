package clients

import (
	"time"
	"unique"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/protocol/link"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	helloTimeout = 10 * time.Second
	// joinTimeout is how long a new connection waits for an area. It outlasts a failover.
	joinTimeout = 20 * time.Second
	// lookUpAfter is how long an area may be silent about a player before session is asked where they are.
	lookUpAfter = 2 * time.Second
	// farewellTimeout is how long a connection stays open for its disconnect reason to arrive.
	farewellTimeout = time.Second
)

// Conn is one client's connection.
type Conn struct {
	hub      *Hub
	channel  channel
	presence *pb.Presence
	budget   link.Budget
	viewer   *view.Viewer

	greeted, joining, closing, closed bool
	// loggedOut is set when the client ended the connection on purpose.
	loggedOut bool
	// deadline is when to stop waiting for the hello, for the area, or for the farewell.
	deadline            time.Duration
	connectedAt, sentAt time.Duration
	// logOutBy is set while a logout waits for requests to be answered.
	logOutBy time.Duration

	// dueLine is the place, from 1, of the newest line for the client while the hub chooses among them.
	dueLine         int32
	session, entity uint64
	route           route
	room            *room
	visit           uint8
	// sceneMessage counts the messages up to the latest scene change.
	sceneMessage uint64
	// What the client was last told.
	toldManifest uint64
	toldMap      *schemas.AreaMap
	toldArea     areaID
	// updatedAt is when the area was last heard, and updatedTick what its clock said.
	updatedAt   time.Duration
	updatedTick uint64
	// toldScene is the scene whose settings toldPhysics was last checked against.
	toldScene   *worldfile.Scene
	toldPhysics bool
	// awaited is the player's latest line from a room that the gateway does not know yet.
	awaited *line
	// held keeps notices from rooms that the client is not in, in case it is about to be.
	held []heldNotice
	// listings counts the room lists that are being fetched.
	listings int
	// hurried is set while the connection is in the hub's list of that name.
	hurried bool

	inbox
	guard
}

// areaID compares without reading any text.
type areaID = unique.Handle[string]

var noArea areaID

// route is the owner of the player's entity.
type route struct {
	area              areaID
	generation, epoch uint64
}

// add starts a connection for a client whose token carried the presence.
func (h *Hub) add(c *Conn, presence *pb.Presence, via channel) {
	presence.Connection.Gateway = h.ID
	*c = Conn{hub: h, channel: via, presence: presence, session: presence.Connection.Session, budget: *link.NewBudget(h.SendBudget), deadline: h.now + helloTimeout, connectedAt: h.now}
	c.first = 1
	h.conns = append(h.conns, c)
	h.bySession[presence.Connection.Session] = c
}

func (c *Conn) hello(hello *schemas.Hello) {
	if hello.LowestVersion > wire.Version || hello.HighestVersion < wire.Version {
		c.Disconnect(refusal.New(refusal.UnsupportedVersion, "the client speaks protocol versions %d to %d, and the server %d",
			hello.LowestVersion, hello.HighestVersion, wire.Version))
		return
	}
	c.greeted = true
	c.join()
}

// join asks session to connect the player's entity to this gateway. Its area then announces itself.
func (c *Conn) join() {
	c.joining = true
	c.hub.ports.Call(c.hub.Subjects.Join(), c.presence, nil, func(err error) {
		c.joining = false
		switch code := refusal.Code(err); {
		case c.loggedOut:
			c.leave()
		case c.closing:
		case code == "":
			c.deadline = c.hub.now + lookUpAfter
		case (code == refusal.Unavailable || code == refusal.Busy) && c.entity == 0 && c.hub.now-c.connectedAt > joinTimeout:
			c.Disconnect(refusal.New(refusal.Unavailable, "the player could not enter the world: %v", err))
		case code == refusal.Unavailable || code == refusal.Busy:
			c.deadline = c.hub.now + lookUpAfter/4
		default:
			c.Disconnect(refusal.From(err))
			if c.entity == 0 {
				c.leave()
			}
		}
	})
}

func (c *Conn) leave() { c.hub.ports.Publish(c.hub.Subjects.Leave(), c.presence) }

// Closed reports that the transport has ended. A client that closed it on purpose is logged out
// at once; any other keeps its entity in the world for the grace.
func (c *Conn) Closed(onPurpose bool) {
	if c.closed {
		return
	}
	c.loggedOut = onPurpose && !c.closing
	if c.loggedOut && !c.joining {
		c.leave()
	}
	c.closing = true
	c.closed = true
	if c.viewer != nil {
		c.viewer.Close()
	}
	delete(c.hub.bySession, c.session)
}

// Disconnect tells the client why, and ends the connection once it has heard.
func (c *Conn) Disconnect(why *refusal.Error) {
	if c.closing {
		return
	}
	c.closing = true
	c.deadline = c.hub.now + farewellTimeout
	farewell := &schemas.ServerMessage{Kind: &schemas.ServerMessage_Disconnect{Disconnect: &schemas.Disconnect{Reason: why.Code, Message: why.Message}}}
	if encoded, err := proto.Marshal(farewell); err == nil {
		c.channel.queue(encoded)
	}
}

func (c *Conn) sweep() {
	now := c.hub.now
	switch {
	case c.closed:
		return
	case c.closing && (now >= c.deadline || c.Delivered() == c.Queued()):
		c.channel.close()
		c.Closed(false)
		return
	case c.closing:
	case c.logOutBy != 0 && (now >= c.logOutBy || len(c.requests) == 0):
		c.Closed(true)
		return
	case now < c.deadline || c.joining:
	case !c.greeted:
		c.Disconnect(refusal.New(refusal.Invalid, "no hello came within %s", helloTimeout))
	default:
		c.join()
	}
	if !c.closing {
		c.checkForwarding()
		c.checkArea()
		c.expireHeld()
	}
	// Without snapshots to ride with, reliable messages and acknowledgements go by themselves.
	if now-c.sentAt >= 2*sweepEvery || c.closing {
		c.channel.flush(true)
	}
}

func (c *Conn) tellWhere() {
	if c.toldMap != c.room.areaMap {
		c.toldMap = c.room.areaMap
		c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_AreaMap{AreaMap: c.toldMap}})
	}
	if c.toldArea == c.route.area && c.toldScene == c.room.scene {
		return
	}
	area := geo.AreaByID(c.room.layout, c.route.area.Value())
	if area == nil {
		return
	}
	c.toldScene = c.room.scene
	if physics := c.room.scene.SettingsOf(area.Declared).Physics; c.toldArea != c.route.area || c.toldPhysics != physics {
		c.toldArea = c.route.area
		c.toldPhysics = physics
		changed := &schemas.AreaChanged{Area: area.Id, Name: area.Name, NoPhysics: !physics}
		c.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_AreaChanged{AreaChanged: changed}})
	}
}
