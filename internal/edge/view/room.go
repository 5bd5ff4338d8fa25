// Package view works out what each client must be told: who is in sight, what of them has changed,
// and what goes first when bytes are short. It does no I/O.
package view

import (
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// cellLinger keeps a cell that nobody needs, in case somebody turns back.
	cellLinger = 5 * time.Second
	// staleSeconds without news of a moving entity stop it, beyond one send period.
	staleSeconds = 0.2
)

// Feed subscribes a room's mirror to cells.
type Feed interface {
	Subscribe(feed.Cell)
	Unsubscribe(feed.Cell)
}

// Settings are a scene's. A view distance of 0 is unlimited.
type Settings struct {
	TickRate, SendRate int
	ViewDistance       float64
}

// SendPeriod is the ticks from one snapshot to the next.
func (s Settings) SendPeriod() uint64 { return uint64(s.TickRate / s.SendRate) }

// Room is what the viewers of one room share.
type Room struct {
	Mirror *feed.Mirror
	Settings
	// leaveDistance exceeds the view distance, so that an entity at the edge does not flicker.
	leaveDistance float64
	feed          Feed
	// cells holds what is subscribed to. In an unlimited room, Everywhere stands for all cells.
	cells     map[feed.Cell]*watchedCell
	tick      uint64
	refreshes uint16
	summaries summaries
	// haltedAt is the tick of the last look for entities that have fallen silent.
	haltedAt uint64
	// solidReaches holds, by the name of each solid type, its entities' solidReach. longestSolidReach is the greatest of them.
	solidReaches      map[string]float32
	longestSolidReach float64
	scratch
}

type watchedCell struct {
	cell    feed.Cell
	viewers []*Viewer
	// arrivals counts the entities that spawned or teleported into the cell, or changed who may see them.
	// Viewers look for those at once, and for walkers only now and then.
	arrivals  uint64
	idleSince time.Duration
	// copies caches the mirror's entities in the cell, and summaries the index of each one's summary.
	// Both are valid while the mirror's version is listedAt.
	summaries []uint32
	copies    []*feed.Copy
	listedAt  uint64
}

// nextRefresh takes a number that no summary's mark has.
func (r *Room) nextRefresh() {
	r.refreshes++
	if r.refreshes == 0 {
		for i := range r.summaries.all {
			r.summaries.all[i].mark = 0
		}
		r.refreshes++
	}
}

// list brings a cell's cache of its entities up to date.
func (r *Room) list(c *watchedCell) {
	if version := r.Mirror.Version(); c.listedAt != version {
		c.listedAt = version
		c.copies = r.Mirror.In(c.cell)
		c.summaries = c.summaries[:0]
		for _, member := range c.copies {
			c.summaries = append(c.summaries, sharedOf(member).summary)
		}
	}
}

// NewRoom returns a room with no viewers. If the view is unlimited, the caller subscribes to
// every cell and source is never called.
func NewRoom(settings Settings, source Feed) *Room {
	r := &Room{Settings: settings, feed: source, cells: map[feed.Cell]*watchedCell{}, summaries: summaries{all: make([]summary, 1)}}
	r.composer = newComposer()
	r.solidReaches = map[string]float32{}
	r.leaveDistance = r.ViewDistance + max(2, r.ViewDistance/20)
	if r.Unlimited() {
		r.leaveDistance = math.Inf(1)
	}
	r.Mirror = feed.NewMirror(observer{r}, r.Unlimited())
	return r
}

// Unlimited reports whether everyone in the room sees all of it.
func (s Settings) Unlimited() bool { return s.ViewDistance == 0 }

// Empty reports whether the room has had no viewer for a while.
func (r *Room) Empty() bool { return len(r.cells) == 0 }

