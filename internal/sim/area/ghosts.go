package area

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/spatial"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// placeholderSeconds is how long a departed entity stands in for its ghost, which is a frame away.
const placeholderSeconds = 0.5

// ghosts is the area's view of other areas' entities, which it reads from their feeds.
type ghosts struct {
	area   *Area
	mirror *feed.Mirror
	byID   map[uint64]*ghost
	// placeholders lists the ghosts that departed residents have left behind, oldest first.
	placeholders []*ghost
	// watched is the cells that the mirror follows. They are chosen again when the map has changed,
	// or the version of the area's own cells is no longer watchedFor.
	watched    map[feed.Cell]bool
	watchedFor uint64
	mapChanged bool
	// watchedSince holds the tick on which each of those cells was first watched.
	watchedSince map[feed.Cell]uint64
	// asleep is set from the area's falling asleep until its next tick, and slept is the length of all its sleeps.
	asleep bool
	slept  time.Duration
}

type ghost struct {
	body
	// copy is nil in a placeholder, which is what a departed resident leaves behind.
	copy *feed.Copy
	// area and until are a placeholder's destination and last tick.
	area  string
	until uint64
	// footprints is where the trail starts out, next to the rest.
	footprints [spatial.UsualFootprints]spatial.Footprint
}

func (g *ghost) owner() string {
	if g.copy != nil {
		return g.copy.Area
	}
	return g.area
}

func (gs *ghosts) adoptRules() {
	for _, id := range slices.Sorted(maps.Keys(gs.byID)) {
		g := gs.byID[id]
		g.Kind = gs.area.Rules.TypeOf(g.Entity)
		gs.area.solids.follow(id)
		if !gs.wants(g.Entity) {
			gs.remove(g)
		}
	}
	for c := range gs.mirror.All {
		if c.Attachment == nil {
			ghostObserver{gs}.Moved(c)
		}
	}
}

// wants reports whether another area's entity is to have a ghost. A solid has one even in a scene without a ghost range.
func (gs *ghosts) wants(e *entity.Entity) bool {
	return gs.area.Scene.GhostRange > 0 || e.Everywhere || gs.area.Rules.TypeOf(e).Solid
}

// now is the mirror's clock. It stands still while the area sleeps, so that no neighbour seems to have been silent.
func (gs *ghosts) now() time.Duration { return gs.area.clock.Elapsed() - gs.slept }

// settled reports that the ghosts need no tick until a frame, a beacon or a map changes that.
func (gs *ghosts) settled() bool {
	return !gs.mustChooseCells() && len(gs.placeholders) == 0 && gs.mirror.Settled()
}

// sleep drops the entities that the whole room sees, lest every change of one wake all the room's areas.
func (gs *ghosts) sleep() {
	gs.asleep = true
	gs.mirror.Unwatch(feed.Everywhere)
	// The solids among them are back before the next tick, so nothing is to fall.
	gs.area.solids.changes = nil
}

// resumeEverywhere undoes what sleep did to the mirror.
func (gs *ghosts) resumeEverywhere() {
	if gs.asleep && gs.watched[feed.Everywhere] {
		gs.mirror.Expect(feed.Everywhere)
	}
}

// noteTick is told the time since the tick before.
func (gs *ghosts) noteTick(gap time.Duration) {
	if gs.asleep {
		gs.resumeEverywhere()
		gs.asleep = false
		gs.slept += gap
	}
}

// followMap notes whether a new map or scene gives the area other cells to watch.
func (gs *ghosts) followMap() {
	gs.mapChanged = !maps.Equal(gs.wantedCells(), gs.watched)
}

func (gs *ghosts) mustChooseCells() bool {
	return gs.mapChanged || gs.watchedFor != gs.area.publisher.feed.CellsVersion()
}

// receiveFrame takes a frame of a watched cell.
func (gs *ghosts) receiveFrame(frame *schemas.Frame) {
	a := gs.area
	if frame.Area != a.ID {
		gs.resumeEverywhere()
		gs.mirror.Apply(frame, gs.now())
	}
}

// receiveBeacon takes a beacon of the room.
func (gs *ghosts) receiveBeacon(beacon *schemas.Beacon) {
	a := gs.area
	if beacon.Area != a.ID {
		gs.mirror.Beacon(beacon, gs.now())
	}
}

// watchNeighbours follows the cells of other areas that are within ghost range of a cell that
// has a resident, so that an empty border costs nothing.
func (gs *ghosts) watchNeighbours() {
	a := gs.area
	if gs.mustChooseCells() {
		gs.watchedFor = a.publisher.feed.CellsVersion()
		gs.mapChanged = false
		wanted := gs.wantedCells()
		for _, cell := range slices.SortedFunc(maps.Keys(gs.watched), feed.Cell.Compare) {
			if !wanted[cell] {
				gs.mirror.Unwatch(cell)
				delete(gs.watchedSince, cell)
				a.effects.Unwatch = append(a.effects.Unwatch, cell)
			}
		}
		for _, cell := range slices.SortedFunc(maps.Keys(wanted), feed.Cell.Compare) {
			if !gs.watched[cell] {
				gs.watch(cell)
			}
		}
		gs.watched = wanted
	}
	gs.mirror.Expire(gs.now())
	if request := gs.mirror.Request(); request != nil {
		a.effects.Keyframes = append(a.effects.Keyframes, request)
	}
	for len(gs.placeholders) > 0 && gs.placeholders[0].until < a.clock.Tick {
		gs.remove(gs.placeholders[0])
		gs.placeholders = gs.placeholders[1:]
	}
}

