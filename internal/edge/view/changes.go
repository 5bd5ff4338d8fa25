package view

import (
	"math"
	"slices"

	"github.com/areamesh/areamesh/schemas"
)

const (
	// nearness is added to every distance, so that the very closest do not take everything.
	nearness = 10
	// framingBytes is what the link adds to a message, about.
	framingBytes = 2
)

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
	return weights[priority] * float32(waited+v.room.sendPeriod) / (distance + nearness)
}

// listChanges lists a slot's entering, or the priorities at which it has fields to send, and reports whether there was anything.
func (v *Viewer) listChanges(i int) (listed bool) {
	r, s, n := v.room, &v.slots[i], &v.notes[i]
	if !n.described {
		first := float32(1)
		switch {
		case i == v.own:
			first = math.MaxUint32
		case v.passesBy(i) && v.short:
			return true
		case v.passesBy(i):
			first = weights[schemas.Priority_PRIORITY_LOW]
		case !s.announced && v.meetsSoon(v.watches[i].number(), 0):
			first = solidBoost
		}
		r.changes = append(r.changes, change{slot: i, priority: entering, score: first * v.score(0, n.waitingSince[0], v.distance(i))})
		return true
	}
	latest := n.shared.latestFor(s.owned)
	for p := range priorities {
		if latest[p] > n.told[p] {
			if n.waitingSince[p] == 0 {
				n.waitingSince[p] = v.tick
			}
			r.changes = append(r.changes, change{slot: i, priority: p, score: v.score(p, n.waitingSince[p], v.distance(i))})
			listed = true
		}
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
		for i, w := range v.watches {
			if w != 0 || v.notes[i].watched {
				v.listChanges(i)
			}
		}
	}
	if len(v.events) > 0 {
		v.dropStaleEvents()
	}
	if len(r.changes)+len(v.events) == 0 || room <= 0 {
		return
	}
	v.listEvents()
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
	v.events = slices.DeleteFunc(v.events, func(e waitingEvent) bool { return e.sharedEvent == nil })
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
	switch {
	case c.slot == noSlot:
		b.add(groupEvents, v.events[c.event].message)
		v.events[c.event].sharedEvent = nil
	case c.priority != entering:
		v.addFields(b, c.slot, c.priority)
		v.settleIfTold(c.slot)
	default:
		if !v.slots[c.slot].announced {
			group := groupObjects
			if v.room.places[v.watches[c.slot].number()].is(player) {
				group = groupPlayers
			}
			b.add(group, v.announce(c.slot))
		}
		v.addAllFields(b, c.slot)
	}
}

func (v *Viewer) addAllFields(b *batch, i int) {
	v.notes[i].described = true
	for p := range priorities {
		v.addFields(b, i, p)
	}
	v.settleIfTold(i)
}

// settleIfTold spares the next look a slot's notes, if no more of its fields wait.
func (v *Viewer) settleIfTold(i int) {
	if s, n := &v.slots[i], &v.notes[i]; n.told == *n.shared.latestFor(s.owned) {
		s.settledFields = v.room.motions[v.watches[i].number()].fieldsFor(s.owned)
	}
}

// announce returns the message by which a slot's entity enters. The caller must send it.
func (v *Viewer) announce(i int) []byte {
	r, s, n := v.room, &v.slots[i], v.watches[i].number()
	m := &r.motions[n]
	*s = slot{announced: true, owned: s.owned, acked: m.version, sent: m.version, sentAt: uint32(v.tick), basePacket: v.sent.latest}
	if n == 0 || r.places[n].is(placeless) {
		m = nil
	}
	return r.enterMessage(v.notes[i].shared, i, m)
}

func (v *Viewer) addFields(b *batch, i, priority int) {
	n, owned := &v.notes[i], v.slots[i].owned
	s, told := n.shared, n.told[priority]
	n.told[priority] = s.latestFor(owned)[priority]
	n.waitingSince[priority] = 0
	if n.told[priority] == told {
		return
	}
	for i := range s.traits {
		if t := &s.traits[i]; t.version > told && int(t.priority) == priority && shown(t.visibility, owned) {
			b.add(groupTraits, s.traitMessage(i))
		}
	}
	if !owned && !s.hasPublicRecords {
		return
	}
	for i := range s.copy.Records {
		if r := &s.copy.Records[i]; r.Version > told && priorityIndex(r.Priority) == priority && shown(r.Visibility, owned) {
			b.add(groupRecords, v.room.recordMessage(s, r.Since(told)))
		}
	}
}
