// Package view works out what each client must be told: who is in sight, what of them has changed,
// and what goes first when bytes are short. It does no I/O.
package view

import (
	"math"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/feed"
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
	glances   glances
	// haltedAt is the tick of the last look for entities that have fallen silent.
	haltedAt uint64
	scratch
}

type watchedCell struct {
	cell    feed.Cell
	viewers []*Viewer
	// news counts the entities that turned up in the cell, rather than walked in.
	news      uint64
	idleSince time.Duration
	// glances lists those of the mirror's copies in the cell, in its order, as of the mirror's version listedAt.
	glances  []uint32
	copies   []*feed.Copy
	listedAt uint64
}

// nextRefresh leaves no glance marked.
func (r *Room) nextRefresh() {
	r.refreshes++
	if r.refreshes == 0 {
		for i := range r.glances.all {
			r.glances.all[i].mark = 0
		}
		r.refreshes++
	}
}

func (r *Room) list(c *watchedCell) {
	if version := r.Mirror.Version(); c.listedAt != version {
		c.listedAt, c.copies, c.glances = version, r.Mirror.In(c.cell), c.glances[:0]
		for _, member := range c.copies {
			c.glances = append(c.glances, subjectOf(member).glance)
		}
	}
}

// NewRoom returns a room with no viewers. If the view is unlimited, the caller subscribes to
// every cell and source is never called.
func NewRoom(settings Settings, source Feed) *Room {
	r := &Room{Settings: settings, feed: source, cells: map[feed.Cell]*watchedCell{}, glances: glances{all: make([]glance, 1)}}
	r.composer = newComposer()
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
			if s := subjectOf(c); s.track.Moving() {
				s.halt(r.tick)
				r.glances.touch(s.glance)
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

func (r *Room) noteNews(c *feed.Copy) {
	if cell := r.watched(feed.HomeCell(&c.Entity)); cell != nil {
		cell.news++
	}
}

func subjectOf(c *feed.Copy) *subject { return c.Attachment.(*subject) }

type observer struct{ *Room }

func (o observer) Entered(c *feed.Copy) {
	s := newSubject(c, o.glances.add())
	c.Attachment = s
	o.glances.all[s.glance].position = c.Motion.Position
	o.glances.touch(s.glance)
	o.noteNews(c)
}

func (o observer) Moved(c *feed.Copy) {
	s := subjectOf(c)
	if c.Motion.Teleports != s.track.Teleports {
		o.noteNews(c)
	}
	o.glances.all[s.glance].position = c.Motion.Position
	if s.follow(o.TickRate) {
		o.glances.all[s.glance].mobile = true
		o.glances.touch(s.glance)
	}
}

// Warm implements feed.Warmer.
func (observer) Warm(c *feed.Copy, level int) {
	if s := subjectOf(c); level == 0 && s != nil {
		prefetch.Span(&s.glance, &s.copy)
	} else if s.past != nil && c.Pose != s.pose {
		prefetch.Value(&s.past.tracks[s.version%keptTracks])
		prefetch.Value(&s.past.deltas[1])
	}
}

func (o observer) Changed(c *feed.Copy) {
	s := subjectOf(c)
	o.glances.touch(s.glance)
	s.noteFields()
	if c.HeaderVersion > s.header {
		s.header = c.HeaderVersion
		s.reheaded = true
		o.noteNews(c)
	}
}

func (o observer) Left(c *feed.Copy) {
	s := subjectOf(c)
	s.gone = true
	o.glances.remove(s.glance)
}

func (o observer) Event(cell feed.Cell, event *schemas.GameEvent) {
	c := o.watched(cell)
	if c == nil {
		return
	}
	audience := event.Audience
	event.Audience = nil
	message := eventMessage(event)
	for _, v := range c.viewers {
		if v.hears(cell, event, audience) {
			v.queueEvent(event, message, false)
		}
	}
}
