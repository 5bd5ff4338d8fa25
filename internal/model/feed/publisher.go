package feed

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/pace"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// frameBytes is where a frame is cut. One more entity still fits in a NATS message.
	frameBytes = 256 << 10
	// motionBytes is the size of one entity in Motions.
	motionBytes = 64
	// maxCellEvents bounds the events of one cell between two flushes.
	maxCellEvents = 4096
)

// Publisher turns an area's changes into frames.
type Publisher struct {
	// Pace, if set, lets a flush be paused between entities.
	Pace *pace.Pace

	area         string
	epoch        uint64
	batchTicks   uint64
	cells        map[Cell]*channel
	cellsVersion uint64
	due, spare   []*channel
	touched      []*Listing
	// frames are reused from flush to flush. The first sent of them have gone out in this one.
	frames []*schemas.Frame
	sent   int
	// frame is the next of frames, while it is being filled.
	frame     *schemas.Frame
	frameSize int
	// forgotten is the highest frame number of any forgotten cell. New cells count on from it,
	// or a reader could take a lost frame for one that it had.
	forgotten uint64
}

// Listing is an entity's place in the feed. The zero value lists nothing. One that has been added must not be copied.
type Listing struct {
	// The motion that readers were last told.
	position, velocity motion.Vec
	pose               uint64
	// The entity's version when its immediate fields, its batched fields, and its owner and audience were last published.
	immediate, batched, header uint64
	batchedAtTick              uint64
	// fresh is set until the entity has been published whole in its present cell.
	fresh bool

	// These come last, to lie next to whatever else their owner reads at each Touch.
	channel *channel
	index   int
	entity  *entity.Entity
	touched bool
}

// channel is one cell's series of frames.
type channel struct {
	cell     Cell
	message  *schemas.Cell
	number   uint64
	members  []*Listing
	touched  []*Listing
	left     []uint64
	departed []uint64
	// leaving holds those who changed cell in this flush. Readers hear of them in the next,
	// after the new cell's frame, so that they never lose sight of them.
	leaving  []uint64
	events   []*schemas.GameEvent
	keyframe bool
	due      bool
	// idleBeacons counts beacons since the last member went.
	idleBeacons int
}

// NewPublisher starts an epoch's feed.
func NewPublisher(area string, epoch uint64, tickRate int) *Publisher {
	return &Publisher{area: area, epoch: epoch, batchTicks: uint64(tickRate+9) / 10, cells: map[Cell]*channel{}}
}

// Listed reports whether the listing has been added, and not removed since.
func (l *Listing) Listed() bool { return l.entity != nil }

// Add lists an entity, in a listing that is not in use. The publisher reads it at each flush after a Touch.
func (p *Publisher) Add(l *Listing, e *entity.Entity) {
	// From an earlier use, it may still be among the touched.
	*l = Listing{entity: e, touched: l.touched}
	p.Touch(l)
}

// Touch notes that the entity may have changed, if it is listed.
func (p *Publisher) Touch(l *Listing) {
	if !l.touched && l.Listed() {
		l.touched = true
		p.touched = append(p.touched, l)
	}
}

// Remove ends a listing, if it is in use. departed says that another area of the room has the entity now.
func (p *Publisher) Remove(l *Listing, departed bool) {
	if ch := l.channel; ch != nil {
		ch.drop(l)
		p.schedule(ch)
		if departed {
			ch.departed = append(ch.departed, l.entity.ID)
		} else {
			ch.left = append(ch.left, l.entity.ID)
		}
	}
	l.entity = nil
}

// Emit adds an event to a cell's next frame. It reports false if the cell has too many.
func (p *Publisher) Emit(cell Cell, event *schemas.GameEvent) bool {
	ch := p.channel(cell)
	if len(ch.events) == maxCellEvents {
		return false
	}
	ch.events = append(ch.events, event)
	p.schedule(ch)
	return true
}

// RequestKeyframes makes the next flush start the requested cells afresh.
func (p *Publisher) RequestKeyframes(request *schemas.KeyframeRequest) {
	if request.Area != "" && request.Area != p.area {
		return
	}
	var cells []Cell
	for _, cell := range request.Cells {
		cells = append(cells, CellOf(cell))
	}
	if len(cells) == 0 {
		cells = slices.SortedFunc(maps.Keys(p.cells), Cell.Compare)
	}
	for _, cell := range cells {
		if ch := p.cells[cell]; ch != nil {
			ch.keyframe = true
			p.schedule(ch)
		}
	}
}

