package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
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
	// framingBytes is what the link adds to a message, about.
	framingBytes = 2
)

// scratch is the working memory of whichever of a room's viewers is looking.
type scratch struct {
	changes []change
	moves   []move
	slots   []int
	order   []uint64
	batch   batch
	composer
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
	message []byte
	since   uint64
	// worldwide is set on an event that belongs to no room.
	worldwide bool
}

// Tell queues an event of the present room for the client.
func (v *Viewer) Tell(event *schemas.GameEvent) { v.queueEvent(event, eventMessage(event), false) }

// Worldwide returns a function that queues an event which follows clients from room to room.
// All share one encoding.
func Worldwide(event *schemas.GameEvent) (tell func(*Viewer)) {
	message := eventMessage(event)
	return func(v *Viewer) { v.queueEvent(event, message, true) }
}

func (v *Viewer) queueEvent(event *schemas.GameEvent, message []byte, worldwide bool) {
	switch {
	case event.Droppable && len(v.events) >= maxWaitingEvents/4:
	case len(v.events) >= maxWaitingEvents:
		v.overrun = true
	default:
		v.events = append(v.events, waitingEvent{event, message, v.tick, worldwide})
	}
}

// settleEvents leaves none of the room's events waiting. Reliable ones for the player or the whole
// room go now, up to a bound; the rest are about a view that is ending.
func (v *Viewer) settleEvents() {
	room := partingBytes
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool {
		if !e.worldwide && !e.Droppable && e.Position == nil && room > 0 {
			room -= v.send(e.message)
		}
		return !e.worldwide
	})
}

// Overrun reports that the client has missed an event that must not be dropped.
func (v *Viewer) Overrun() bool { return v.overrun }

// score grows without bound as a thing waits, so that nothing starves.
func (v *Viewer) score(priority int, since uint64, distance float32) float32 {
	waited := v.tick - min(since, v.tick)
	return weights[priority] * float32(waited+v.room.SendPeriod()) / (distance + nearness)
}

func (v *Viewer) listChanges(i int, s *slot) (listed bool) {
	r, n := v.room, &v.notes[i]
	if !s.described {
		first := float32(1)
		if s.self {
			first = math.MaxUint32
		}
		r.changes = append(r.changes, change{slot: i, priority: entering, score: first * v.score(0, n.waitingSince[0], v.distance(i))})
		return true
	}
	latest := s.latestFor(s.owned)
	for p := range priorities {
		if latest[p] > n.told[p] {
			if n.waitingSince[p] == 0 {
				n.waitingSince[p] = v.tick
			}
			r.changes = append(r.changes, change{slot: i, priority: p, score: v.score(p, n.waitingSince[p], v.distance(i))})
			listed = true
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

// SendChanges queues the most pressing reliable messages, until they fill about room bytes.
// What must wait stays unsent, so that only its latest value ever goes.
func (v *Viewer) SendChanges(room int) {
	r := v.room
	if v.first != nil {
		room = v.sendFirstView(room)
		if v.first != nil {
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
	b := r.batch.reset()
	for ranked := range ascending(r.order) {
		if b.bytes >= room {
			break
		}
		v.add(b, r.changes[uint32(ranked)])
	}
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool { return e.GameEvent == nil })
	for _, messages := range b.groups {
		for _, message := range messages {
			v.send(message)
		}
	}
}

func (v *Viewer) send(message []byte) (bytes int) {
	v.out.Queue(message)
	return len(message)
}

func (v *Viewer) add(b *batch, c change) {
	if c.slot == noSlot {
		v.events[c.event].GameEvent = nil
		b.add(groupEvents, v.events[c.event].message)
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
		b.add(group, v.announce(c.slot))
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
func (v *Viewer) announce(i int) []byte {
	s := &v.slots[i]
	s.announced = true
	s.motionState = motionState{acked: s.version, sentAt: v.tick, firstPacket: v.sent.latest + 1}
	return v.room.enterMessage(s.subject, i, v.notes[i].owner)
}

func (v *Viewer) addFields(b *batch, i, priority int) {
	s, n := &v.slots[i], &v.notes[i]
	told := n.told[priority]
	n.told[priority] = s.copy.Version
	n.waitingSince[priority] = 0
	if s.latestFor(s.owned)[priority] <= told {
		return
	}
	due := func(f *entity.Field) bool {
		return f.Version > told && priorityIndex(f.Priority) == priority && shown(f, s.owned)
	}
	for i := range s.copy.Traits {
		if due(&s.copy.Traits[i].Field) {
			b.add(groupTraits, s.traitMessage(i))
		}
	}
	for i := range s.copy.Records {
		if record := &s.copy.Records[i]; due(&record.Field) {
			b.add(groupRecords, v.room.recordMessage(s.subject, record.Since(told)))
		}
	}
}
