package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
)

const (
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
		} else if !s.announced && v.meetsSoon(s.sharedEntity, 0) {
			first = solidBoost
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
			if s := &v.slots[i]; s.sharedEntity != nil && !s.fromLastRoom {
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
	return v.room.enterMessage(s.sharedEntity, i, v.notes[i].owner)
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
			b.add(groupRecords, v.room.recordMessage(s.sharedEntity, record.Since(told)))
		}
	}
}
