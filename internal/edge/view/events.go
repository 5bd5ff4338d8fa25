package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	maxWaitingEvents = 1024
	// partingBytes bounds the events that go ahead of a scene change.
	partingBytes = 64 << 10
	// droppableSeconds is how long a droppable event stays worth sending.
	droppableSeconds = 0.5
)

type waitingEvent struct {
	*schemas.GameEvent
	message []byte
	since   uint64
	// worldwide is set on an event that belongs to no room.
	worldwide bool
}

// Tell queues an event of the present room for the client.
func (v *Viewer) Tell(event *schemas.GameEvent) { v.queueEvent(event, wire.EventMessage(event), false) }

// Worldwide returns a function that queues an event which follows clients from room to room.
// All share one encoding.
func Worldwide(event *schemas.GameEvent) (tell func(*Viewer)) {
	message := wire.EventMessage(event)
	return func(v *Viewer) { v.queueEvent(event, message, true) }
}

func (v *Viewer) queueEvent(event *schemas.GameEvent, message []byte, worldwide bool) {
	switch {
	case v.screensOut(HeardEvent{event, message, worldwide}), v.ignores(event):
	case event.Droppable && len(v.events) >= maxWaitingEvents/4:
	case len(v.events) >= maxWaitingEvents:
		v.overrun = true
	default:
		v.events = append(v.events, waitingEvent{event, message, v.tick, worldwide})
	}
}

// ignores reports whether an event has the words of someone whom the player is known to ignore.
func (v *Viewer) ignores(event *schemas.GameEvent) bool {
	return event.Author != "" && v.character != nil && v.character.Ignores(event.Author)
}

// mightIgnore reports whether that cannot be told yet, as just after a login.
func (v *Viewer) mightIgnore(event *schemas.GameEvent) bool {
	return event.Author != "" && v.character == nil
}

// flushRoomEvents leaves none of the room's events waiting. Reliable ones for the player or the whole
// room go now, up to a bound; the rest are about a view that is ending.
func (v *Viewer) flushRoomEvents() {
	room := partingBytes
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		if !e.worldwide && !e.Droppable && e.Position == nil && room > 0 && !v.ignores(e.GameEvent) && !v.mightIgnore(e.GameEvent) {
			room -= v.send(e.message)
		}
		return !e.worldwide
	})
}

// Overrun reports that the client has missed an event that must not be dropped.
func (v *Viewer) Overrun() bool { return v.overrun }

func (v *Viewer) listEvents() {
	r := v.room
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		stale := e.Droppable && float64(v.tick-min(e.since, v.tick)) > droppableSeconds*float64(r.TickRate)
		return stale || v.ignores(e.GameEvent)
	})
	// Events of one priority keep their order: none scores above an earlier one.
	ceiling := [priorities]float32{math.MaxFloat32, math.MaxFloat32, math.MaxFloat32}
	// An event about an entity that is still to enter goes no sooner than that does.
	var enterScores map[uint64]float32
	for _, c := range r.changes {
		if c.priority == entering {
			if enterScores == nil {
				enterScores = map[uint64]float32{}
			}
			enterScores[v.slots[c.slot].copy.ID] = c.score
		}
	}
	for i, e := range v.events {
		if v.mightIgnore(e.GameEvent) {
			// Later events wait too, to keep their order.
			break
		}
		var distance float32
		if e.Position != nil {
			distance = float32(geo.Vec(e.Position).Distance(v.center))
		}
		p := priorityIndex(e.Priority)
		ceiling[p] = min(ceiling[p], v.score(p, e.since, distance))
		if score, entering := enterScores[e.Entity]; entering {
			ceiling[p] = min(ceiling[p], score)
		}
		r.changes = append(r.changes, change{slot: noSlot, event: i, score: ceiling[p]})
	}
}

// hears reports whether the client should get an event that was published in a cell.
func (v *Viewer) hears(cell feed.Cell, event *schemas.GameEvent, audience *schemas.Audience) bool {
	if event.Entity == v.self {
		return true
	}
	inRange := cell == feed.Everywhere || v.room.Unlimited() || geo.Vec(event.Position).Distance(v.center) <= v.room.ViewDistance
	return inRange && entity.Includes(audience, v.player)
}
