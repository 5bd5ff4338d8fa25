package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	maxWaitingEvents = 1024
	// partingBytes bounds the events that go ahead of a scene change.
	partingBytes = 64 << 10
	// droppableSeconds is how long a droppable event stays worth sending.
	droppableSeconds = 0.5
	// nearness is added to every distance, so that the very closest do not take everything.
	nearness = 10
	// What an entering entity and a field cost beyond their texts, in bytes.
	enterBytes = 32
	fieldBytes = 16
)

// scratch is the working memory of whichever of a room's viewers is looking.
type scratch struct {
	changes []change
	moves   []move
	order   []uint64
	delta   wire.Delta
}

// change is one reliable thing that waits: an entity's entering, its fields of one priority, or an event.
type change struct {
	slot     int
	priority int
	event    int
	score    float32
}

const (
	entering = -1
	noSlot   = -1
)

type waitingEvent struct {
	*schemas.GameEvent
	since uint64
	// worldwide is set on an event that belongs to no room.
	worldwide bool
}

// Tell queues an event of the present room for the client.
func (v *Viewer) Tell(event *schemas.GameEvent) { v.queueEvent(event, false) }

// TellWorldwide queues an event that follows the client from room to room.
func (v *Viewer) TellWorldwide(event *schemas.GameEvent) { v.queueEvent(event, true) }

func (v *Viewer) queueEvent(event *schemas.GameEvent, worldwide bool) {
	switch {
	case event.Droppable && len(v.events) >= maxWaitingEvents/4:
	case len(v.events) >= maxWaitingEvents:
		v.overrun = true
	default:
		v.events = append(v.events, waitingEvent{event, v.tick, worldwide})
	}
}

// settleEvents leaves none of the room's events waiting. Reliable ones for the player or the whole
// room go now, up to a bound; the rest are about a view that is ending.
func (v *Viewer) settleEvents() {
	room := partingBytes
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		if !e.worldwide && !e.Droppable && e.Position == nil && room > 0 {
			room -= v.out.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Event{Event: e.GameEvent}})
		}
		return !e.worldwide
	})
}

// Overrun reports that the client has missed an event that must not be dropped.
func (v *Viewer) Overrun() bool { return v.overrun }

// score grows without bound as a thing waits, so that nothing starves.
func (v *Viewer) score(priority int, since uint64, distance float32) float32 {
	waited := v.tick - min(since, v.tick)
	return weights[priority] * float32(waited+uint64(v.room.TickRate/v.room.SendRate)) / (distance + nearness)
}

func (v *Viewer) listChanges(i int, s *slot) (listed bool) {
	r, n := v.room, &v.notes[i]
	if !s.described {
		first := float32(1)
		if s.self {
			first = math.MaxUint32
		}
		r.changes = append(r.changes, change{slot: i, priority: entering, score: first * v.score(0, n.waitingSince[0], v.distance(s))})
		return true
	}
	latest := &s.latest
	if s.owned {
		latest = &s.latestOwned
	}
	for p := range priorities {
		if latest[p] > n.told[p] {
			if n.waitingSince[p] == 0 {
				n.waitingSince[p] = v.tick
			}
			r.changes, listed = append(r.changes, change{slot: i, priority: p, score: v.score(p, n.waitingSince[p], v.distance(s))}), true
		}
	}
	if !listed {
		s.settledFields = s.fields
	}
	return listed
}

