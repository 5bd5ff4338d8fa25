package clients

import (
	"time"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// connectTimeout is how long a client has to say hello to the new gateway, and viewTimeout how long
	// a move may take until the handover.
	connectTimeout = 5 * time.Second
	viewTimeout    = 30 * time.Second
	// switchTimeout is how long a client has to switch after the handover.
	switchTimeout = 5 * time.Second
	// retryWait follows a move that failed. After an offer that the client did not take up, the wait
	// is missedWait, and four times longer with each.
	retryWait  = 5 * time.Second
	missedWait = time.Minute
	maxMissed  = 6
)

// moveOut is the old gateway's side of a move.
type moveOut struct {
	gateway string
	number  uint64
	// deadline ends the present step.
	deadline time.Duration
	// offered is set once the client has the token, and connected once it has used it.
	offered, connected bool
	// heardAt is the time of the new gateway's last report, and whole says that its view was whole then.
	heardAt time.Duration
	whole   bool
	// events has the digest of each event that has come for the client since the offer.
	events []uint64
	// handover is set from the handover on. hungUp is set once the client's transport has ended,
	// after which the connection only relays.
	handover *pb.Handover
	hungUp   bool
}

// move starts to move a connection for which canMove is true. If that fails, the player stays where they are.
func (h *Hub) move(c *Conn, gateway string) {
	c.moves.tries++
	m := &moveOut{gateway: gateway, number: c.presence.Connection.Moves + c.moves.tries, deadline: h.now + peerSilence}
	c.moves.out = m
	presence := &pb.Presence{
		Player: c.presence.Player, MovingFrom: h.ID,
		Connection: &pb.Connection{Account: c.presence.Connection.Account, Session: c.session, Moves: m.number},
	}
	// The players of a stopping gateway need a place in any case, as those who resume do.
	request, token := &pb.TokenRequest{Presence: presence, Replaces: h.evacuating}, &pb.Token{}
	h.ports.Call(h.Subjects.Token(gateway), request, token, func(err error) {
		_, isStream := c.out.channel.(*streamChannel)
		switch {
		case c.moves.out != m:
		case err != nil || isStream && token.WebsocketUrl == "":
			h.cancelMove(c)
		default:
			h.offerMove(c, token)
		}
	})
}

func (h *Hub) offerMove(c *Conn, token *pb.Token) {
	m := c.moves.out
	m.offered = true
	m.deadline = h.now + connectTimeout
	c.out.viewer.ScreenEvents(func(e view.HeardEvent) bool {
		if m.handover == nil && len(m.events) < maxMoveEvents {
			m.events = append(m.events, e.Digest())
		}
		return m.handover == nil
	})
	offer := &schemas.MoveOffer{Token: token.Token, WebsocketUrl: token.WebsocketUrl}
	h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_MoveOffer{MoveOffer: offer}})
	h.hurry(c)
}

// cancelMove is for a move that has not come to the handover.
func (h *Hub) cancelMove(c *Conn) {
	if c.moves.out.offered {
		h.tellNewGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Cancelled{Cancelled: true}})
		h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_MoveCancelled{MoveCancelled: &schemas.MoveCancelled{}}})
		c.out.viewer.ScreenEvents(nil)
	}
	c.moves.out = nil
	c.moves.retryAt = h.now + retryWait
	h.countMove("moves_cancelled")
}

// giveUpMove cancels a move that would likely fail again in the same way.
func (h *Hub) giveUpMove(c *Conn) {
	h.cancelMove(c)
	c.moves.retryAt = h.now + missedWait<<(2*c.moves.missed)
	c.moves.missed = min(c.moves.missed+1, maxMissed)
}

func (h *Hub) countMove(outcome string) {
	if h.Count != nil {
		h.Count(outcome, 1)
	}
}

func (h *Hub) tellNewGateway(c *Conn, news *pb.MoveNews) {
	news.Session = c.session
	news.Number = c.moves.out.number
	h.ports.Publish(h.Subjects.Moves(c.moves.out.gateway), news)
}

func (h *Hub) hearFromNewGateway(c *Conn, news *pb.MoveNews) {
	m := c.moves.out
	switch {
	case news.GetCancelled() && m.handover == nil:
		h.giveUpMove(c)
	case news.GetCancelled():
		// The client may have closed both connections to log out, and a farewell now would make that a mere drop.
		m.deadline = min(m.deadline, h.now+farewellTimeout)
	case news.GetStage() == pb.MoveNews_SWITCHED && m.handover != nil:
		h.hangUp(c)
	case m.handover != nil:
		h.tellNewGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Handover{Handover: m.handover}})
	default:
		if !m.connected {
			m.connected = true
			m.deadline = h.now + viewTimeout
		}
		m.heardAt = h.now
		m.whole = news.GetStage() == pb.MoveNews_WHOLE
		seen := &pb.ClientView{Scene: c.location.room.outline(c.location.visit), Entities: c.out.viewer.InView()}
		h.tellNewGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_View{View: seen}})
	}
}

