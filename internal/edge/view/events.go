package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	maxWaitingEvents = 1024
	// partingBytes bounds the events that go ahead of a scene change.
	partingBytes = 64 << 10
	// droppableSeconds is how long a droppable event stays worth sending.
	droppableSeconds = 0.5
)

// sharedEvent is all that its hearers need of an event.
type sharedEvent struct {
	author   string
	entity   uint64
	position motion.Vec
	priority uint8
	// placed is set if it has a position, and worldwide if it belongs to no room.
	placed, worldwide, droppable bool
	message                      []byte
	stamp                        uint64
}

func newSharedEvent(event *schemas.GameEvent, message []byte, worldwide bool) *sharedEvent {
	return &sharedEvent{
		author: event.Author, entity: event.Entity, position: geo.Vec(event.Position), priority: uint8(priorityIndex(event.Priority)),
		placed: event.Position != nil, worldwide: worldwide, droppable: event.Droppable, message: message, stamp: uint64(event.Stamp),
	}
}

type waitingEvent struct {
	*sharedEvent
	since uint64
}

// Tell queues an event of the present room for the client.
func (v *Viewer) Tell(event *schemas.GameEvent) {
	v.queueEvent(newSharedEvent(event, wire.EventMessage(event), false))
}

// Worldwide returns a function that queues an event which follows clients from room to room.
// All share one encoding.
func Worldwide(event *schemas.GameEvent) (tell func(*Viewer)) {
	shared := newSharedEvent(event, wire.EventMessage(event), true)
	return func(v *Viewer) { v.queueEvent(shared) }
}

func (v *Viewer) queueEvent(event *sharedEvent) {
	switch {
	case v.screensOut(HeardEvent{event}), v.ignores(event):
	case event.droppable && len(v.events) >= maxWaitingEvents/4:
	case len(v.events) >= maxWaitingEvents:
		v.overrun = true
	default:
		v.events = append(v.events, waitingEvent{event, v.tick})
	}
}

// ignores reports whether an event has the words of someone whom the player is known to ignore.
func (v *Viewer) ignores(event *sharedEvent) bool {
	return event.author != "" && v.character != nil && v.character.Ignores(event.author)
}

// mightIgnore reports whether that cannot be told yet, as just after a login.
func (v *Viewer) mightIgnore(event *sharedEvent) bool {
	return event.author != "" && v.character == nil
}

// flushRoomEvents leaves none of the room's events waiting. Reliable ones for the player or the whole
// room go now, up to a bound; the rest are about a view that is ending.
func (v *Viewer) flushRoomEvents() {
	room := partingBytes
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		if !e.worldwide && !e.droppable && !e.placed && room > 0 && !v.ignores(e.sharedEvent) && !v.mightIgnore(e.sharedEvent) {
			room -= v.send(e.message)
		}
		return !e.worldwide
	})
}

// Overrun reports that the client has missed an event that must not be dropped.
func (v *Viewer) Overrun() bool { return v.overrun }

func (v *Viewer) dropStaleEvents() {
	patience := uint64(droppableSeconds * float64(v.room.TickRate))
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		return e.droppable && e.since+patience < v.tick || v.ignores(e.sharedEvent)
	})
}

func (v *Viewer) listEvents() {
	if len(v.events) == 0 {
		return
	}
	r := v.room
	// Events of one priority keep their order: none scores above an earlier one.
	ceiling := [priorities]float32{math.MaxFloat32, math.MaxFloat32, math.MaxFloat32}
	// An event about an entity that is still to enter goes no sooner than that does.
	clear(r.enterScores)
	for _, c := range r.changes {
		if c.priority == entering {
			r.enterScores[v.notes[c.slot].shared.id] = c.score
		}
	}
	for i, e := range v.events {
		if v.mightIgnore(e.sharedEvent) {
			// Later events wait too, to keep their order.
			break
		}
		var distance float32
		if e.placed {
			distance = float32(e.position.Distance(v.center))
		}
		p := int(e.priority)
		ceiling[p] = min(ceiling[p], v.score(p, e.since, distance))
		if score, entering := r.enterScores[e.entity]; entering {
			ceiling[p] = min(ceiling[p], score)
		}
		r.changes = append(r.changes, change{slot: noSlot, event: i, score: ceiling[p]})
	}
}

// hears reports whether the client should get an event that was published in a cell.
func (v *Viewer) hears(cell feed.Cell, event *sharedEvent, audience *schemas.Audience) bool {
	if event.entity == v.self {
		return true
	}
	inRange := cell == feed.Everywhere || v.within(&event.position, v.room.sightDistance)
	return inRange && entity.Includes(audience, v.player)
}