// Settled reports that a flush has nothing to look at, and that no empty cell waits to be forgotten.
func (p *Publisher) Settled() bool {
	if len(p.touched)+len(p.due) > 0 {
		return false
	}
	for _, ch := range p.cells {
		if len(ch.members) == 0 {
			return false
		}
	}
	return true
}

// Cells yields, in no order, the cells that have or lately had an entity or an event.
func (p *Publisher) Cells(yield func(Cell) bool) { maps.Keys(p.cells)(yield) }

// CellsVersion changes whenever Cells would.
func (p *Publisher) CellsVersion() uint64 { return p.cellsVersion }

func (p *Publisher) channel(cell Cell) *channel {
	ch := p.cells[cell]
	if ch == nil {
		ch = &channel{cell: cell, message: cell.Message(), number: p.forgotten, keyframe: true}
		p.cells[cell] = ch
		p.cellsVersion++
	}
	ch.idleBeacons = 0
	return ch
}

func (p *Publisher) schedule(ch *channel) {
	if !ch.due {
		ch.due = true
		p.due = append(p.due, ch)
	}
}

func (ch *channel) drop(l *Listing) {
	last := ch.members[len(ch.members)-1]
	ch.members[l.index] = last
	last.index = l.index
	ch.members[len(ch.members)-1] = nil
	ch.members = ch.members[:len(ch.members)-1]
	l.channel = nil
}

// HomeCell returns the cell that an entity is published in.
func HomeCell(e *entity.Entity) Cell {
	if e.Everywhere {
		return Everywhere
	}
	return CellAt(e.Motion.Position)
}

// Flush publishes all that changed. A frame is valid until the next flush.
func (p *Publisher) Flush(tick uint64, send func(Cell, *schemas.Frame)) {
	// A keyframe would otherwise hold its memory until a flush needs as many frames again.
	for _, frame := range p.frames[:p.sent] {
		*frame = schemas.Frame{Moved: frame.Moved}
	}
	p.sent = 0
	for _, l := range p.touched {
		p.Pace.Item()
		l.touched = false
		if l.Listed() {
			p.assign(l)
		}
	}
	clear(p.touched)
	p.touched = p.touched[:0]
	due := p.due
	p.due = p.spare[:0]
	p.spare = due
	for _, ch := range due {
		ch.due = false
		p.flushCell(ch, tick, send)
	}
}

func (p *Publisher) assign(l *Listing) {
	if cell := HomeCell(l.entity); l.channel == nil || l.channel.cell != cell {
		if old := l.channel; old != nil {
			old.drop(l)
			old.leaving = append(old.leaving, l.entity.ID)
			p.schedule(old)
		}
		ch := p.channel(cell)
		l.channel = ch
		l.index = len(ch.members)
		l.fresh = true
		ch.members = append(ch.members, l)
	}
	l.channel.touched = append(l.channel.touched, l)
	p.schedule(l.channel)
}

func (p *Publisher) flushCell(ch *channel, tick uint64, send func(Cell, *schemas.Frame)) {
	p.startFrame(ch, tick)
	p.frame.Keyframe = ch.keyframe
	p.frame.Left = ch.left
	p.frame.Departed = ch.departed
	cutIfFull := func() {
		if p.frameSize >= frameBytes {
			p.frame.More = ch.keyframe
			p.sendFrame(ch, send)
			p.startFrame(ch, tick)
		}
	}
	listings := ch.touched
	if ch.keyframe {
		listings = ch.members
	}
	for _, l := range listings {
		p.Pace.Item()
		cutIfFull()
		if ch.keyframe || l.fresh || l.entity.HeaderVersion > l.header {
			p.addWhole(l, tick)
		} else {
			p.addChanges(l, tick)
		}
		// One that stands still with a velocity is repeated, or readers would extrapolate it away.
		if l.velocity != (motion.Vec{}) || l.batched < l.entity.Version {
			p.Touch(l)
		}
	}
	for _, event := range ch.events {
		cutIfFull()
		p.frame.Events = append(p.frame.Events, event)
		p.frameSize += proto.Size(event)
	}
	if p.frameSize > 0 || ch.keyframe || len(p.frame.Left)+len(p.frame.Departed) > 0 {
		p.sendFrame(ch, send)
	}
	clear(ch.touched)
	ch.touched = ch.touched[:0]
	ch.departed = nil
	ch.events = nil
	ch.keyframe = false
	ch.left = ch.leaving
	ch.leaving = nil
	if len(ch.left) > 0 {
		p.schedule(ch)
	}
}

