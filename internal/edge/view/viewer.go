package view

import (
	"slices"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// refreshSeconds is how often the entities in sight are sought afresh.
	refreshSeconds = 0.2
	// lookAhead subscribes to cells before they come into sight, in metres.
	lookAhead = 12
	// warmSlots bounds the slots that are prefetched one by one.
	warmSlots = 96
)

// Outbox takes a client's reliable messages.
type Outbox interface {
	// Queue copies an encoded ServerMessage.
	Queue(message []byte)
	// Queued and Delivered count messages.
	Queued() uint64
	Delivered() uint64
}

// Viewer is one client's view.
type Viewer struct {
	sent   sentLog
	player string
	self   uint64
	out    Outbox

	room   *Room
	cells  []*watchedCell
	span   feed.Span
	center motion.Vec
	tick   uint64
	// news and refreshed are the cells' news and the tick at the last refresh.
	news, refreshed uint64

	// watches and notes go with slots, index by index.
	watches []watch
	slots   []slot
	notes   []slotNotes
	// free slots may be reused; those in cooling only once the client has heard of the leave.
	free    []uint16
	cooling []cooled
	events  []waitingEvent
	// overrun is set once an event that must not be dropped found the queue full.
	overrun bool
	// crowded is set while snapshots cannot hold every change.
	crowded bool
	// nearby is how far the nearest neighbours of a crowd are, as of the tick nearbyAt.
	nearby   float32
	nearbyAt uint64
	// generation is the player's on entering the room. A copy of a lower one is from an earlier visit.
	generation uint64
	// first is nil once the room's first view has been sent.
	first *firstView
}

// slot is what the client knows of one entity, as far as a snapshot with news of it needs.
type slot struct {
	*subject
	// settledFields is the subject's count of fields at which none was left to send.
	settledFields uint32
	motionState
	announced bool
	// described is set once the first traits and records have gone, which they do together.
	described   bool
	self, owned bool
	// nowhere repeats the subject's placeless, which is a cache miss away.
	nowhere bool
	// foreign is set while the player's own slot still has its copy from the last room.
	foreign bool
}

// slotNotes is the rest, which matters only when fields change.
type slotNotes struct {
	owner string
	// told holds, by priority, the version up to which fields have been sent,
	// and waitingSince the tick from which newer ones have waited.
	told, waitingSince [priorities]uint64
}

type cooled struct {
	slot    uint16
	message uint64
}

// NewViewer returns the view of a player whose character is self. It sees nothing until Enter.
func NewViewer(player string, self uint64, out Outbox) *Viewer {
	return &Viewer{player: player, self: self, out: out}
}

// Leave ends the view of the present room. The client is told that the other players, then the
// other entities, have left.
func (v *Viewer) Leave() {
	v.settleEvents()
	for _, players := range [...]bool{true, false} {
		for i := range v.slots {
			if s := &v.slots[i]; s.subject != nil && !s.self && (s.copy.Player != nil) == players {
				v.vacate(i)
			}
		}
	}
	for i := range v.slots {
		v.slots[i].foreign = v.slots[i].subject != nil
	}
	clear(v.watches)
	v.Close()
}

// Close lets go of the room and tells the client nothing.
func (v *Viewer) Close() {
	for _, c := range v.cells {
		c.unwatch(v)
	}
	v.room = nil
	v.cells = nil
	v.first = nil
}

// Enter starts the view of a room, in which the player has arrived with that generation.
func (v *Viewer) Enter(room *Room, tick, generation uint64, at motion.Vec) {
	v.room = room
	v.tick = tick
	v.generation = generation
	v.center = at
	v.refreshed = 0
	v.first = &firstView{enteredAt: tick}
	for i := range v.events {
		v.events[i].since = tick
	}
	v.cells = []*watchedCell{room.watch(feed.Everywhere, v)}
	v.span = feed.Span{Low: feed.Cell{X: 1}}
	v.watchSurroundings()
}

