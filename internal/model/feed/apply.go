package feed

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// area returns nil for a replaced host's message.
func (m *Mirror) area(id string, epoch uint64, now time.Duration) *mirrorArea {
	area := m.areas[id]
	if area == nil {
		area = &mirrorArea{id: id, sources: map[Cell]*source{}}
		m.areas[id] = area
	}
	if epoch < area.epoch {
		return nil
	}
	area.epoch = epoch
	area.heard = now
	return area
}

// source returns nil for a cell that is not watched.
func (m *Mirror) source(area *mirrorArea, cell Cell) *source {
	s := area.sources[cell]
	if s == nil {
		if m.cells[cell] == nil {
			if !m.whole {
				return nil
			}
			m.addCell(cell)
		}
		s = &source{}
		area.sources[cell] = s
		m.suppliers[area.id] = area
	}
	return s
}

// resync notes a gap in a source's frames, and asks for a keyframe unless it has just done so.
func (m *Mirror) resync(s *source, cell Cell, now time.Duration) {
	s.synced = false
	if now >= s.askAt {
		s.askAt = now + askAgain
		m.wanted[cell] = true
	}
}

// Apply takes in a frame. It keeps no reference to the frame's Moved.
func (m *Mirror) Apply(frame *schemas.Frame, now time.Duration) {
	cell := CellOf(frame.Cell)
	area := m.area(frame.Area, frame.Epoch, now)
	if area == nil {
		return
	}
	s := m.source(area, cell)
	if s == nil {
		return
	}
	if frame.Keyframe {
		s.synced = true
		s.inKeyframe = true
		s.round++
	} else if s.epoch != frame.Epoch || s.number+1 != frame.Number || !s.synced {
		m.resync(s, cell, now)
	}
	s.epoch = frame.Epoch
	s.number = frame.Number
	for _, id := range frame.Left {
		if c := m.copies[id]; c != nil && c.source == s {
			m.remove(c)
		}
	}
	for _, id := range frame.Departed {
		if c := m.copies[id]; c != nil && c.source == s {
			m.orphan(c, now)
		}
	}
	for _, state := range frame.Entered {
		m.enter(state, frame, s, m.cells[cell])
	}
	// After a gap, changes wait for the keyframe: the lost frame may have hidden their entity.
	if s.synced {
		m.move(frame, s)
		m.change(frame, s)
	}
	if s.inKeyframe && !frame.More {
		s.inKeyframe = false
		if s.synced {
			m.orphanUnlisted(s, cell, now)
		}
	}
	for _, event := range frame.Events {
		m.observer.Event(cell, event)
	}
}

func (m *Mirror) enter(state *schemas.EntityState, frame *schemas.Frame, s *source, cell *mirrorCell) {
	c, known := m.copies[state.Id]
	if !known {
		c = &Copy{Entity: entity.Entity{ID: state.Id, Type: state.Type}}
		m.copies[c.ID] = c
	} else if state.Generation < c.Generation {
		return
	}
	if c.cell != cell {
		c.unlink()
		c.cell = cell
		c.indexInCell = len(cell.copies)
		cell.copies = append(cell.copies, c)
	}
	if state.Player && c.Player == nil {
		c.Player = &pb.Player{}
	}
	if c.Owner != state.Owner || c.Audience != nil || state.Audience != nil {
		c.Version++
		c.HeaderVersion = c.Version
	}
	c.Generation = state.Generation
	c.Owner = state.Owner
	c.Audience = state.Audience
	c.Area = frame.Area
	c.Everywhere = cell.cell == Everywhere
	c.Placeless = state.Position == nil
	c.source = s
	c.round = s.round
	c.setMotion(frame.Tick, geo.Vec(state.Position), geo.Vec(state.Velocity), state.Pose)
	c.Replace(state.Traits, state.Records)
	if known {
		m.observer.Moved(c)
		m.observer.Changed(c)
	} else {
		m.observer.Entered(c)
	}
}

// move makes three short passes, in each of which the processor can wait for many entities' memory at once.
func (m *Mirror) move(frame *schemas.Frame, s *source) {
	ids, vectors, poses := frame.Moved.GetIds(), frame.Moved.GetVectors(), frame.Moved.GetPoses()
	m.findMoved(s, ids[:min(len(ids), len(vectors)/6, len(poses))])
	for i, c := range s.moved {
		if c != nil {
			v := vectors[6*i:][:6]
			c.setMotion(frame.Tick, motion.Vec{X: v[0], Y: v[1], Z: v[2]}, motion.Vec{X: v[3], Y: v[4], Z: v[5]}, poses[i])
		}
	}
	for _, c := range s.moved {
		if c != nil {
			m.observer.Moved(c)
		}
	}
}

// findMoved sets s.moved to the copy for each id, or to nil if the source does not have that entity.
func (m *Mirror) findMoved(s *source, ids []uint64) {
	clear(s.moved[min(len(ids), len(s.moved)):])
	s.moved = slices.Grow(s.moved[:0], len(ids))[:len(ids)]
	for i, id := range ids {
		if c := s.moved[i]; c != nil && c.ID == id && c.source == s {
			continue
		}
		c := m.copies[id]
		if c != nil && c.source != s {
			c = nil
		}
		s.moved[i] = c
	}
}

func (m *Mirror) change(frame *schemas.Frame, s *source) {
	for _, change := range frame.Changed {
		if c := m.copies[change.Id]; c != nil && c.source == s {
			c.Merge(change.Traits, change.Records)
			m.observer.Changed(c)
		}
	}
}

func (c *Copy) setMotion(tick uint64, position, velocity motion.Vec, pose uint64) {
	c.Tick = tick
	c.Pose = pose
	c.Motion.Position = position
	c.Motion.Velocity = velocity
	c.Motion.SetPose(pose)
}

// Beacon checks an area's frame numbers against those received.
func (m *Mirror) Beacon(beacon *schemas.Beacon, now time.Duration) {
	area := m.area(beacon.Area, beacon.Epoch, now)
	if area == nil {
		return
	}
	listed := make(map[Cell]bool, len(area.sources))
	for i := range min(len(beacon.Cells), len(beacon.Numbers)) {
		cell := CellOf(beacon.Cells[i])
		if s := m.source(area, cell); s != nil {
			listed[cell] = true
			if s.epoch != beacon.Epoch || s.number != beacon.Numbers[i] || !s.synced {
				m.resync(s, cell, now)
			}
		}
	}
	for _, cell := range slices.SortedFunc(maps.Keys(area.sources), Cell.Compare) {
		if !listed[cell] {
			m.dropSource(area, cell, now)
		}
	}
}

func (m *Mirror) dropSource(area *mirrorArea, cell Cell, now time.Duration) {
	s := area.sources[cell]
	s.round++
	m.orphanUnlisted(s, cell, now)
	m.forgetSource(area, cell)
}

// orphanUnlisted orphans the entities of a source that its latest keyframe did not list.
func (m *Mirror) orphanUnlisted(s *source, cell Cell, now time.Duration) {
	for _, c := range m.In(cell) {
		if c.source == s && c.round != s.round {
			m.orphan(c, now)
		}
	}
}

// orphan notes that no area has an entity. Expire removes it, unless another area publishes it first.
func (m *Mirror) orphan(c *Copy, now time.Duration) {
	c.source = nil
	c.orphaned = now
	m.orphans = append(m.orphans, c)
}
