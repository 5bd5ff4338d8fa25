package host

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/feedbus"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/schemas"
)

// roomFeed is a host's end of one room's feed. It subscribes once for all the host's areas there, and gives
// each frame, beacon and keyframe request only to those that it concerns. A subscription for each area would
// cost the square of their number.
type roomFeed struct {
	host *Host
	room string
	// members counts the room's running areas on this host.
	members        int
	cancelRequests func()
	// publishers lists, for each cell, the members that publish it.
	publishers map[feed.Cell][]*hostedArea
	// blocks holds the blocks of those cells. It is nil in a clone, whose requests all come on the room's subject.
	blocks map[feed.Cell]*servedBlock

	// The rest is unset while no member watches a cell, as in any room of one area.
	watched map[feed.Cell]*watchedCell
	beacons *feedbus.Listener
	// heardIn holds, by area id, the watched cells that the area was last known to publish.
	heardIn map[string]map[feed.Cell]bool
	// everywhere mirrors the cell that all members watch, so that those who sleep need not.
	everywhere *feed.Mirror
}

type watchedCell struct {
	watchers []*hostedArea
	cancel   func()
}

// feedPlace is what a roomFeed knows of one member.
type feedPlace struct {
	// feed is nil unless the area is running.
	feed         *roomFeed
	watchedCells map[feed.Cell]bool
	// ownCells is the cells that the area published at ownCellsVersion.
	ownCells        []feed.Cell
	ownCellsVersion uint64
}

// joinFeed makes an area a member of its room's feed.
func (h *Host) joinFeed(a *hostedArea) error {
	f := h.feeds[a.room]
	if f == nil {
		f = &roomFeed{host: h, room: a.room, publishers: map[feed.Cell][]*hostedArea{}}
		var err error
		f.cancelRequests, err = h.inbox.Subscribe(h.Subjects.Keyframe(a.room), f.receiveRequest)
		if err != nil {
			return err
		}
		if feedbus.Applies(a.Index.Map()) {
			f.blocks = map[feed.Cell]*servedBlock{}
		}
		h.feeds[a.room] = f
	}
	f.members++
	a.feed = f
	return nil
}

func (a *hostedArea) leaveFeed() {
	f := a.feed
	if f == nil {
		return
	}
	for cell := range a.watchedCells {
		a.unwatch(cell)
	}
	f.setOwnCells(a, nil)
	a.feed = nil
	f.members--
	if f.members == 0 {
		f.cancelRequests()
		delete(f.host.feeds, f.room)
	}
}

// noteOwnCells keeps track of the cells for which keyframe requests must reach an area.
func (a *hostedArea) noteOwnCells() {
	if a.feed != nil && a.ownCellsVersion != a.CellsVersion() {
		a.ownCellsVersion = a.CellsVersion()
		a.feed.setOwnCells(a, slices.Collect(a.Cells))
	}
}

func (f *roomFeed) setOwnCells(a *hostedArea, cells []feed.Cell) {
	if f.blocks != nil {
		f.serveBlocks(cells)
		f.releaseBlocks(a.ownCells)
	}
	for _, cell := range a.ownCells {
		f.publishers[cell] = without(f.publishers[cell], a)
		if len(f.publishers[cell]) == 0 {
			delete(f.publishers, cell)
		}
	}
	a.ownCells = cells
	for _, cell := range cells {
		f.publishers[cell] = append(f.publishers[cell], a)
	}
}

// receiveRequest wakes only the areas that have something in the cells that are asked for.
func (f *roomFeed) receiveRequest(m bus.Message) {
	request := &schemas.KeyframeRequest{}
	if proto.Unmarshal(m.Data, request) != nil {
		return
	}
	var asked []*hostedArea
	if len(request.Cells) == 0 {
		asked = f.askedForAll()
	}
	seen := map[feed.Cell]bool{}
	for _, message := range request.Cells {
		if cell := feed.CellOf(message); !seen[cell] {
			seen[cell] = true
			asked = append(asked, f.publishers[cell]...)
		}
	}
	for _, a := range distinct(asked) {
		if request.Area == "" || request.Area == a.id {
			f.host.wake(a)
			a.step(area.RequestKeyframes(request))
		}
	}
}

// askedForAll returns the members that publish anything. If there is none it returns another,
// whose beacon then tells a new reader that the room is there.
func (f *roomFeed) askedForAll() (asked []*hostedArea) {
	for _, publishers := range f.publishers {
		asked = append(asked, publishers...)
	}
	if len(asked) > 0 {
		return asked
	}
	for _, a := range f.host.rooms[f.room] {
		if a.feed == f {
			return []*hostedArea{a}
		}
	}
	return nil
}

// watch brings an area the frames that its neighbours publish for a cell.
func (h *Host) watch(a *hostedArea, cell feed.Cell) {
	f := a.feed
	if f == nil || a.watchedCells[cell] {
		return
	}
	if f.watched[cell] == nil {
		if err := f.subscribeTo(cell, cmp.Or(h.indexes[a.room], a.Index)); err != nil {
			h.Log.Error("cannot subscribe to a neighbour's cell", "area", a.id, "error", err)
			return
		}
	}
	if a.watchedCells == nil {
		a.watchedCells = map[feed.Cell]bool{}
	}
	a.watchedCells[cell] = true
	f.watched[cell].watchers = append(f.watched[cell].watchers, a)
	if cell == feed.Everywhere && !a.asleep {
		a.catchUpWithEverywhere()
	}
}