// outline is what a room's clients were told of it, with a digest in place of the geometry.
func (r *room) outline(visit uint8) *schemas.SceneChanged {
	return r.sceneChanged(visit, &schemas.Geometry{Digest: r.geometry.digest[:]})
}

// relayUpdate passes an update on to the new gateway, and reports whether this one should apply it too.
func (h *Hub) relayUpdate(c *Conn, u *playerUpdate) bool {
	m, at := c.moves.out, &c.location
	if at.hasPassed(u) {
		return false
	}
	sameScene := at.isIn(u.room) && !at.room.closed
	if !sameScene && m.handover == nil {
		h.cancelMove(c)
		return true
	}
	if m.connected {
		h.relay(c, &pb.PlayerUpdates{
			Area: u.area.Value(), Epoch: u.epoch, Room: u.room, Tick: u.tick, ManifestDigest: u.manifest,
			Entities: []uint64{u.entity}, Sessions: []uint64{c.session}, Generations: []uint64{u.generation},
			LastInputs: []uint64{u.lastInput}, QueuedInputs: []uint32{u.queuedInputs}, Motions: u.motion,
		})
	}
	return sameScene
}

// relayNotice passes on a notice that has come after the handover. One that is AtOnce comes from the player's route.
func (h *Hub) relayNotice(c *Conn, room string, n *pb.Notice) {
	updates := &pb.PlayerUpdates{Room: room, Notices: []*pb.Notice{n}}
	if n.AtOnce {
		updates.Area = c.location.route.area.Value()
		updates.Epoch = c.location.route.epoch
	}
	h.relay(c, updates)
}

func (h *Hub) relay(c *Conn, updates *pb.PlayerUpdates) {
	updates.Relayed = true
	h.ports.Publish(h.Subjects.Updates(c.moves.out.gateway), updates)
	if c.moves.out.hungUp {
		c.moves.out.heardAt = h.now
	}
}

// handOverIfReady waits for a moment at which all that has come for the client is on its way.
func (h *Hub) handOverIfReady(c *Conn) {
	m := c.moves.out
	newGatewayReady := m.whole && h.now-m.heardAt < 2*reportEvery
	if m.handover != nil || !newGatewayReady || c.out.closing || c.life.logOutBy != 0 {
		return
	}
	// With more events than were kept track of, the move runs out of time.
	if !c.out.viewer.EventsSent() || len(c.held) > 0 || len(m.events) == maxMoveEvents {
		return
	}
	m.handover = &pb.Handover{
		Tick: c.location.updatedTick, Entities: c.out.viewer.InView(), Events: m.events,
		LastRequest: c.requests.lastNumber, Spent: c.guard.spent(h.now),
	}
	c.told.describe(m.handover)
	m.deadline = h.now + switchTimeout
	h.tellNewGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Handover{Handover: m.handover}})
	h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_HandedOver{HandedOver: &schemas.HandedOver{}}})
	h.hurry(c)
	c.out.handedOver = true
}

// takeBack is for a client that logs out after the handover, and so will not send its requests again to the new gateway.
func (h *Hub) takeBack(c *Conn) {
	h.tellNewGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Cancelled{Cancelled: true}})
	c.moves.out = nil
	h.forwarder.resend(h.now, c)
}

// hangUp ends the transport of a client that has switched.
func (h *Hub) hangUp(c *Conn) {
	if !c.moves.out.hungUp {
		h.lostTransport(c)
		c.out.channel.close()
	}
}

// lostTransport leaves a connection that only relays, until the area has turned to the new gateway.
func (h *Hub) lostTransport(c *Conn) {
	m := c.moves.out
	if m.hungUp {
		return
	}
	m.hungUp = true
	m.heardAt = h.now
	m.deadline = h.now + switchTimeout + areaTimeout
	c.requests = requestQueue{}
	c.out.abandon()
	c.watched.Close()
}

func (h *Hub) sweepMoveOut(c *Conn) {
	m := c.moves.out
	overdue := h.now >= m.deadline
	switch {
	case m.hungUp && (overdue || h.now-m.heardAt >= settleTime):
		c.moves.out = nil
		h.Closed(c, false)
	case m.handover != nil && overdue:
		c.Disconnect(errMoveFailed)
	case m.handover != nil:
	case overdue && m.offered:
		h.giveUpMove(c)
	case overdue || c.out.closing || m.connected && h.now-m.heardAt >= peerSilence:
		h.cancelMove(c)
	}
}