func (v *Viewer) watchSurroundings() {
	if v.room.Unlimited() {
		return
	}
	span := feed.SpanAround(v.center, v.room.leaveDistance+lookAhead)
	if span == v.span {
		return
	}
	v.cells = slices.DeleteFunc(v.cells, func(c *watchedCell) bool {
		if c.cell == feed.Everywhere || span.Contains(c.cell) {
			return false
		}
		c.unwatch(v)
		return true
	})
	for cell := range span.Cells {
		if !v.span.Contains(cell) {
			v.cells = append(v.cells, v.room.watch(cell, v))
		}
	}
	v.span = span
}

// Warm prefetches what Look touches, from the viewer at level 0 to its unsettled slots at level 2.
func (v *Viewer) Warm(level int) {
	switch level {
	case 0:
		prefetch.Value(v)
	case 1:
		prefetch.Slice(v.watches, 0)
		prefetch.Slice(v.cells, 0)
		prefetch.Slice(v.sent.packets, 1)
		prefetch.Slice(v.sent.entries, 8)
	case 2:
		if v.room == nil {
			return
		}
		glances := v.room.glances.all
		for i, w := range v.watches[:min(len(v.watches), warmSlots)] {
			if glances[w.glance].stamp != w.settled {
				prefetch.Value(&v.slots[i])
			}
		}
	}
}

// WarmForAck prefetches what Acked touches.
func (v *Viewer) WarmForAck() {
	if v != nil {
		prefetch.Value(&v.sent.acks)
	}
}

// Look moves the view to a tick and a position, and finds what needs sending.
// SendChanges and AppendEntries must follow before another viewer of the room looks.
func (v *Viewer) Look(tick uint64, from motion.Vec) {
	v.applyAcks()
	v.room.text = v.room.text[:0]
	jumped := from.Sub(v.center)
	v.tick, v.center, v.room.tick = tick, from, tick
	if v.awaitsFeed() {
		v.watchSurroundings()
		v.room.changes = v.room.changes[:0]
		v.room.moves = v.room.moves[:0]
		return
	}
	var news uint64
	for _, c := range v.cells {
		news += c.news
	}
	// A tick before the last refresh wraps around, and so counts as late.
	late := float64(tick-v.refreshed) >= refreshSeconds*float64(v.room.TickRate)
	if late || news != v.news || v.refreshed == 0 || jumped.Dot(jumped) > lookAhead*lookAhead {
		v.news = news
		v.refreshed = tick
		v.refresh()
	}
	v.findPending()
}

func (v *Viewer) within(at *motion.Vec, distance float64) bool {
	x, y, z := at.X-v.center.X, at.Y-v.center.Y, at.Z-v.center.Z
	return x*x+y*y+z*z <= distance*distance
}

func (v *Viewer) distance(slot int) float32 {
	// The player's own slot may still have the last room's subject.
	if s := &v.slots[slot]; s.nowhere || s.self {
		return 0
	}
	return float32(v.room.glances.all[v.watches[slot].glance].position.Distance(v.center))
}

func (v *Viewer) refresh() {
	r := v.room
	v.watchSurroundings()
	r.nextRefresh()
	for i, w := range v.watches {
		if g := &r.glances.all[w.glance]; w.glance != 0 && g.stamp == w.settled && v.within(&g.position, r.leaveDistance) {
			g.mark = r.refreshes
			continue
		}
		switch s := &v.slots[i]; {
		case s.subject == nil:
		case s.self:
			v.rebindSelf(i)
		case v.lost(i):
			v.vacate(i)
		default:
			r.glances.all[w.glance].mark = r.refreshes
		}
	}
	if r.Unlimited() {
		for c := range r.Mirror.All {
			v.admit(c)
		}
	} else {
		v.admitNearby()
	}
}

// rebindSelf keeps the player's own slot through teleports and scene changes, which give it a new copy.
func (v *Viewer) rebindSelf(i int) {
	s := &v.slots[i]
	// A copy that has not gone is still the mirror's.
	if s.gone || s.foreign {
		if c := v.room.Mirror.Find(v.self); c != nil && c.Generation >= v.generation {
			*s, v.notes[i] = slot{subject: subjectOf(c), announced: s.announced, self: true, owned: true}, slotNotes{owner: v.player}
			v.watches[i] = watch{glance: s.glance}
		}
	}
	if !s.gone && !s.foreign {
		v.room.glances.all[s.glance].mark = v.room.refreshes
	}
}