func (v *Viewer) listEvents() {
	r := v.room
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		return e.Droppable && float64(v.tick-min(e.since, v.tick)) > droppableSeconds*float64(r.TickRate)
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

// rank packs a score and an index so that sorting puts high scores first, and equals in order.
func rank(score float32, index int) uint64 {
	return uint64(^math.Float32bits(score))<<32 | uint64(index)
}

// SendChanges queues the most pressing reliable messages, until they fill about room bytes.
// What must wait stays unsent, so that only its latest value ever goes.
func (v *Viewer) SendChanges(room int) {
	r := v.room
	if v.first != nil {
		if room = v.sendFirstView(room); v.first != nil {
			return
		}
		r.changes = r.changes[:0]
		for i := range v.slots {
			if s := &v.slots[i]; s.subject != nil && !s.foreign {
				v.listChanges(i, s)
			}
		}
	}
	if len(v.events) > 0 {
		v.listEvents()
	}
	if len(r.changes) == 0 || room <= 0 {
		return
	}
	r.order = r.order[:0]
	for i, c := range r.changes {
		r.order = append(r.order, rank(c.score, i))
	}
	slices.Sort(r.order)
	var b batch
	for _, ranked := range r.order {
		if b.bytes >= room {
			break
		}
		v.add(&b, r.changes[uint32(ranked)])
	}
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool { return e.GameEvent == nil })
	for _, messages := range b.groups {
		for _, message := range messages {
			v.out.Send(message)
		}
	}
}

// batch holds messages in the order that clients are promised.
type batch struct {
	groups [5][]*schemas.ServerMessage
	bytes  int
}

const (
	groupPlayers = iota
	groupObjects
	groupTraits
	groupRecords
	groupEvents
)

func (b *batch) add(group, bytes int, message *schemas.ServerMessage) {
	b.groups[group], b.bytes = append(b.groups[group], message), b.bytes+bytes
}

func (v *Viewer) add(b *batch, c change) {
	if c.slot == noSlot {
		event := v.events[c.event].GameEvent
		v.events[c.event].GameEvent = nil
		b.add(groupEvents, enterBytes+len(event.Name)+len(event.Data), &schemas.ServerMessage{Kind: &schemas.ServerMessage_Event{Event: event}})
		return
	}
	s := &v.slots[c.slot]
	if c.priority != entering {
		v.addFields(b, c.slot, c.priority)
		return
	}
	if !s.announced {
		group := groupObjects
		if s.copy.Player != nil {
			group = groupPlayers
		}
		b.add(group, enterBytes+len(s.copy.Type)+len(s.copy.Owner), v.announce(c.slot))
	}
	v.addAllFields(b, c.slot)
}

func (v *Viewer) addAllFields(b *batch, i int) {
	v.slots[i].described = true
	for p := range priorities {
		v.addFields(b, i, p)
	}
}

// announce returns the message by which a slot's entity enters. The caller must send it.
func (v *Viewer) announce(i int) *schemas.ServerMessage {
	s := &v.slots[i]
	enter := &schemas.EntityEnter{Entity: s.copy.ID, Slot: uint32(i), Type: s.copy.Type, Owner: v.notes[i].owner, Player: s.copy.Player != nil}
	if !s.copy.Placeless {
		enter.Track = wire.AppendTrack(nil, &s.track)
	}
	s.announced, s.motionState = true, motionState{acked: s.version, sentAt: v.tick, firstPacket: v.sent.latest + 1}
	return &schemas.ServerMessage{Kind: &schemas.ServerMessage_Enter{Enter: enter}}
}

func (v *Viewer) addFields(b *batch, i, priority int) {
	s, n := &v.slots[i], &v.notes[i]
	id := s.copy.ID
	traits, records := s.copy.FieldsSince(n.told[priority], func(f *entity.Field) bool {
		return priorityIndex(f.Priority) == priority && shown(f, s.owned)
	})
	n.told[priority], n.waitingSince[priority] = s.copy.Version, 0
	for _, t := range traits {
		sync := &schemas.TraitSync{Entity: id, Name: t.Name, Value: t.Value}
		b.add(groupTraits, fieldBytes+len(t.Name)+len(t.Value), &schemas.ServerMessage{Kind: &schemas.ServerMessage_Trait{Trait: sync}})
	}
	for _, record := range records {
		bytes := fieldBytes * (1 + len(record.Removed))
		for _, row := range record.Rows {
			bytes += fieldBytes/2 + len(row.Key) + len(row.Value)
		}
		b.add(groupRecords, bytes, &schemas.ServerMessage{Kind: &schemas.ServerMessage_Record{Record: &schemas.RecordSync{Entity: id, Record: record}}})
	}
}
