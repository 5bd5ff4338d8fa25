package clients

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

// A move takes a player's session from one gateway to another, without a break in play:
//
//  1. The old gateway gets a token from the new one, and offers it to the client, which opens a second connection.
//  2. The old gateway relays the player's updates, from which the new one builds a view and sends it.
//  3. Once that view is whole, the old gateway hands over. From then on it sends only snapshots, and takes only inputs.
//  4. The new gateway brings its view up to date, and says so. The client switches.
//  5. The new gateway tells the player's area, whose updates then come to it.
//
// The session keeps its number, and its inputs and requests theirs, so the session service has no part in this.
// Until step 3 a failure changes nothing. After it the client resumes, as if its gateway had stopped.
// moveout.go is the old gateway's side, and movein.go the new one's.

const (
	// reportEvery is how often the new gateway repeats its stage, and peerSilence how long either waits to hear from the other.
	reportEvery = 200 * time.Millisecond
	peerSilence = 2 * time.Second
	// settleTime is how long after a move an event or a notice may still be on its way through the old gateway.
	settleTime = 2 * time.Second
	// maxMoveEvents bounds the events that a move keeps track of.
	maxMoveEvents = 4096
)

var errMoveFailed = refusal.New(refusal.Restarting, "the move to another gateway has failed; resume to go on")

// moveState is what a connection knows of moves. Only one of out and in is set at a time.
type moveState struct {
	out *moveOut
	in  *moveIn
	// known is set if the client has said that it can move.
	known bool
	// evacuated is set once the gateway has tried to move the player because it is stopping.
	evacuated bool
	// missed counts the offers that the client did not take up, and tries all the moves that this gateway has begun.
	missed  uint8
	tries   uint64
	retryAt time.Duration
}

// knowsMoves reports whether the client can move at all.
func (c *Conn) knowsMoves() bool { return c.moves.known }

// cameByMove reports whether the session came from another gateway.
func (c *Conn) cameByMove() bool { return c.presence.Connection.Moves > 0 }

// moving reports whether any part of a move is under way.
func (c *Conn) moving() bool { return c.moves.out != nil || c.moves.in != nil }

// movingIn reports that the client still plays through another gateway.
func (c *Conn) movingIn() bool { return c.moves.in != nil && c.moves.in.stage < switched }

// movedAway reports that the session has been handed over to another gateway.
func (c *Conn) movedAway() bool { return c.moves.out != nil && c.moves.out.handover != nil }

// canMove reports whether the client knows how to move, is playing, and has no move under way or just behind it.
func (c *Conn) canMove() bool {
	playing := c.out.viewer != nil && !c.out.closing && !c.life.joining && c.life.logOutBy == 0 && c.location.awaited == nil
	return c.moves.known && playing && !c.moving() && c.location.updatedAt >= c.moves.retryAt
}

// Move starts to move an account's player to another gateway, and reports false if they cannot be moved now.
func (h *Hub) Move(account, gateway string) bool {
	for _, c := range h.byAccount[account] {
		if c.canMove() && gateway != h.ID {
			h.move(c, gateway)
			return true
		}
	}
	return false
}

// Accepts is false for a token of a move that a later one has overtaken.
func (h *Hub) Accepts(presence *pb.Presence) bool {
	c := h.bySession[presence.Connection.Session]
	return c == nil || c.presence.Connection.Moves < presence.Connection.Moves
}

// evict ends what is left here of a session that is coming back.
func (h *Hub) evict(session uint64) {
	c := h.bySession[session]
	if c == nil {
		return
	}
	if c.movedAway() {
		h.hangUp(c)
	} else {
		c.out.abandon()
		c.out.channel.close()
	}
	c.moves = moveState{}
	h.Closed(c, false)
}

func (h *Hub) receiveMoveNews(data []byte) {
	news := &pb.MoveNews{}
	if proto.Unmarshal(data, news) != nil {
		return
	}
	switch c := h.bySession[news.Session]; {
	case c == nil:
	case c.moves.out != nil && c.moves.out.number == news.Number:
		h.hearFromNewGateway(c, news)
	case c.moves.in != nil && c.presence.Connection.Moves == news.Number:
		h.hearFromOldGateway(c, news)
	}
}

// moveAllowsUpdate comes before an update is applied to a connection that is moving, and reports whether to go on.
func (h *Hub) moveAllowsUpdate(c *Conn, u *playerUpdate) bool {
	if c.moves.out != nil {
		return h.relayUpdate(c, u)
	}
	return h.admitUpdate(c, u)
}

// continueMove follows each snapshot.
func (h *Hub) continueMove(c *Conn) {
	if c.moves.out != nil {
		h.handOverIfReady(c)
	} else if c.moves.in != nil {
		h.reviewView(c)
	}
}

// sweepMove acts on a move's deadlines. It reports whether the connection has none of the usual ones.
func (h *Hub) sweepMove(c *Conn) bool {
	if c.moves.out != nil {
		h.sweepMoveOut(c)
		return c.life.closed || c.movedAway() && c.moves.out.hungUp
	}
	h.sweepMoveIn(c)
	return false
}

// closedWhileMoving reports whether the end of a connection's transport is a logout, and whether the connection must stay to relay.
func (h *Hub) closedWhileMoving(c *Conn, onPurpose bool) (logout, stays bool) {
	logout = onPurpose
	switch {
	case c.movedAway() && !logout:
		h.lostTransport(c)
		return false, true
	case c.moves.out != nil:
		h.tellNewGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Cancelled{Cancelled: true}})
		c.moves.out = nil
	case c.movingIn():
		h.tellOldGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Cancelled{Cancelled: true}})
		// Until the handover, only the old connection speaks for the player.
		logout = logout && c.moves.in.stage >= handedOver
	}
	return logout, false
}