func (p *Publisher) startFrame(ch *channel, tick uint64) {
	if p.sent == len(p.frames) {
		p.frames = append(p.frames, &schemas.Frame{Moved: &schemas.Motions{}})
	}
	p.frame = p.frames[p.sent]
	m := p.frame.Moved
	m.Ids = m.Ids[:0]
	m.Vectors = m.Vectors[:0]
	m.Poses = m.Poses[:0]
	*p.frame = schemas.Frame{Area: p.area, Epoch: p.epoch, Tick: tick, Cell: ch.message, Moved: m}
	p.frameSize = 0
}

func (p *Publisher) sendFrame(ch *channel, send func(Cell, *schemas.Frame)) {
	ch.number++
	p.frame.Number = ch.number
	p.sent++
	send(ch.cell, p.frame)
}

func (p *Publisher) addWhole(l *Listing, tick uint64) {
	e := l.entity
	l.position = e.Motion.Position
	l.velocity = e.Motion.Velocity
	l.pose = e.Motion.Pose()
	l.immediate = e.Version
	l.batched = e.Version
	l.header = e.Version
	l.batchedAtTick = tick
	l.fresh = false
	state := stateOf(e, l.pose)
	p.frame.Entered = append(p.frame.Entered, state)
	p.frameSize += proto.Size(state)
}

func stateOf(e *entity.Entity, pose uint64) *schemas.EntityState {
	state := &schemas.EntityState{
		Id: e.ID, Generation: e.Generation, Type: e.Type, Owner: e.Owner, Player: e.Player != nil,
		Pose: pose, Audience: e.Audience,
	}
	if !e.Placeless {
		state.Position = geo.Vector(e.Motion.Position)
		state.Velocity = geo.Vector(e.Motion.Velocity)
	}
	state.Traits, state.Records = e.FieldsSince(0, nil)
	return state
}

func (p *Publisher) addChanges(l *Listing, tick uint64) {
	e := l.entity
	at, velocity, pose := e.Motion.Position, e.Motion.Velocity, e.Motion.Pose()
	if at != l.position || velocity != l.velocity || pose != l.pose || velocity != (motion.Vec{}) {
		l.position = at
		l.velocity = velocity
		l.pose = pose
		m := p.frame.Moved
		m.Ids = append(m.Ids, e.ID)
		m.Poses = append(m.Poses, pose)
		m.Vectors = append(m.Vectors, at.X, at.Y, at.Z, velocity.X, velocity.Y, velocity.Z)
		p.frameSize += motionBytes
	}
	if l.batched == e.Version {
		return
	}
	change := &schemas.EntityChange{Id: e.ID}
	change.Traits, change.Records = e.FieldsSince(l.immediate, func(f *entity.Field) bool { return !f.Batched })
	l.immediate = e.Version
	if tick >= l.batchedAtTick+p.batchTicks {
		traits, records := e.FieldsSince(l.batched, func(f *entity.Field) bool { return f.Batched })
		change.Traits = append(change.Traits, traits...)
		change.Records = append(change.Records, records...)
		l.batched = e.Version
		l.batchedAtTick = tick
	}
	if len(change.Traits)+len(change.Records) > 0 {
		p.frame.Changed = append(p.frame.Changed, change)
		p.frameSize += proto.Size(change)
	}
}

// Beacon forgets the cells that have long been empty, and returns LatestNumbers.
func (p *Publisher) Beacon(tick uint64) *schemas.Beacon {
	const keptBeacons = 10
	for cell, ch := range p.cells {
		if len(ch.members) > 0 || ch.due {
			continue
		}
		ch.idleBeacons++
		if ch.idleBeacons > keptBeacons {
			p.forgotten = max(p.forgotten, ch.number)
			delete(p.cells, cell)
			p.cellsVersion++
		}
	}
	return p.LatestNumbers(tick)
}

// LatestNumbers lists each cell's latest frame number.
func (p *Publisher) LatestNumbers(tick uint64) *schemas.Beacon {
	beacon := &schemas.Beacon{Area: p.area, Epoch: p.epoch, Tick: tick}
	for _, cell := range slices.SortedFunc(maps.Keys(p.cells), Cell.Compare) {
		if ch := p.cells[cell]; ch.number > 0 {
			beacon.Cells = append(beacon.Cells, ch.message)
			beacon.Numbers = append(beacon.Numbers, ch.number)
		}
	}
	return beacon
}
