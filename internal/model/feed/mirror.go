package feed

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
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
	// Attachment and Index are the observer's. One that keeps its state in arrays needs only the index.
	Attachment any
	Index      uint32
	source     *source
	entity.Entity
	// Area is the area that last published it.
	Area string

	cell        *mirrorCell
	indexInCell int
	// round is the source's keyframe that last listed it.
	round uint64
	// orphaned is when its area gave it up, if source is nil.
	orphaned time.Duration
}

// Cell returns the cell in which the mirror has the entity.
func (c *Copy) Cell() Cell { return c.cell.cell }

// Observer hears of a mirror's changes.
type Observer interface {
	Entered(*Copy)
	Moved(*Copy)
	// Changed is called when traits, records, the owner or the audience may have changed.
	Changed(*Copy)
	Left(*Copy)
	Event(cell Cell, event *schemas.GameEvent)
}

// Unobserved is the Observer of a mirror that is only read.
type Unobserved struct{}

func (Unobserved) Entered(*Copy)                  {}
func (Unobserved) Moved(*Copy)                    {}
func (Unobserved) Changed(*Copy)                  {}
func (Unobserved) Left(*Copy)                     {}
func (Unobserved) Event(Cell, *schemas.GameEvent) {}

// Mirror keeps one copy of each entity in the cells of one room that it watches.
type Mirror struct {
	observer Observer
	copies   map[uint64]*Copy
	cells    map[Cell]*mirrorCell
	// cellList holds the same cells, oldest first, so that All does not depend on the order of a map.
	cellList []*mirrorCell
	// areas holds all that have been heard, and suppliers those of them with frames in a watched cell.
	// A large room has thousands of the first, and few of the second.
	areas, suppliers map[string]*mirrorArea
	// noSilenceBefore is the earliest time at which an area can have been silent for too long.
	noSilenceBefore time.Duration
	orphans         []*Copy
	// whole is set when every cell is watched.
	whole bool
	// wanted holds the cells whose keyframes the next Request asks for.
	wanted map[Cell]bool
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
	// synced is set from a keyframe until a frame is missed.
	synced bool
	// inKeyframe is set until the last frame of a keyframe has come.
	inKeyframe bool
	// round counts the keyframes.
	round uint64
	// askAt is the earliest time to ask for another.
	askAt time.Duration
	// moved holds the entities of the last frame's motions, in its order. The next frame mostly has the same, which spares
	// looking them up. An element may be nil, or an entity that the source has no more.
	moved []*Copy
}

// NewMirror returns a mirror that watches nothing, or with whole set, every cell.
func NewMirror(observer Observer, whole bool) *Mirror {
	return &Mirror{
		observer: observer, whole: whole,
		copies: map[uint64]*Copy{}, cells: map[Cell]*mirrorCell{}, wanted: map[Cell]bool{},
		areas: map[string]*mirrorArea{}, suppliers: map[string]*mirrorArea{},
	}
}

// Watch starts on a cell. The caller subscribes to it before sending the next Request.
func (m *Mirror) Watch(cell Cell) {
	if m.cells[cell] == nil {
		m.addCell(cell)
		m.wanted[cell] = true
	}
}

// Expect is Watch for a cell whose keyframes come without being asked for.
func (m *Mirror) Expect(cell Cell) {
	if m.cells[cell] == nil {
		m.addCell(cell)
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
	for _, area := range m.suppliers {
		m.forgetSource(area, cell)
	}
}

func (m *Mirror) forgetSource(area *mirrorArea, cell Cell) {
	delete(area.sources, cell)
	if len(area.sources) == 0 {
		delete(m.suppliers, area.id)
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
	for _, area := range m.suppliers {
		for cell, s := range area.sources {
			if (!s.synced || s.inKeyframe) && matters(cell) {
				return true
			}
		}
	}
	return false
}

// Settled reports that the mirror waits for nothing, so that Request and Expire can be left until it is next given something.
func (m *Mirror) Settled() bool {
	return len(m.wanted)+len(m.orphans) == 0 && !m.Lagging(func(Cell) bool { return true })
}

// Keyframes returns frames that bring another mirror to the same state in a cell, so that it can take the frames that follow.
func (m *Mirror) Keyframes(cell Cell) (frames []*schemas.Frame) {
	frameOf := map[*source]*schemas.Frame{}
	for _, id := range slices.Sorted(maps.Keys(m.suppliers)) {
		if s := m.suppliers[id].sources[cell]; s != nil {
			frameOf[s] = &schemas.Frame{Area: id, Epoch: s.epoch, Number: s.number, Cell: cell.Message(), Keyframe: true}
			frames = append(frames, frameOf[s])
		}
	}
	for _, c := range m.In(cell) {
		if frame := frameOf[c.source]; frame != nil {
			frame.Tick = max(frame.Tick, c.Tick)
			frame.Entered = append(frame.Entered, stateOf(&c.Entity, c.Pose))
		}
	}
	return frames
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

// Expire removes entities that no area has claimed, and areas that have long been silent.
func (m *Mirror) Expire(now time.Duration) {
	m.orphans = slices.DeleteFunc(m.orphans, func(c *Copy) bool {
		if c.source == nil && c.cell != nil && now-c.orphaned >= orphanLife {
			m.remove(c)
		}
		return c.source != nil || c.cell == nil
	})
	if now > m.noSilenceBefore {
		m.dropSilentAreas(now)
	}
}

func (m *Mirror) dropSilentAreas(now time.Duration) {
	m.noSilenceBefore = now + areaLife
	var silent []string
	for id, area := range m.areas {
		if now-area.heard > areaLife {
			silent = append(silent, id)
		} else {
			m.noSilenceBefore = min(m.noSilenceBefore, area.heard+areaLife)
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
	c.unlink()
	c.source = nil
	delete(m.copies, c.ID)
	m.observer.Left(c)
}

func (c *Copy) unlink() {
	if c.cell == nil {
		return
	}
	copies := c.cell.copies
	last := copies[len(copies)-1]
	copies[c.indexInCell] = last
	last.indexInCell = c.indexInCell
	copies[len(copies)-1] = nil
	c.cell.copies = copies[:len(copies)-1]
	c.cell = nil
}
