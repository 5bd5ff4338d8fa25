package holder

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// maxWaitingNotices bounds the answers held up by a stalled journal. Past it, requests wait.
	maxWaitingNotices = 1 << 16
	// maxWorldEvents bounds the events for the whole world between two calls of TakeEffects.
	maxWorldEvents = 64
)

var errTooManyEvents = errors.New("too many events at once, so this one was dropped")

// Outbox takes what players are to be told: notices for one player, and the game's events.
type Outbox struct {
	holder  *Holder
	notices []Notice
	// hasAnswers is set while notices holds some that have waited for the journal.
	hasAnswers bool
}

// Notice is news for one player, with the gateway that has their connection.
type Notice struct {
	*pb.Notice
	Gateway string
}

// NoticeFor returns an empty notice for a player's present session.
func NoticeFor(p *Resident) Notice {
	connection := p.Player.Connection
	return Notice{&pb.Notice{Entity: p.ID, Session: connection.GetSession()}, connection.GetGateway()}
}

// Notify makes a notice ready to send.
func (o *Outbox) Notify(n Notice) { o.notices = append(o.notices, n) }

// NotifyOnceSaved holds a notice back until the journal has all that has happened so far.
func (o *Outbox) NotifyOnceSaved(n Notice) {
	j := &o.holder.Journal
	j.waiting.notices = append(j.waiting.notices, n)
	j.Hurry()
}

// Backlogged reports whether as many notices wait for the journal as may.
func (o *Outbox) Backlogged() bool { return len(o.holder.Journal.waiting.notices) >= maxWaitingNotices }

// HasAnswers reports whether any of the notices has waited for the journal, and so should not wait any longer.
func (o *Outbox) HasAnswers() bool { return o.hasAnswers }

// TakeNotices returns the notices that are ready to send.
func (o *Outbox) TakeNotices() []Notice {
	notices := o.notices
	o.notices = nil
	o.hasAnswers = false
	return notices
}

func (o *Outbox) release(saved []Notice) {
	o.notices = append(o.notices, saved...)
	o.hasAnswers = o.hasAnswers || len(saved) > 0
}

func (o *Outbox) emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	h := o.holder
	// send reports whether there was room.
	var send func() bool
	switch to {
	case entity.ToSelf:
		if from.Player == nil || h.Find(from.ID).woken {
			return
		}
		n := NoticeFor(h.Find(from.ID))
		n.Event = event
		send = func() bool {
			o.Notify(n)
			return true
		}
	case entity.ToWorld:
		send = func() bool { return o.emitToWorld(event) }
	default:
		send = h.extend.Messages.Broadcast(from, to, event)
	}
	deliver := func() {
		if !send() {
			o.dropEvent(from, event)
		}
	}
	switch waiting := &h.Journal.waiting; {
	case !h.Hooks.holdingEvents:
		deliver()
	case len(waiting.events) < maxWaitingNotices:
		waiting.events = append(waiting.events, deliver)
		h.Journal.Hurry()
	default:
		o.dropEvent(from, event)
	}
}

func (o *Outbox) emitToWorld(event *schemas.GameEvent) bool {
	h := o.holder
	if len(h.effects.WorldEvents) == maxWorldEvents {
		return false
	}
	h.effects.WorldEvents = append(h.effects.WorldEvents, event)
	return true
}

func (o *Outbox) dropEvent(from *entity.Entity, event *schemas.GameEvent) {
	if !event.Droppable {
		o.holder.Hooks.Fail(from.ID, from.Type, "event "+event.Name, errTooManyEvents)
	}
}
