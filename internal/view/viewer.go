package view

import (
	"slices"

	"github.com/areamesh/areamesh/internal/entity"
	"github.com/areamesh/areamesh/internal/feed"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// refreshSeconds is how often the entities in sight are sought afresh.
	refreshSeconds = 0.2
	// lookAhead subscribes to cells before they come into sight, in metres.
	lookAhead = 12
)

// Outbox takes a client's reliable messages.
type Outbox interface {
	// Send queues a message and returns its size.
	Send(*schemas.ServerMessage) int
	// Queued and Delivered count messages.
	Queued() uint64
	Delivered() uint64
}

// Viewer is one client's view.
type Viewer struct {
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

	slots []slot
	// free slots may be reused; those in cooling only once the client has heard of the leave.
	free    []uint16
	cooling []cooled
	events  []waitingEvent
	// overrun is set once an event that must not be dropped found the queue full.
	overrun bool
	sent    sentLog
	// crowded is set while snapshots cannot hold every change.
	crowded bool
	// generation is the player's on entering the room. A copy of a lower one is from an earlier visit.
	generation uint64
	// first is nil once the room's first view has been sent.
	first *firstView
}

// slot is what the client knows of one entity.
type slot struct {
	*subject
	// settled is the subject's stamp at which nothing was left to send or to be acknowledged.
	settled   uint32
	announced bool
	// described is set once the first traits and records have gone, which they do together.
	described bool
	owned     bool
	near      bool
	// foreign is set while the player's own slot still has its copy from the last room.
	foreign bool
	owner   string
	motionState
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
			if s := &v.slots[i]; s.subject != nil && s.copy.ID != v.self && (s.copy.Player != nil) == players {
				v.vacate(i)
			}
		}
	}
	for i := range v.slots {
		v.slots[i].foreign = v.slots[i].subject != nil
	}
	v.Close()
}

// Close lets go of the room and tells the client nothing.
func (v *Viewer) Close() {
	for _, c := range v.cells {
		c.unwatch(v)
	}
	v.room, v.cells, v.first = nil, nil, nil
}

// Enter starts the view of a room, in which the player has arrived with that generation.
func (v *Viewer) Enter(room *Room, tick, generation uint64, at motion.Vec) {
	v.room, v.tick, v.generation, v.center, v.refreshed = room, tick, generation, at, 0
	v.first = &firstView{enteredAt: tick}
	for i := range v.events {
		v.events[i].since = tick
	}
	v.cells = []*watchedCell{room.watch(feed.Everywhere, v)}
	v.span = feed.Span{Low: feed.Cell{X: 1}}
	v.watchSurroundings()
}

// leaveDistance exceeds the view distance, so that an entity at the edge does not flicker.
func (r *Room) leaveDistance() float64 { return r.ViewDistance + max(2, r.ViewDistance/20) }

