package feed

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// orphanLife is how long an entity that its area gave up waits to be claimed by another.
	orphanLife = 750 * time.Millisecond
	// askAgain spaces keyframe requests for one area and cell.
	askAgain = 250 * time.Millisecond
	// areaLife is how long a silent area's entities are kept. It outlasts any failover.
	areaLife = time.Minute
)

// Copy is a reader's copy of an entity. What a move touches comes first.
type Copy struct {
	// Pose is the packed form of the angles and stance in Motion.
	Pose uint64
	// Tick is when the motion was true.
	Tick uint64
	// Attachment is the observer's.
	Attachment any
	source     *source
	entity.Entity
	// Area is the area that last published it.
	Area string

	cell  *mirrorCell
	index int
	// round is the source's keyframe that last listed it.
	round    uint64
	orphaned time.Duration
}

// Warmer is an Observer that prefetches what Moved will need: at level 0 the copy's attachment,
// and at level 1 what that points to.
type Warmer interface{ Warm(c *Copy, level int) }

// Observer hears of a mirror's changes.
type Observer interface {
	Entered(*Copy)
	Moved(*Copy)
	// Changed is called when traits, records, the owner or the audience may have changed.
	Changed(*Copy)
	Left(*Copy)
	Event(cell Cell, event *schemas.GameEvent)
}

// Mirror keeps one copy of each entity in the cells of one room that it watches.
type Mirror struct {
	observer Observer
	copies   map[uint64]*Copy
	cells    map[Cell]*mirrorCell
	// cellList holds the same cells, oldest first, so that All does not depend on the order of a map.
	cellList []*mirrorCell
	areas    map[string]*mirrorArea
	orphans  []*Copy
	version  uint64
	// whole is set when every cell is watched.
	whole  bool
	wanted map[Cell]bool
	found  [2 * prefetch.Group]*Copy
}

type mirrorCell struct {
	cell   Cell
	copies []*Copy
}

type mirrorArea struct {
	id      string
	epoch   uint64
	heard   time.Duration
	sources map[Cell]*source
}

// source is the series of frames from one area about one cell.
type source struct {
	epoch, number uint64
	synced        bool
	inKeyframe    bool
	round         uint64
	askAt         time.Duration
}

// NewMirror returns a mirror that watches nothing, or with whole set, every cell.
func NewMirror(observer Observer, whole bool) *Mirror {
	return &Mirror{
		observer: observer, whole: whole,
		copies: map[uint64]*Copy{}, cells: map[Cell]*mirrorCell{}, areas: map[string]*mirrorArea{}, wanted: map[Cell]bool{},
	}
}

// Watch starts on a cell. The caller subscribes to it before sending the next Request.
func (m *Mirror) Watch(cell Cell) {
	if m.cells[cell] == nil {
		m.addCell(cell)
		m.wanted[cell] = true
	}
}

func (m *Mirror) addCell(cell Cell) {
	c := &mirrorCell{cell: cell}
	m.cells[cell] = c
	m.cellList = append(m.cellList, c)
}

// Unwatch forgets a cell and its entities.
func (m *Mirror) Unwatch(cell Cell) {
	for len(m.In(cell)) > 0 {
		m.remove(m.In(cell)[0])
	}
	delete(m.cells, cell)
	m.cellList = slices.DeleteFunc(m.cellList, func(c *mirrorCell) bool { return c.cell == cell })
	delete(m.wanted, cell)
	for _, area := range m.areas {
		delete(area.sources, cell)
	}
}

// Find returns an entity's copy, or nil.
func (m *Mirror) Find(id uint64) *Copy { return m.copies[id] }

// In returns a cell's entities. The slice is valid until the mirror next changes.
func (m *Mirror) In(cell Cell) []*Copy {
	if c := m.cells[cell]; c != nil {
		return c.copies
	}
	return nil
}

// Version changes whenever In would, for any cell.
func (m *Mirror) Version() uint64 { return m.version }

// All yields every entity, cell by cell. The mirror must not change meanwhile.
func (m *Mirror) All(yield func(*Copy) bool) {
	for _, cell := range m.cellList {
		for _, c := range cell.copies {
			if !yield(c) {
				return
			}
		}
	}
}

