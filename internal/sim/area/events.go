package area

import (
	"errors"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/schemas"
)

// maxWorldEvents bounds an area's events for the whole world between two calls of TakeEffects.
const maxWorldEvents = 64

var errTooManyEvents = errors.New("too many events at once, so this one was dropped")

func (a *Area) emit(from *entity.Entity, to entity.Listeners, event *schemas.GameEvent) {
	// send reports whether there was room.
	var send func() bool
	switch to {
	case entity.ToSelf:
		if from.Player == nil {
			return
		}
		n := noticeFor(a.residents[from.ID])
		n.Event = event
		send = func() bool { a.notices = append(a.notices, n); return true }
	case entity.ToNearby:
		cell := feed.HomeCell(from)
		event.Entity, event.Position, event.Audience = from.ID, geo.Vector(from.Motion.Position), from.Audience
		send = func() bool { return a.feed.Emit(cell, event) }
	case entity.ToRoom:
		send = func() bool { return a.feed.Emit(feed.Everywhere, event) }
	case entity.ToWorld:
		send = func() bool { return a.emitToWorld(event) }
	}
	deliver := func() {
		if !send() {
			a.dropEvent(from, event)
		}
	}
	switch {
	case !a.promising:
		deliver()
	case len(a.waiting.events) < maxWaitingNotices:
		a.waiting.events = append(a.waiting.events, deliver)
		a.urgent = true
	default:
		a.dropEvent(from, event)
	}
}

func (a *Area) emitToWorld(event *schemas.GameEvent) bool {
	if len(a.effects.WorldEvents) == maxWorldEvents {
		return false
	}
	a.effects.WorldEvents = append(a.effects.WorldEvents, event)
	return true
}

func (a *Area) dropEvent(from *entity.Entity, event *schemas.GameEvent) {
	if !event.Droppable {
		a.fail(from.ID, from.Type, "event "+event.Name, errTooManyEvents)
	}
}