func (f *roomFeed) subscribeTo(cell feed.Cell, index *geo.Index) error {
	h := f.host
	cancel, err := h.inbox.Subscribe(h.Subjects.Feed(f.room, cell), func(m bus.Message) { f.receiveFrame(cell, m) })
	if err != nil {
		return err
	}
	if f.watched == nil {
		f.beacons = feedbus.Listen(h.Subjects, index, func(subject string) func() { return f.subscribe(subject, f.receiveBeacon) })
		f.watched = map[feed.Cell]*watchedCell{}
		f.heardIn = map[string]map[feed.Cell]bool{}
	}
	f.watched[cell] = &watchedCell{cancel: cancel}
	f.beacons.Watch(cell)
	if cell == feed.Everywhere {
		f.everywhere = feed.NewMirror(feed.Unobserved{}, false)
		f.everywhere.Watch(cell)
		f.tendEverywhere()
	}
	return nil
}

func (a *hostedArea) unwatch(cell feed.Cell) {
	if !a.watchedCells[cell] {
		return
	}
	delete(a.watchedCells, cell)
	f := a.feed
	watched := f.watched[cell]
	watched.watchers = without(watched.watchers, a)
	if len(watched.watchers) > 0 {
		return
	}
	watched.cancel()
	delete(f.watched, cell)
	f.beacons.Unwatch(cell)
	if cell == feed.Everywhere {
		f.everywhere = nil
	}
	if len(f.watched) == 0 {
		f.beacons.Close()
		f.beacons = nil
		f.watched = nil
		f.heardIn = nil
	}
}

// readersOf returns the areas that must be told of a watched cell now. The caller must not change the list.
func (f *roomFeed) readersOf(cell feed.Cell) (readers []*hostedArea) {
	if cell != feed.Everywhere {
		return f.watched[cell].watchers
	}
	for _, a := range f.host.awake {
		if a.feed == f && a.watchedCells[cell] {
			readers = append(readers, a)
		}
	}
	return readers
}

func (f *roomFeed) receiveFrame(cell feed.Cell, m bus.Message) {
	h := f.host
	readers := f.readersOf(cell)
	if cell != feed.Everywhere && len(readers) == 1 && readers[0].id == feed.AreaOf(m.Data) {
		return
	}
	frame := h.frames.Decode(m.Data)
	if frame == nil {
		return
	}
	f.beacons.NoteFrame(frame.Area)
	f.noteHeard(frame.Area, cell)
	if cell == feed.Everywhere {
		f.everywhere.Apply(frame, h.Clock.Uptime())
		f.tendEverywhere()
	}
	for _, a := range readers {
		if a.id != frame.Area {
			h.wake(a)
			a.step(area.ReceiveFrame(frame))
		}
	}
}

func (f *roomFeed) noteHeard(id string, cell feed.Cell) {
	if f.heardIn[id] == nil {
		f.heardIn[id] = map[feed.Cell]bool{}
	}
	f.heardIn[id][cell] = true
}

// receiveBeacon is for the readers of the cells that a beacon lists, and of those that its area has stopped listing.
func (f *roomFeed) receiveBeacon(m bus.Message) {
	h := f.host
	beacon := &schemas.Beacon{}
	if proto.Unmarshal(m.Data, beacon) != nil {
		return
	}
	f.beacons.NoteBeacon(beacon)
	if f.everywhere != nil {
		f.everywhere.Beacon(beacon, h.Clock.Uptime())
		f.tendEverywhere()
	}
	var readers []*hostedArea
	for cell := range f.heardIn[beacon.Area] {
		if f.watched[cell] != nil {
			readers = append(readers, f.readersOf(cell)...)
		}
	}
	delete(f.heardIn, beacon.Area)
	for _, message := range beacon.Cells {
		if cell := feed.CellOf(message); f.watched[cell] != nil {
			f.noteHeard(beacon.Area, cell)
			readers = append(readers, f.readersOf(cell)...)
		}
	}
	for _, a := range distinct(readers) {
		a.step(area.ReceiveBeacon(beacon))
		h.wakeIfBusy(a)
	}
}

// followMap listens to the areas that a new map has near the watched cells, and drops what was heard of those that have left it.
func (f *roomFeed) followMap(index *geo.Index) {
	if f.beacons != nil {
		f.beacons.SetMap(index)
	}
	for id := range f.heardIn {
		if index.ByID(id) == nil {
			delete(f.heardIn, id)
		}
	}
}

// tendEverywhere follows each change of that mirror, which has no tick of its own.
func (f *roomFeed) tendEverywhere() {
	h := f.host
	f.everywhere.Expire(h.Clock.Uptime())
	if request := f.everywhere.Request(); request != nil {
		h.requestKeyframes(f.room, request)
	}
}

// catchUpWithEverywhere gives an area the entities that the whole room sees, before any of its hooks can look for them.
func (a *hostedArea) catchUpWithEverywhere() {
	if !a.watchedCells[feed.Everywhere] {
		return
	}
	for _, frame := range a.feed.everywhere.Keyframes(feed.Everywhere) {
		a.step(area.ReceiveFrame(frame))
	}
}

// distinct sorts areas by when they started, and removes repeats.
func distinct(areas []*hostedArea) []*hostedArea {
	slices.SortFunc(areas, compareStarts)
	return slices.Compact(areas)
}

func compareStarts(a, b *hostedArea) int { return cmp.Compare(a.startNumber, b.startNumber) }

func without(areas []*hostedArea, unwanted *hostedArea) []*hostedArea {
	if i := slices.Index(areas, unwanted); i >= 0 {
		return slices.Delete(areas, i, i+1)
	}
	return areas
}
