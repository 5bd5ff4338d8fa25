package clients

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/edge/view"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// catchUpTime bounds two waits of the new gateway: for its feed to bring all that the client sees, and for a view with nothing unsent.
	catchUpTime = time.Second
	// areaTimeout is how long the player's area has to turn to the new gateway. It outlasts a failover.
	areaTimeout = 10 * time.Second
)

// moveStage is how far a move has come, as the new gateway sees it.
type moveStage uint8

const (
	// viewing lasts until a whole view has been sent, and viewSent until the client has acknowledged it.
	viewing moveStage = iota
	viewSent
	viewWhole
	handedOver
	takenOver
	switched
	// direct begins with the first update that the area sends to this gateway.
	direct
)

// moveIn is the new gateway's side of a move.
type moveIn struct {
	gateway string
	stage   moveStage
	// since is when the stage began. heardAt is when the old gateway was last heard, and reportAt when it is told the stage again.
	since, heardAt, reportAt time.Duration
	// seen is the old gateway's latest word on the client's view, or nil.
	seen *pb.ClientView
	// viewMessages counts the messages up to the end of the whole view.
	viewMessages uint64
	handover     *pb.Handover
	// held has the events that came before the switch. delivered counts, by digest, those that the old
	// gateway has sent, and that this one has yet to leave out.
	held      []view.HeardEvent
	delivered map[uint64]int
}

func (m *moveIn) reach(now time.Duration, stage moveStage) {
	m.stage = stage
	m.since = now
	m.reportAt = now
}

// screen keeps events back until the switch, and then lets those pass that the client has not had.
func (m *moveIn) screen(e view.HeardEvent) bool {
	if m.stage < switched {
		m.held = append(m.held, e)
		return false
	}
	digest := e.Digest()
	if m.delivered[digest] == 0 {
		return true
	}
	m.delivered[digest]--
	return false
}

// beginMoveIn is for a connection whose token was issued for a move.
func (h *Hub) beginMoveIn(c *Conn) {
	c.moves.in = &moveIn{gateway: c.presence.MovingFrom, since: h.now, heardAt: h.now}
	c.presence.MovingFrom = ""
}

func (h *Hub) tellOldGateway(c *Conn, news *pb.MoveNews) {
	news.Session = c.session
	news.Number = c.presence.Connection.Moves
	h.ports.Publish(h.Subjects.Moves(c.moves.in.gateway), news)
}

// report tells the old gateway the stage, and after the switch tells the area where the player is.
func (h *Hub) report(c *Conn) {
	m := c.moves.in
	m.reportAt = h.now + reportEvery
	stage := pb.MoveNews_CONNECTED
	if m.stage >= switched {
		stage = pb.MoveNews_SWITCHED
		moved := &schemas.MovedPlayer{Entity: c.entity, Session: c.session, Number: c.presence.Connection.Moves, Gateway: h.ID}
		h.ports.Publish(h.Subjects.Input(c.location.route.area.Value()), &schemas.InputBatch{Moved: []*schemas.MovedPlayer{moved}})
	} else if m.stage >= viewWhole {
		stage = pb.MoveNews_WHOLE
	}
	h.tellOldGateway(c, &pb.MoveNews{Kind: &pb.MoveNews_Stage_{Stage: stage}})
}

func (h *Hub) hearFromOldGateway(c *Conn, news *pb.MoveNews) {
	m := c.moves.in
	m.heardAt = h.now
	switch {
	case m.stage >= switched:
	case news.GetCancelled():
		c.Disconnect(errMoveFailed)
	case news.GetView() != nil && m.stage < handedOver:
		m.seen = news.GetView()
		if c.out.viewer != nil {
			c.out.viewer.Keep(m.seen.Entities)
		}
	case news.GetHandover() != nil && m.stage == viewWhole:
		m.reach(h.now, handedOver)
		m.handover = news.GetHandover()
		c.out.viewer.Keep(m.handover.Entities)
		c.requests.lastNumber = m.handover.LastRequest
		c.guard.inherit(h.now, m.handover.Spent)
	}
}

