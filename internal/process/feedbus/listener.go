package feedbus

import (
	"maps"
	"slices"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// Listener keeps a reader subscribed to the beacons that concern the cells which it watches in one room. These are of two kinds:
//
//   - An area that is near a cell may have frames of which the reader has lost every one.
//   - An area that has been heard in a cell, wherever it lies, must be heard until its beacon stops listing that cell.
//
// It is for one goroutine.
type Listener struct {
	subjects   bus.Subjects
	subscribe  func(subject string) (cancel func())
	index      *geo.Index
	cells      map[feed.Cell]bool
	areas      map[string]*followedArea
	cancelWide func()
}

type followedArea struct {
	// nearCells counts the watched cells that the area is near.
	nearCells int
	// supplies is set while the area was last known to publish a watched cell.
	supplies bool
	cancel   func()
}

// Listen returns a listener that watches no cell. Whoever subscribe brings a beacon to must show it to NoteBeacon.
func Listen(subjects bus.Subjects, index *geo.Index, subscribe func(subject string) (cancel func())) *Listener {
	return &Listener{
		subjects: subjects, subscribe: subscribe, index: index, cells: map[feed.Cell]bool{}, areas: map[string]*followedArea{},
		cancelWide: subscribe(subjects.WideBeacon(index.Map().GetRoom())),
	}
}

// Watch starts on a cell that is not watched.
func (l *Listener) Watch(cell feed.Cell) {
	l.cells[cell] = true
	for _, id := range l.areasNear(cell) {
		l.follow(id).nearCells++
	}
}

// Unwatch ends Watch.
func (l *Listener) Unwatch(cell feed.Cell) {
	delete(l.cells, cell)
	for _, id := range l.areasNear(cell) {
		l.areas[id].nearCells--
		l.dropIfUnneeded(id)
	}
}

// SetMap takes a newer map of the room.
func (l *Listener) SetMap(index *geo.Index) {
	if index == l.index {
		return
	}
	l.index = index
	for id, area := range l.areas {
		area.nearCells = 0
		area.supplies = area.supplies && index.ByID(id) != nil
	}
	for _, cell := range slices.SortedFunc(maps.Keys(l.cells), feed.Cell.Compare) {
		l.Watch(cell)
	}
	for id := range l.areas {
		l.dropIfUnneeded(id)
	}
}

// NoteFrame is told the area of each frame of a watched cell.
func (l *Listener) NoteFrame(area string) { l.follow(area).supplies = true }

// NoteBeacon is told each beacon.
func (l *Listener) NoteBeacon(beacon *schemas.Beacon) {
	if slices.ContainsFunc(beacon.Cells, func(cell *schemas.Cell) bool { return l.cells[feed.CellOf(cell)] }) {
		l.NoteFrame(beacon.Area)
	} else if area := l.areas[beacon.Area]; area != nil {
		area.supplies = false
		l.dropIfUnneeded(beacon.Area)
	}
}

// Close ends all subscriptions.
func (l *Listener) Close() {
	l.cancelWide()
	for _, area := range l.areas {
		area.cancel()
	}
}

func (l *Listener) areasNear(cell feed.Cell) (ids []string) {
	if cell == feed.Everywhere {
		return nil
	}
	for _, area := range l.index.Near(surroundings(cell)) {
		ids = append(ids, area.Id)
	}
	return ids
}

func (l *Listener) follow(id string) *followedArea {
	area := l.areas[id]
	if area == nil {
		area = &followedArea{cancel: l.subscribe(l.subjects.AreaBeacon(id))}
		l.areas[id] = area
	}
	return area
}

func (l *Listener) dropIfUnneeded(id string) {
	if area := l.areas[id]; area.nearCells == 0 && !area.supplies {
		area.cancel()
		delete(l.areas, id)
	}
}