func (r *Room) watch(cell feed.Cell, v *Viewer) *watchedCell {
	c := r.cells[cell]
	if c == nil {
		c = &watchedCell{cell: cell}
		r.cells[cell] = c
		if !r.Unlimited() {
			r.feed.Subscribe(cell)
			r.Mirror.Watch(cell)
		}
	}
	c.viewers = append(c.viewers, v)
	c.idleSince = 0
	return c
}

func (c *watchedCell) unwatch(v *Viewer) {
	i := slices.Index(c.viewers, v)
	c.viewers = slices.Delete(c.viewers, i, i+1)
}

// Sweep does the room's housekeeping. Call it every 50 ms or so.
func (r *Room) Sweep(now time.Duration) {
	r.Mirror.Expire(now)
	for cell, c := range r.cells {
		switch {
		case len(c.viewers) > 0:
		case c.idleSince == 0:
			c.idleSince = now
		case now-c.idleSince > cellLinger:
			delete(r.cells, cell)
			if !r.Unlimited() {
				r.feed.Unsubscribe(cell)
				r.Mirror.Unwatch(cell)
			}
		}
	}
	patience := r.SendPeriod() + uint64(staleSeconds*float64(r.TickRate))
	if r.tick-r.haltedAt < patience/2 {
		return
	}
	r.haltedAt = r.tick
	for c := range r.Mirror.All {
		if c.Tick+patience < r.tick {
			if s := sharedOf(c); s.track.Moving() {
				s.halt(r.tick)
				r.summaries.touch(s.summary)
			}
		}
	}
}

func (r *Room) watched(cell feed.Cell) *watchedCell {
	if r.Unlimited() {
		cell = feed.Everywhere
	}
	return r.cells[cell]
}

func (r *Room) noteArrival(c *feed.Copy) {
	if cell := r.watched(feed.HomeCell(&c.Entity)); cell != nil {
		cell.arrivals++
	}
}

func sharedOf(c *feed.Copy) *sharedEntity { return c.Attachment.(*sharedEntity) }

// observer keeps the shared entities and their summaries up to date with the mirror.
type observer struct{ *Room }

func (o observer) Entered(c *feed.Copy) {
	s := newSharedEntity(c, o.summaries.add())
	c.Attachment = s
	o.noteSolid(s)
	o.summaries.all[s.summary].position = c.Motion.Position
	o.summaries.touch(s.summary)
	o.noteArrival(c)
}

func (o observer) Moved(c *feed.Copy) {
	s := sharedOf(c)
	if c.Motion.Teleports != s.track.Teleports {
		o.noteArrival(c)
	}
	o.summaries.all[s.summary].position = c.Motion.Position
	if s.follow(o.TickRate) {
		o.summaries.all[s.summary].mobile = true
		o.summaries.touch(s.summary)
	}
}

// Warm implements feed.Warmer.
func (observer) Warm(c *feed.Copy, level int) {
	if s := sharedOf(c); level == 0 && s != nil {
		prefetch.Span(&s.summary, &s.copy)
	} else if s.past != nil && c.Pose != s.pose {
		prefetch.Value(&s.past.tracks[s.version%keptTracks])
		prefetch.Value(&s.past.deltas[1])
	}
}

func (o observer) Changed(c *feed.Copy) {
	s := sharedOf(c)
	o.summaries.touch(s.summary)
	s.noteFields()
	if c.HeaderVersion > s.header {
		s.header = c.HeaderVersion
		s.headerChanged = true
		o.noteArrival(c)
	}
}

func (o observer) Left(c *feed.Copy) {
	s := sharedOf(c)
	s.gone = true
	o.summaries.remove(s.summary)
}

func (o observer) Event(cell feed.Cell, event *schemas.GameEvent) {
	c := o.watched(cell)
	if c == nil {
		return
	}
	audience := event.Audience
	event.Audience = nil
	message := wire.EventMessage(event)
	for _, v := range c.viewers {
		if v.hears(cell, event, audience) {
			v.queueEvent(event, message, false)
		}
	}
}
