package view

import (
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/protocol/wire"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// staleSeconds without news of a moving entity stop it, beyond one send period.
	staleSeconds = 0.2
	// restSeconds after it last moved, a thing is no part of a crowd any more. That outlasts the pauses of a wandering NPC.
	restSeconds = 10
)

// observer keeps a room's table of entities up to date with its mirror.
type observer struct{ *Room }

func (o observer) Entered(c *feed.Copy) {
	s := &sharedEntity{id: c.ID, copy: c, owner: c.Owner, header: c.HeaderVersion}
	s.noteFields()
	n := o.add(s)
	c.Index = uint32(n)
	m := &o.motions[n]
	*m = sharedMotion{version: 1, released: 1, fields: 1, ownerFields: 1, solidReach: o.solidReaches[c.Type], track: trackOf(c)}
	o.places[n].position = c.Motion.Position
	o.places[n].set(restless, m.track.Moving())
	o.heardAt[n] = max(c.Tick, 1)
	o.movedAt[n] = c.Tick
	o.noteHeader(n, c)
	o.list(n)
	o.notePins(n)
	o.touch(n)
	o.noteArrival(n)
}

func (o observer) Moved(c *feed.Copy) {
	n := number(c.Index)
	o.places[n].position = c.Motion.Position
	o.heardAt[n] = max(c.Tick, 1)
	o.shifts++
	if m, next := &o.motions[n], trackOf(c); !m.fits(c, &next, o.TickRate) {
		o.changeTrack(n, &next)
	}
}

func (r *Room) changeTrack(n number, next *wire.Track) {
	m, p := &r.motions[n], &r.places[n]
	teleported := next.Teleports != m.track.Teleports
	// A door that swings and a turret that aims stay where they are.
	if m.track.Moving() || next.Moving() || next.Position != m.track.Position {
		r.movedAt[n] = next.Tick
		if !p.is(restless) {
			p.set(restless, true)
			r.list(n)
		}
	}
	m.replaceTrack(next)
	r.touchTier(n, fullRate)
	r.hold(n)
	if teleported {
		r.release(n)
		r.noteArrival(n)
	}
}

func (o observer) Changed(c *feed.Copy) {
	n := number(c.Index)
	s, m := o.shared[n], &o.motions[n]
	m.ownerFields++
	if s.noteFields() {
		m.fields++
	}
	o.touch(n)
	if c.Owner != s.owner {
		s.owners++
	}
	if c.Owner != s.owner || c.Placeless != o.places[n].is(placeless) {
		s.introduction = introduction{}
	}
	s.owner = c.Owner
	o.noteHeader(n, c)
	o.list(n)
	o.notePins(n)
	if c.HeaderVersion > s.header {
		s.header = c.HeaderVersion
		o.places[n].set(headerChanged, true)
		o.noteArrival(n)
	}
}

func (r *Room) noteHeader(n number, c *feed.Copy) {
	p := &r.places[n]
	p.set(restricted, c.Audience != nil)
	p.set(everywhere, c.Everywhere)
	p.set(placeless, c.Placeless)
	p.set(player, c.Player != nil)
}

func (o observer) Left(c *feed.Copy) {
	n := number(c.Index)
	o.unlist(n)
	o.leaveGroups(n)
	o.places[n].set(gone, true)
	o.heardAt[n] = 0
	o.touch(n)
	o.letGo(n)
}

func (o observer) Event(cell feed.Cell, event *schemas.GameEvent) {
	c := o.watched(cell)
	if c == nil {
		return
	}
	audience := event.Audience
	event.Audience = nil
	shared := newSharedEvent(event, wire.EventMessage(event), false)
	for _, v := range c.viewers {
		if v.hears(cell, shared, audience) {
			v.queueEvent(shared)
		}
	}
}

// reviewSilent stops the moving entities of which nothing more is heard, and notes those that have come to rest.
func (r *Room) reviewSilent() {
	patience := r.SendPeriod() + uint64(staleSeconds*float64(r.TickRate))
	if r.tick-r.reviewedAt < patience/2 {
		return
	}
	r.reviewedAt = r.tick
	for i, heard := range r.heardAt {
		silent := heard+patience < r.tick
		longAgo := r.movedAt[i]+restSeconds*uint64(r.TickRate) < r.tick
		if heard == 0 || !silent && !longAgo {
			continue
		}
		n := number(i)
		switch moving, p := r.motions[n].track.Moving(), &r.places[n]; {
		case silent && moving:
			r.changeTrack(n, new(wire.NewTrack(r.tick, p.position, motion.Vec{}, r.shared[n].copy.Pose)))
		case silent && !p.is(restless):
			r.heardAt[n] = 0
		case longAgo && !moving && p.is(restless):
			p.set(restless, false)
			r.list(n)
		}
	}
}