// lost reports whether an entity must leave the view. One with a new owner must: entering again
// is how the client learns of that.
func (v *Viewer) lost(i int) bool {
	s := v.slots[i].subject
	return s.gone || !v.within(&v.room.glances.all[s.glance].position, v.room.leaveDistance) && !s.everywhere ||
		s.reheaded && (!s.copy.VisibleTo(v.player) || s.copy.Owner != v.notes[i].owner)
}

func (v *Viewer) admitNearby() {
	r := v.room
	sight := feed.SpanAround(v.center, r.ViewDistance)
	for _, cell := range v.cells {
		everywhere := cell.cell == feed.Everywhere
		if !everywhere && !sight.Contains(cell.cell) {
			continue
		}
		r.list(cell)
		for i, index := range cell.glances {
			if g := &r.glances.all[index]; g.mark != r.refreshes && (everywhere || v.within(&g.position, r.ViewDistance)) {
				v.admit(cell.copies[i])
			}
		}
	}
}

func (v *Viewer) admit(c *feed.Copy) {
	s := subjectOf(c)
	if v.room.glances.all[s.glance].mark == v.room.refreshes || !c.VisibleTo(v.player) {
		return
	}
	for len(v.cooling) > 0 && v.cooling[0].message <= v.out.Delivered() {
		v.free = append(v.free, v.cooling[0].slot)
		v.cooling = v.cooling[1:]
	}
	i := len(v.slots)
	if n := len(v.free); n > 0 {
		i = int(v.free[n-1])
		v.free = v.free[:n-1]
	} else if i == wire.MaxSlots {
		return
	} else {
		v.slots, v.watches, v.notes = extend(v.slots), extend(v.watches), extend(v.notes)
	}
	v.slots[i] = slot{subject: s, self: c.ID == v.self, owned: c.Owner == v.player, nowhere: c.Placeless}
	v.watches[i] = watch{glance: s.glance}
	v.notes[i] = slotNotes{owner: c.Owner, waitingSince: [priorities]uint64{v.tick}}
}

// extend grows by a quarter where append would double: slots are most of a client's memory.
func extend[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, len(s)+len(s)/4+4), s...)
	}
	return s[:len(s)+1]
}

func (v *Viewer) vacate(i int) {
	if s := &v.slots[i]; s.announced {
		v.send(v.room.leaveMessage(s.subject))
		v.cooling = append(v.cooling, cooled{uint16(i), v.out.Queued()})
	} else {
		v.free = append(v.free, uint16(i))
	}
	v.slots[i] = slot{}
	v.watches[i] = watch{}
}

// unsettled lists slots in the room's scratch. A crowd's are too many for Warm, and are fetched here.
func (v *Viewer) unsettled() []int {
	glances, slots := v.room.glances.all, v.room.slots[:0]
	for i, w := range v.watches {
		if glances[w.glance].stamp != w.settled {
			slots = append(slots, i)
			if i >= warmSlots {
				prefetch.Value(&v.slots[i])
			}
		}
	}
	v.room.slots = slots
	return slots
}

// findPending sorts the slots that are not settled into the two lanes: changes and motion.
func (v *Viewer) findPending() {
	r := v.room
	r.changes = r.changes[:0]
	r.moves = r.moves[:0]
	for _, i := range v.unsettled() {
		s, stamp := &v.slots[i], r.glances.all[v.watches[i].glance].stamp
		// A refresh is not enough: the entity may have been hidden, or teleported, to a cell that this viewer does not watch.
		if !s.self && v.lost(i) {
			v.vacate(i)
			continue
		}
		hasChanges := s.settledFields != s.fields && v.listChanges(i, s)
		if s.announced && s.acked != s.version && !s.self {
			r.moves = append(r.moves, move{slot: uint16(i)})
			s.warmDelta(s.version - s.acked)
		} else if !hasChanges && !s.gone {
			v.watches[i].settled = stamp
		}
	}
}

func (v *Viewer) hears(cell feed.Cell, event *schemas.GameEvent, audience *schemas.Audience) bool {
	if event.Entity == v.self {
		return true
	}
	inRange := cell == feed.Everywhere || v.room.Unlimited() || geo.Vec(event.Position).Distance(v.center) <= v.room.ViewDistance
	return inRange && entity.Includes(audience, v.player)
}