// admitUpdate reports whether an update may be applied. Until the switch, only one from the client's present scene may.
func (h *Hub) admitUpdate(c *Conn, u *playerUpdate) bool {
	m, at := c.moves.in, &c.location
	if m.stage == switched && !u.relayed {
		m.reach(h.now, direct)
		h.countMove("moves_finished")
	}
	if m.stage >= switched {
		return m.stage == switched || !u.relayed
	}
	if c.out.closing || m.seen == nil || c.out.viewer == nil && !h.welcomeMover(c, u) {
		return false
	}
	// The handover says which manifest the client really has.
	c.told.manifest = u.manifest
	c.inputs.skipTo(u.lastInput + 1)
	sameScene := at.isIn(u.room) && !at.room.closed
	// No newer view of the last scene will come, and the next scene must not be kept waiting.
	if !sameScene && m.stage == handedOver {
		h.takeOver(c)
	}
	return sameScene
}

// welcomeMover starts the view of a client that has the manifest and the scene's geometry already.
func (h *Hub) welcomeMover(c *Conn, u *playerUpdate) bool {
	m := c.moves.in
	manifest, room := h.manifests.get(h.now, u.manifest), h.rooms.open(u.room)
	if manifest == nil || room == nil {
		return false
	}
	visit := uint8(m.seen.Scene.GetVisit())
	// One of the gateways may have a newer world file.
	if c.version < wire.FilesVersion || !proto.Equal(room.outline(visit), m.seen.Scene) {
		c.Disconnect(errMoveFailed)
		return false
	}
	if stream, isStream := c.out.channel.(*streamChannel); isStream {
		stream.known = manifest
	}
	room.NoteSolids(manifest)
	h.welcome(c, u)
	h.enterRoom(c, room, room.sceneChanged(visit, nil), u)
	c.out.viewer.ScreenEvents(m.screen)
	c.out.viewer.Keep(m.seen.Entities)
	m.reach(h.now, viewing)
	return true
}

// reviewView follows each snapshot.
func (h *Hub) reviewView(c *Conn) {
	m, viewer := c.moves.in, c.out.viewer
	switch {
	case m.stage == viewing && viewer.Whole() && (viewer.HasKept() || h.now-m.since >= catchUpTime):
		m.reach(h.now, viewSent)
		m.viewMessages = c.out.Queued()
	case m.stage == handedOver && c.location.updatedTick > m.handover.Tick && viewer.UpToDate():
		h.takeOver(c)
	}
}

func (h *Hub) takeOver(c *Conn) {
	c.moves.in.reach(h.now, takenOver)
	h.send(c, &schemas.ServerMessage{Kind: &schemas.ServerMessage_TakenOver{TakenOver: &schemas.TakenOver{}}})
	h.hurry(c)
}

// receiveSwitched makes the connection an ordinary one.
func (h *Hub) receiveSwitched(c *Conn) {
	m := c.moves.in
	if m == nil || m.stage != takenOver {
		h.violation(c, violationMalformed)
		return
	}
	m.reach(h.now, switched)
	h.report(c)
	c.life.deadline = h.now + lookUpAfter
	// Updates from another scene have been passed over, so the area has not been silent.
	c.location.updatedAt = h.now
	c.told.adopt(m.handover)
	c.out.viewer.Keep(nil)
	m.delivered = map[uint64]int{}
	for _, digest := range m.handover.Events {
		m.delivered[digest]++
	}
	for _, e := range m.held {
		c.out.viewer.HearAgain(e)
	}
	m.held = nil
}

func (h *Hub) sweepMoveIn(c *Conn) {
	m := c.moves.in
	waited := h.now - m.since
	switch {
	case c.out.closing || !c.life.greeted:
		return
	case m.stage == direct:
		if waited >= settleTime {
			c.out.viewer.ScreenEvents(nil)
			c.moves.in = nil
		}
		return
	case len(m.held) > maxMoveEvents,
		m.stage < handedOver && h.now-m.heardAt >= peerSilence,
		m.stage == takenOver && waited >= switchTimeout,
		m.stage == switched && waited >= areaTimeout:
		c.Disconnect(errMoveFailed)
		return
	case m.stage == viewSent && c.out.Delivered() >= m.viewMessages:
		m.reach(h.now, viewWhole)
	case m.stage == handedOver && waited >= catchUpTime:
		h.takeOver(c)
	}
	if h.now >= m.reportAt {
		h.report(c)
	}
}
