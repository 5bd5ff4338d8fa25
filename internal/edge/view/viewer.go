package view

import (
	"github.com/areamesh/areamesh/internal/base/readahead"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// lookAhead subscribes to cells before they come into sight, in metres.
	lookAhead = 12
	// usualSlots is more than an ordinary view has.
	usualSlots = 80
)

// Outbox takes a client's reliable messages.
type Outbox interface {
	// Queue copies an encoded ServerMessage.
	Queue(message []byte)
	// Queued and Delivered count messages.
	Queued() uint64
	Delivered() uint64
}

// Viewer is one client's view. Between two looks it leaves the processor's cache, so what a look needs lies together,
// the arrays of an ordinary view included.
type Viewer struct {
	cells []*watchedCell
	span  feed.Span
	notes []slotNotes
	// Free slots may be reused. A vacated one becomes free once the client has heard that its entity left.
	free    []uint16
	vacated []vacatedSlot
	moving  movingView
	out     Outbox
	player  string
	self    uint64
	// While bytes are short, nearby is the distance within which entities get priority. It was measured at the tick nearbyAt.
	nearby   float32
	nearbyAt uint64
	// generation is the player's on entering the room. A copy of a lower one is from an earlier visit.
	generation uint64
	// character is the mirror's copy of the player's own, or the last room's. It is nil until the feed has brought one.
	character *entity.Entity

	// Every look needs the fields from here on.
	sent   sentLog
	room   *Room
	center motion.Vec
	tick   uint64
	// seen is the room's clock at the last look.
	seen uint64
	// refreshed is the tick at which the entities in sight were last sought, and refreshAt when they next are.
	refreshed, refreshAt uint64
	watches              []watch
	slots                []slot
	// pending has a bit for each slot that may have something to send, or to be acknowledged.
	pending []uint64
	events  []waitingEvent
	// first is nil once the room's first view has been sent.
	first *firstView
	// own is the slot of the player's own entity, or noSlot until it has been seen.
	own int
	// tiered is set while more than smallCrowd are in sight, and limited while the view holds as many of them as its limit.
	tiered, limited bool
	// fullRateReach is the distanceKey of the farthest at the full rate, while the view is limited.
	fullRateReach uint32
	// overrun is set once an event that must not be dropped found the queue full.
	overrun bool
	// short is set while snapshots cannot hold every change.
	short bool
	// toldOfSolid is set if the latest snapshot was the first with some change to a near solid.
	toldOfSolid bool
	// hasPins is set if the player had any at the last look.
	hasPins bool
	watched watchedView

	// arrays is where the slices of the same names start out.
	arrays struct {
		pending [(usualSlots + 63) / 64]uint64
		packets [4]sentPacket
		watches [usualSlots]watch
		entries [24]sentEntry
		slots   [usualSlots]slot
	}
}

// NewViewer returns the view of a player whose character is self. It sees nothing until Enter.
func NewViewer(player string, self uint64, out Outbox) *Viewer {
	v := &Viewer{player: player, self: self, out: out, own: noSlot}
	v.pending = v.arrays.pending[:0]
	v.sent.packets = v.arrays.packets[:0]
	v.sent.entries = v.arrays.entries[:0]
	v.watches = v.arrays.watches[:0]
	v.slots = v.arrays.slots[:0]
	return v
}

// Leave ends the view of the present room. The client is told that the other players, then the
// other entities, have left.
func (v *Viewer) Leave() {
	v.flushRoomEvents()
	for _, players := range [...]bool{true, false} {
		for i, w := range v.watches {
			if w != 0 && i != v.own && v.room.places[w.number()].is(player) == players {
				v.vacate(i)
			}
		}
	}
	v.takeWatchedAlong()
	v.Close()
}

// Close lets go of the room and tells the client nothing.
func (v *Viewer) Close() {
	for i := range v.watches {
		v.unbind(i)
	}
	for _, c := range v.cells {
		c.unwatch(v)
	}
	v.cells = nil
	v.room = nil
	v.first = nil
}

// Enter starts the view of a room, in which the player has arrived with that generation.
func (v *Viewer) Enter(room *Room, tick, generation uint64, at motion.Vec) {
	v.room = room
	v.tick = tick
	v.generation = generation
	v.center = at
	v.seen = 0
	v.refreshAt = 0
	v.first = &firstView{enteredAt: tick}
	for i := range v.events {
		v.events[i].since = tick
	}
	v.cells = append(v.cells, room.watch(feed.Everywhere, v))
	v.span = feed.Span{Low: feed.Cell{X: 1}}
	v.watchSurroundings()
}

// ReadAhead reads what every look needs, if the view is an ordinary one.
func (v *Viewer) ReadAhead() { readahead.Fields(&v.sent, &v.arrays.entries) }

// Look moves the view to a tick and a position, and finds what needs sending.
// SendChanges and AppendEntries must follow before another viewer of the room looks.
func (v *Viewer) Look(tick uint64, from motion.Vec) {
	r := v.room
	r.text = r.text[:0]
	r.changes = r.changes[:0]
	r.moves = r.moves[:0]
	r.tick = tick
	jumped := from.Sub(v.center)
	v.tick = tick
	v.center = from
	if v.awaitsFeed() {
		v.watchSurroundings()
		return
	}
	if tick >= v.refreshAt || tick < v.refreshed || jumped.Dot(jumped) > lookAhead*lookAhead || !v.takeArrivals() {
		v.refresh()
	}
	if v.tiered {
		r.releaseHeld()
	}
	v.markChanged()
	v.listPending()
	v.applyAcks()
	v.reviewPending()
	v.findWatched()
}
