package view

import (
	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/pkg/motion"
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
	// refreshed is the tick at which the entities in sight were last sought, and arrivals the sum of the cells' arrivals then.
	arrivals, refreshed uint64

	// A slot is the number by which snapshots name an entity. These three are indexed by it. They are
	// apart because every look reads all watches, few slots and fewer notes.
	watches []watch
	slots   []slot
	notes   []slotNotes
	// Free slots may be reused. A vacated one becomes free once the client has heard that its entity left.
	free    []uint16
	vacated []vacatedSlot
	events  []waitingEvent
	// overrun is set once an event that must not be dropped found the queue full.
	overrun bool
	// crowded is set while snapshots cannot hold every change.
	crowded bool
	// toldOfSolid is set if the latest snapshot was the first with some change to a near solid.
	toldOfSolid bool
	// In a crowd, nearby is the distance within which entities get priority. It was measured at the tick nearbyAt.
	nearby   float32
	nearbyAt uint64
	// generation is the player's on entering the room. A copy of a lower one is from an earlier visit.
	generation uint64
	// first is nil once the room's first view has been sent.
	first   *firstView
	watched watchedView
	moving  movingView
	// character is the mirror's copy of the player's own, or the last room's. It is nil until the feed has brought one.
	character *entity.Entity
}

// slot is what the client knows of one entity, as far as a snapshot with news of it needs.
type slot struct {
	*sharedEntity
	// settledFields equals the shared entity's fields while the client has been sent all its traits and records.
	settledFields uint32
	motionState
	// announced is set once the client has been told that the entity entered.
	announced bool
	// described is set once the first traits and records have gone, which they do together.
	described bool
	// self marks the player's own entity, and owned any that the player owns.
	self, owned bool
	// noPlace repeats the shared entity's placeless, which is a cache miss away.
	noPlace bool
	// fromLastRoom is set while the player's own slot still has its copy from the last room.
	fromLastRoom bool
	// watched marks a keyed entity that the player watches.
	watched bool
}

// slotNotes is the rest of a slot, which is read only when traits or records change.
type slotNotes struct {
	owner string
	// told holds, by priority, the version up to which fields have been sent,
	// and waitingSince the tick from which newer ones have waited.
	told, waitingSince [priorities]uint64
}

type vacatedSlot struct {
	slot uint16
	// message counts the client's messages up to the one that says that the entity left.
	message uint64
}

// NewViewer returns the view of a player whose character is self. It sees nothing until Enter.
func NewViewer(player string, self uint64, out Outbox) *Viewer {
	return &Viewer{player: player, self: self, out: out}
}

// Leave ends the view of the present room. The client is told that the other players, then the
// other entities, have left.
func (v *Viewer) Leave() {
	v.flushRoomEvents()
	for _, players := range [...]bool{true, false} {
		for i := range v.slots {
			if s := &v.slots[i]; s.sharedEntity != nil && !s.self && !s.watched && (s.copy.Player != nil) == players {
				v.vacate(i)
			}
		}
	}
	v.takeWatchedAlong()
	for i := range v.slots {
		v.slots[i].fromLastRoom = v.slots[i].self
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
		summaries := v.room.summaries.all
		for i, w := range v.watches[:min(len(v.watches), warmSlots)] {
			if summaries[w.summary].stamp != w.settled {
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
	v.tick = tick
	v.center = from
	v.room.tick = tick
	if v.awaitsFeed() {
		v.watchSurroundings()
		v.room.changes = v.room.changes[:0]
		v.room.moves = v.room.moves[:0]
		return
	}
	var arrivals uint64
	for _, c := range v.cells {
		arrivals += c.arrivals
	}
	// A tick before the last refresh wraps around, and so counts as late.
	late := float64(tick-v.refreshed) >= refreshSeconds*float64(v.room.TickRate)
	if late || arrivals != v.arrivals || v.refreshed == 0 || jumped.Dot(jumped) > lookAhead*lookAhead {
		v.arrivals = arrivals
		v.refreshed = tick
		v.refresh()
	}
	v.findPending()
	v.findWatched()
}

func (v *Viewer) within(at *motion.Vec, distance float64) bool {
	x, y, z := at.X-v.center.X, at.Y-v.center.Y, at.Z-v.center.Z
	return x*x+y*y+z*z <= distance*distance
}

func (v *Viewer) distance(slot int) float32 {
	// The player's own slot may still have the last room's entity.
	if s := &v.slots[slot]; s.noPlace || s.self {
		return 0
	}
	return float32(v.room.summaries.all[v.watches[slot].summary].position.Distance(v.center))
}

// unsettled returns the slots whose entity has changed since the client was last up to date on it.
// It prefetches those beyond the first warmSlots, which Warm leaves out.
func (v *Viewer) unsettled() []int {
	summaries, slots := v.room.summaries.all, v.room.slots[:0]
	for i, w := range v.watches {
		if summaries[w.summary].stamp != w.settled {
			slots = append(slots, i)
			if i >= warmSlots {
				prefetch.Value(&v.slots[i])
			}
		}
	}
	v.room.slots = slots
	return slots
}

// findPending lists, in the room's scratch, the reliable changes and the moves that the client lacks.
func (v *Viewer) findPending() {
	r := v.room
	r.changes = r.changes[:0]
	r.moves = r.moves[:0]
	for _, i := range v.unsettled() {
		s, stamp := &v.slots[i], r.summaries.all[v.watches[i].summary].stamp
		// A refresh is not enough: the entity may have been hidden, or teleported, to a cell that this viewer does not watch.
		if !s.self && v.lost(i) {
			v.vacate(i)
			continue
		}
		if s.self {
			v.character = &s.copy.Entity
			if s.settledFields != s.fields && v.watched.list != nil {
				v.watched.list.Read(v.character)
			}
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