// Lagging reports whether a keyframe is known to be missing for a cell that matters.
func (m *Mirror) Lagging(matters func(Cell) bool) bool {
	for _, area := range m.areas {
		for cell, s := range area.sources {
			if (!s.synced || s.inKeyframe) && matters(cell) {
				return true
			}
		}
	}
	return false
}

// Request returns the keyframes to ask for, or nil.
func (m *Mirror) Request() *schemas.KeyframeRequest {
	if len(m.wanted) == 0 {
		return nil
	}
	request := &schemas.KeyframeRequest{}
	for _, cell := range slices.SortedFunc(maps.Keys(m.wanted), Cell.Compare) {
		request.Cells = append(request.Cells, cell.Message())
	}
	clear(m.wanted)
	return request
}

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
	}
	return s
}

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
		m.version++
		c.unlink()
		c.cell = cell
		c.index = len(cell.copies)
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

func (m *Mirror) move(frame *schemas.Frame, s *source) {
	ids, vectors, poses := frame.Moved.GetIds(), frame.Moved.GetVectors(), frame.Moved.GetPoses()
	for ids := range slices.Chunk(ids[:min(len(ids), len(vectors)/6, len(poses))], 2*prefetch.Group) {
		for _, c := range m.findAll(ids) {
			if v := vectors; c != nil && c.source == s {
				c.setMotion(frame.Tick, motion.Vec{X: v[0], Y: v[1], Z: v[2]}, motion.Vec{X: v[3], Y: v[4], Z: v[5]}, poses[0])
				m.observer.Moved(c)
			}
			vectors = vectors[6:]
			poses = poses[1:]
		}
	}
}

// findAll returns a copy or nil for each id, with what a move touches on its way into the cache.
func (m *Mirror) findAll(ids []uint64) []*Copy {
	found := m.found[:len(ids)]
	for i, id := range ids {
		found[i] = m.copies[id]
	}
	for _, c := range found {
		if c != nil {
			prefetch.Span(&c.Pose, &c.Motion.Teleports)
		}
	}
	if warmer, warms := m.observer.(Warmer); warms {
		for level := range 2 {
			for _, c := range found {
				if c != nil {
					warmer.Warm(c, level)
				}
			}
		}
	}
	return found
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
	delete(area.sources, cell)
}

func (m *Mirror) orphanUnlisted(s *source, cell Cell, now time.Duration) {
	for _, c := range m.In(cell) {
		if c.source == s && c.round != s.round {
			m.orphan(c, now)
		}
	}
}

func (m *Mirror) orphan(c *Copy, now time.Duration) {
	c.source = nil
	c.orphaned = now
	m.orphans = append(m.orphans, c)
}

// Expire removes entities that no area has claimed, and areas that have long been silent.
func (m *Mirror) Expire(now time.Duration) {
	m.orphans = slices.DeleteFunc(m.orphans, func(c *Copy) bool {
		if c.source == nil && c.cell != nil && now-c.orphaned >= orphanLife {
			m.remove(c)
		}
		return c.source != nil || c.cell == nil
	})
	var silent []string
	for id, area := range m.areas {
		if now-area.heard > areaLife {
			silent = append(silent, id)
		}
	}
	slices.Sort(silent)
	for _, id := range silent {
		area := m.areas[id]
		for _, cell := range slices.SortedFunc(maps.Keys(area.sources), Cell.Compare) {
			m.dropSource(area, cell, now)
		}
		delete(m.areas, id)
	}
}

func (m *Mirror) remove(c *Copy) {
	m.version++
	c.unlink()
	delete(m.copies, c.ID)
	m.observer.Left(c)
}

func (c *Copy) unlink() {
	if c.cell == nil {
		return
	}
	copies := c.cell.copies
	last := copies[len(copies)-1]
	copies[c.index] = last
	last.index = c.index
	copies[len(copies)-1] = nil
	c.cell.copies = copies[:len(copies)-1]
	c.cell = nil
}