func (gs *ghosts) watch(cell feed.Cell) {
	a := gs.area
	if cell == feed.Everywhere {
		// The host has its keyframes. If each area asked for them, each answer would go to all of them.
		gs.mirror.Expect(cell)
	} else {
		gs.mirror.Watch(cell)
	}
	gs.watchedSince[cell] = a.clock.Tick
	a.effects.Watch = append(a.effects.Watch, cell)
}

func (gs *ghosts) wantedCells() map[feed.Cell]bool {
	a := gs.area
	if !a.Index.HasOthers(a.ID) {
		return nil
	}
	wanted := map[feed.Cell]bool{feed.Everywhere: true}
	reach := a.Scene.GhostRange
	boxOf := func(area *pb.MapArea) motion.Box { return geo.Box(area.Box) }
	home := a.box
	if a.solids.reach > 0 {
		// A solid must be seen from wherever it can be met, also while a split has left either of the two in the wrong area.
		reach = max(reach, a.solids.reach+solidLookAhead)
		boxOf = extentOf
		if own := a.Index.ByID(a.ID); own != nil {
			home = extentOf(own)
		}
	}
	if reach == 0 {
		return wanted
	}
	near := home.Grow(Margin + reach)
	for _, other := range a.Index.Near(near.Grow(Margin)) {
		theirs := boxOf(other).Grow(Margin)
		if other.Id == a.ID || other.State == pb.MapArea_RETIRED || !theirs.Overlaps(near) {
			continue
		}
		strip := feed.Span{Low: feed.CellAt(near.Clamp(theirs.Min)), High: feed.CellAt(near.Clamp(theirs.Max))}
		for own := range a.publisher.feed.Cells {
			if own == feed.Everywhere {
				continue
			}
			middle := motion.Vec{X: (float64(own.X) + 0.5) * feed.CellSize, Z: (float64(own.Z) + 0.5) * feed.CellSize}
			for cell := range feed.SpanAround(middle, feed.CellSize/2+reach).Cells {
				if strip.Contains(cell) {
					wanted[cell] = true
				}
			}
		}
	}
	return wanted
}

func (gs *ghosts) add(g *ghost) {
	if old := gs.byID[g.ID]; old != nil {
		gs.remove(old)
		if old.copy == nil {
			g.trail = append(g.trail[:0], old.trail...)
		}
	}
	g.ghost = true
	gs.byID[g.ID] = g
	gs.area.space.index(&g.body)
	gs.area.solids.follow(g.ID)
}

func (gs *ghosts) remove(g *ghost) {
	if gs.byID[g.ID] == g {
		delete(gs.byID, g.ID)
		gs.area.space.unindex(&g.body)
		gs.area.solids.follow(g.ID)
		if g.copy != nil {
			g.copy.Attachment = nil
		}
	}
}

// forgetOlderThan removes the ghost from before a resident came here, which would be seen again now that it has left.
func (gs *ghosts) forgetOlderThan(r *resident) {
	if g := gs.byID[r.ID]; g != nil && g.Generation < r.Generation {
		gs.remove(g)
	}
}

// leavePlaceholder keeps a departed resident in sight, unless its new owner has been heard already.
func (gs *ghosts) leavePlaceholder(r *resident, destination string) {
	a := gs.area
	if r.Hidden() || !gs.wants(r.Entity) {
		return
	}
	if g := gs.byID[r.ID]; g != nil && g.Generation > r.Generation {
		g.inherit(r.body.trail)
		return
	}
	placeholder := &ghost{body: body{Entity: r.Entity, Kind: r.Kind}, area: destination, until: a.clock.Tick + a.clock.Ticks(placeholderSeconds)}
	gs.add(placeholder)
	placeholder.trail = r.body.trail
	gs.placeholders = append(gs.placeholders, placeholder)
}

// ghostObserver turns the mirror's copies into ghosts. It implements feed.Observer.
type ghostObserver struct{ ghosts *ghosts }

func (o ghostObserver) Entered(c *feed.Copy) { o.Moved(c) }

func (o ghostObserver) Moved(c *feed.Copy) {
	a := o.ghosts.area
	g, _ := c.Attachment.(*ghost)
	if g == nil {
		g = o.ghosts.byID[c.ID]
		if g != nil && g.Generation >= c.Generation && g.copy == nil || a.core.Exits.WasRemoved(c.ID) || !o.ghosts.wants(&c.Entity) {
			return
		}
		g = &ghost{body: body{Entity: &c.Entity, Kind: a.Rules.TypeOf(&c.Entity)}, copy: c}
		g.trail = g.footprints[:0]
		o.ghosts.add(g)
		c.Attachment = g
	}
	if !g.Placeless {
		a.space.grid.Place(&g.spot, c.Motion.Position)
		a.space.leaveFootprint(&g.body, c.Tick)
	}
	if g.Kind.Solid {
		a.solids.follow(g.ID)
	}
}

func (o ghostObserver) Left(c *feed.Copy) {
	if g := o.ghosts.byID[c.ID]; g != nil && g.copy == c {
		o.ghosts.remove(g)
	}
}

func (ghostObserver) Changed(*feed.Copy)                  {}
func (ghostObserver) Event(feed.Cell, *schemas.GameEvent) {}

// inherit puts an earlier owner's footprints before the ghost's own.
func (g *ghost) inherit(earlier spatial.Trail) {
	own := g.trail
	g.trail = slices.Clone(earlier)
	for _, f := range own {
		g.trail.Add(f, 0)
	}
}
