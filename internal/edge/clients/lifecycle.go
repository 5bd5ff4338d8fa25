package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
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

// lifecycle is how far a connection has come: the client says hello, the player joins the world,
// and in the end the connection is closed.
type lifecycle struct {
	greeted bool
	// joining is set while session is being asked to connect the player.
	joining bool
	closed  bool
	// loggedOut is set when the client ended the connection on purpose.
	loggedOut   bool
	connectedAt time.Duration
	// deadline is when to stop waiting for the hello, or after it for news from the player's area.
	deadline time.Duration
	// logOutBy is set while a logout waits for requests to be answered.
	logOutBy time.Duration
	// closeBy is set while a farewell waits to be acknowledged.
	closeBy time.Duration
}

// farewellOverdue counts from its first call.
func (l *lifecycle) farewellOverdue(now time.Duration) bool {
	if l.closeBy == 0 {
		l.closeBy = now + farewellTimeout
	}
	return now >= l.closeBy
}

func (h *Hub) receiveHello(c *Conn, hello *schemas.Hello) {
	c.version = min(hello.HighestVersion, wire.Version)
	if c.version < max(hello.LowestVersion, wire.FirstVersion) {
		c.Disconnect(refusal.New(refusal.UnsupportedVersion, "the client speaks protocol versions %d to %d, and the server %d to %d",
			hello.LowestVersion, hello.HighestVersion, wire.FirstVersion, wire.Version))
		return
	}
	c.presence.Connection.WithoutLevels = c.version < wire.FilesVersion
	c.life.greeted = true
	c.keepsWatched = hello.KeepWatched
	c.moves.known = hello.CanMove && c.version >= wire.FilesVersion
	if c.movingIn() {
		c.moves.in.heardAt = h.now
		h.report(c)
	} else {
		h.join(c)
	}
}

// join asks session to connect the player's entity to this gateway. Its area then announces itself.
func (h *Hub) join(c *Conn) {
	c.life.joining = true
	h.ports.Call(h.Subjects.Join(), c.presence, nil, func(err error) { h.joinEnded(c, err) })
}

func (h *Hub) joinEnded(c *Conn, err error) {
	c.life.joining = false
	code := refusal.Code(err)
	mayPass := code == refusal.Unavailable || code == refusal.Busy
	hasPlayed := c.entity != 0
	switch {
	case c.life.loggedOut:
		h.leave(c)
	case c.out.closing:
	case code == "":
		c.life.deadline = h.now + lookUpAfter
	case mayPass && !hasPlayed && h.now-c.life.connectedAt > joinTimeout:
		c.Disconnect(refusal.New(refusal.Unavailable, "the player could not enter the world: %v", err))
	case mayPass:
		c.life.deadline = h.now + lookUpAfter/4
	default:
		c.Disconnect(refusal.From(err))
		if !hasPlayed {
			h.leave(c)
		}
	}
}

// leave has session log the player out.
func (h *Hub) leave(c *Conn) { h.ports.Publish(h.Subjects.Leave(), c.presence) }

// Closed reports that a connection's transport has ended. A client that closed it on purpose is
// logged out at once; any other keeps its entity in the world for the grace.
func (h *Hub) Closed(c *Conn, onPurpose bool) {
	if c.life.closed {
		return
	}
	logout, stays := onPurpose && !c.out.closing, false
	if c.moving() {
		logout, stays = h.closedWhileMoving(c, logout)
	}
	if stays {
		return
	}
	c.life.closed = true
	c.life.loggedOut = logout
	// A logout that overtook the join would be undone by it, so joinEnded sends that one.
	if c.life.loggedOut && !c.life.joining {
		h.leave(c)
	}
	c.out.abandon()
	h.forget(c)
}

// StreamEnded is Closed, but a logout waits a moment for the requests that came just ahead of it.
func (h *Hub) StreamEnded(c *StreamConn, onPurpose bool) {
	if !onPurpose || c.requests.len() == 0 {
		h.Closed(&c.Conn, onPurpose)
		return
	}
	c.life.logOutBy = h.now + farewellTimeout
	if c.movedAway() {
		h.takeBack(&c.Conn)
	}
}

// sweep acts on a connection's deadlines.
func (h *Hub) sweep(c *Conn) {
	life := &c.life
	switch {
	case life.closed, c.moving() && h.sweepMove(c):
		return
	case c.out.closing && (life.farewellOverdue(h.now) || c.out.Delivered() == c.out.Queued()):
		c.out.channel.close()
		h.Closed(c, false)
		return
	case c.out.closing:
	case life.logOutBy != 0 && (h.now >= life.logOutBy || c.requests.len() == 0):
		h.Closed(c, true)
		return
	case h.now < life.deadline || life.joining:
	case !life.greeted:
		c.Disconnect(refusal.New(refusal.Invalid, "no hello came within %s", helloTimeout))
	case !c.movingIn() && !c.movedAway():
		h.join(c)
	}
	if !c.out.closing {
		h.forwarder.checkProgress(h.now, c)
		h.send(c, c.told.areaOffline(h.now, &c.location))
		c.held.expire(h.now, c.location.awaited)
	}
	c.out.flushIfIdle(h.now)
}
