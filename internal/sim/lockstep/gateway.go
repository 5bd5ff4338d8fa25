package lockstep

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// gatewayID names the one gateway, whose part this file plays.
const gatewayID = "gateway"

// sendInput sends the player's input and unanswered requests, if their area is about to tick.
func (p *Player) sendInput() {
	w := p.world
	if !p.online {
		return
	}
	a := w.owner(p.Entity)
	if a == nil || catalog.TickAt(a.Map, a.Scene.TickRate, w.now) == a.Now() {
		return
	}
	// An input that the area has not applied is sent again. A real client works off a backlog by pacing,
	// and here one would stay, and delay every later input.
	p.sequence = min(p.sequence, a.Resident(p.Entity).Player.LastInput) + 1
	batch := &schemas.InputBatch{
		Entities: []uint64{p.Entity}, Sessions: []uint64{p.session}, FromOldest: []bool{true},
		Runs: wire.AppendRun(nil, wire.Run{First: p.sequence, Inputs: []motion.Input{p.Input}}),
	}
	for _, pending := range p.pending[:min(len(p.pending), wire.RequestWindow)] {
		request := &schemas.NumberedRequest{
			Entity: p.Entity, Session: p.session, Number: pending.number, Oldest: p.pending[0].number, Request: pending.request,
		}
		if !p.resolve(request) {
			break
		}
		batch.Requests = append(batch.Requests, request)
	}
	w.bulk.publisher.Publish(w.node.Subjects.Input(a.ID), batch)
}

// receiveAsGateway is shown all bulk traffic, and gives the players their answers and events.
func (w *World) receiveAsGateway(m bus.Message) {
	if len(w.players) == 0 {
		return
	}
	switch {
	case m.Subject == w.bulk.updatesSubject:
		w.receiveUpdates(m.Data)
	case m.Subject == w.bulk.watchedSubject:
		w.receiveWatchNews(m.Data)
	case m.Subject == w.bulk.eventSubject:
		w.receiveWorldEvent(m.Data)
	case strings.HasPrefix(m.Subject, w.bulk.feedPrefix):
		w.receiveFrame(m.Data)
	}
}

func (w *World) receiveUpdates(data []byte) {
	updates := &pb.PlayerUpdates{}
	w.fail(proto.Unmarshal(data, updates))
	for _, notice := range updates.Notices {
		for _, p := range w.players {
			if p.online && notice.Entity == p.Entity && notice.Session == p.session {
				p.takeNotice(notice)
			}
		}
	}
}

func (w *World) receiveWorldEvent(data []byte) {
	event := &schemas.GameEvent{}
	w.fail(proto.Unmarshal(data, event))
	for _, p := range w.players {
		p.hear(event)
	}
}

func (w *World) receiveFrame(data []byte) {
	frame := w.frames.Decode(data)
	for _, event := range frame.GetEvents() {
		room := w.area(frame.Area).Map.Room
		for _, p := range w.players {
			if p.canHear(room, feed.CellOf(frame.Cell), event) {
				p.hear(event)
			}
		}
	}
}

func (p *Player) takeNotice(n *pb.Notice) {
	switch {
	case n.Refusal != nil:
		p.refused = refusal.New(n.Refusal.Reason, "%s", n.Refusal.Message)
		p.online = false
		p.world.queueLogout(p.presence())
	case n.Event != nil:
		p.hear(n.Event)
	case n.RequestNumber != 0:
		var message schemas.ServerMessage
		p.world.fail(proto.Unmarshal(n.Message, &message))
		if i := slices.IndexFunc(p.pending, func(pending *Pending) bool { return pending.number == n.RequestNumber }); i >= 0 {
			p.pending[i].Response = message.GetResponse()
			p.pending = slices.Delete(p.pending, i, i+1)
		}
	}
}

// canHear reports whether the player is in the room and the audience of an event of the feed, and in its range.
func (p *Player) canHear(room string, cell feed.Cell, event *schemas.GameEvent) bool {
	a := p.world.owner(p.Entity)
	if a == nil || a.Map.Room != room || !entity.Includes(event.Audience, p.ID) && event.Entity != p.Entity {
		return false
	}
	view := a.Scene.ViewDistance
	return cell == feed.Everywhere || view == 0 || geo.Vec(event.Position).Distance(a.Resident(p.Entity).Motion.Position) <= view
}