func (v *Viewer) watchSurroundings() {
	span := feed.SpanAround(v.center, v.room.leaveDistance()+lookAhead)
	if v.room.Unlimited() || span == v.span {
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

// Look moves the view to a tick and a position, and finds what needs sending.
// SendChanges and AppendEntries must follow before another viewer of the room looks.
func (v *Viewer) Look(tick uint64, from motion.Vec) {
	jumped := from.Sub(v.center)
	v.tick, v.center, v.room.tick = tick, from, tick
	if v.awaitsFeed() {
		v.watchSurroundings()
		v.room.changes, v.room.moves = v.room.changes[:0], v.room.moves[:0]
		return
	}
	var news uint64
	for _, c := range v.cells {
		news += c.news
	}
	// A tick before the last refresh wraps around, and so counts as late.
	late := float64(tick-v.refreshed) >= refreshSeconds*float64(v.room.TickRate)
	if late || news != v.news || v.refreshed == 0 || jumped.Dot(jumped) > lookAhead*lookAhead {
		v.news, v.refreshed = news, tick
		v.refresh()
	}
	v.findPending()
}

func (v *Viewer) within(c *feed.Copy, distance float64) bool {
	d := c.Motion.Position.Sub(v.center)
	return d.X*d.X+d.Y*d.Y+d.Z*d.Z <= distance*distance
}

func (v *Viewer) distance(s *slot) float32 {
	if s.copy.Placeless {
		return 0
	}
	return float32(s.copy.Motion.Position.Distance(v.center))
}

func (v *Viewer) refresh() {
	r := v.room
	v.watchSurroundings()
	r.refreshes++
	for i := range v.slots {
		switch s := &v.slots[i]; {
		case s.subject == nil:
		case s.copy.ID == v.self:
			v.rebindSelf(s)
		case v.lost(s):
			v.vacate(i)
		default:
			s.mark = r.refreshes
		}
	}
	if r.Unlimited() {
		for c := range r.Mirror.All {
			v.admit(c)
		}
	} else {
		v.admitNearby()
	}
	if v.crowded {
		v.findNearest()
	}
}

// rebindSelf keeps the player's own slot through teleports and scene changes, which give it a new copy.
func (v *Viewer) rebindSelf(s *slot) {
	if c := v.room.Mirror.Find(v.self); c != nil && c.Generation >= v.generation && (c != s.copy || s.foreign) {
		*s = slot{subject: subjectOf(c), announced: s.announced, owned: true, owner: v.player}
	}
	s.mark = v.room.refreshes
}

// lost reports whether an entity must leave the view. One with a new owner must: entering again
// is how the client learns of that.
func (v *Viewer) lost(s *slot) bool {
	r := v.room
	return s.gone || !r.Unlimited() && !v.within(s.copy, r.leaveDistance()) && !s.copy.Everywhere ||
		s.header != 0 && (!s.copy.VisibleTo(v.player) || s.copy.Owner != s.owner)
}

func (v *Viewer) admitNearby() {
	r := v.room
	sight := feed.SpanAround(v.center, r.ViewDistance)
	for _, cell := range v.cells {
		everywhere := cell.cell == feed.Everywhere
		if !everywhere && !sight.Contains(cell.cell) {
			continue
		}
		for _, c := range r.Mirror.In(cell.cell) {
			if everywhere || v.within(c, r.ViewDistance) {
				v.admit(c)
			}
		}
	}
}

func (v *Viewer) admit(c *feed.Copy) {
	s := subjectOf(c)
	if s.mark == v.room.refreshes || !c.VisibleTo(v.player) {
		return
	}
	for len(v.cooling) > 0 && v.cooling[0].message <= v.out.Delivered() {
		v.free, v.cooling = append(v.free, v.cooling[0].slot), v.cooling[1:]
	}
	i := len(v.slots)
	if n := len(v.free); n > 0 {
		i, v.free = int(v.free[n-1]), v.free[:n-1]
	} else if i == wire.MaxSlots {
		return
	} else {
		v.slots = append(v.slots, slot{})
	}
	v.slots[i] = slot{subject: s, owner: c.Owner, owned: c.Owner == v.player}
	v.slots[i].waitingSince[0] = v.tick
}

func (v *Viewer) vacate(i int) {
	if s := &v.slots[i]; s.announced {
		v.out.Send(&schemas.ServerMessage{Kind: &schemas.ServerMessage_Leave{Leave: &schemas.EntityLeave{Entity: s.copy.ID}}})
		v.cooling = append(v.cooling, cooled{uint16(i), v.out.Queued()})
	} else {
		v.free = append(v.free, uint16(i))
	}
	v.slots[i] = slot{}
}

// findPending sorts the slots that are not settled into the two lanes: changes and motion.
func (v *Viewer) findPending() {
	r := v.room
	r.changes, r.moves = r.changes[:0], r.moves[:0]
	for i := range v.slots {
		s := &v.slots[i]
		if s.subject == nil || s.settled == s.stamp || s.foreign {
			continue
		}
		// A refresh is not enough: the entity may have been hidden, or teleported, to a cell that this viewer does not watch.
		if s.copy.ID != v.self && v.lost(s) {
			v.vacate(i)
			continue
		}
		hasChanges := v.listChanges(i, s)
		if s.announced && s.acked != s.version && s.copy.ID != v.self {
			r.moves = append(r.moves, move{slot: uint16(i)})
		} else if !hasChanges {
			s.settled = s.stamp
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
