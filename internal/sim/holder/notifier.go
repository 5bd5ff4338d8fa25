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

// Notifier takes what players are to be told: notices for one player, and the game's events.
type Notifier struct {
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
func (nf *Notifier) Notify(n Notice) { nf.notices = append(nf.notices, n) }

// NotifyOnceSaved holds a notice back until the journal has all that has happened so far.
func (nf *Notifier) NotifyOnceSaved(n Notice) {
	j := &nf.holder.Journal
	j.waiting.notices = append(j.waiting.notices, n)
	j.Hurry()
}

// Backlogged reports whether as many notices wait for the journal as may.
func (nf *Notifier) Backlogged() bool {
	return len(nf.holder.Journal.waiting.notices) >= maxWaitingNotices
}

// HasAnswers reports whether any of the notices has waited for the journal, and so should not wait any longer.
func (nf *Notifier) HasAnswers() bool { return nf.hasAnswers }

// TakeNotices returns the notices that are ready to send.
func (nf *Notifier) TakeNotices() []Notice {
	notices := nf.notices
	nf.notices = nil
	nf.hasAnswers = false
	return notices
}

func (nf *Notifier) release(saved []Notice) {
	nf.notices = append(nf.notices, saved...)
	nf.hasAnswers = nf.hasAnswers || len(saved) > 0
}

func (nf *Notifier) emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	h := nf.holder
	event.Stamp = uint32(h.Clock.Tick)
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
			nf.Notify(n)
			return true
		}
	case entity.ToWorld:
		send = func() bool { return nf.emitToWorld(event) }
	default:
		send = h.extend.Messages.Broadcast(from, to, event)
	}
	deliver := func() {
		if !send() {
			nf.dropEvent(from, event)
		}
	}
	switch waiting := &h.Journal.waiting; {
	case !h.Hooks.holdingEvents:
		deliver()
	case len(waiting.events) < maxWaitingNotices:
		waiting.events = append(waiting.events, deliver)
		h.Journal.Hurry()
	default:
		nf.dropEvent(from, event)
	}
}

func (nf *Notifier) emitToWorld(event *schemas.GameEvent) bool {
	h := nf.holder
	if len(h.effects.WorldEvents) == maxWorldEvents {
		return false
	}
	h.effects.WorldEvents = append(h.effects.WorldEvents, event)
	return true
}

func (nf *Notifier) dropEvent(from *entity.Entity, event *schemas.GameEvent) {
	if !event.Droppable {
		nf.holder.Hooks.Fail(from.ID, from.Type, "event "+event.Name, errTooManyEvents)
	}
}
