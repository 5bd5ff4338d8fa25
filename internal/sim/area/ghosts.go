package area

import (
	"maps"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/prefetch"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/spatial"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// shadeSeconds is how long a departed entity stands in for its ghost, which is a frame away.
const shadeSeconds = 0.5

// neighbourhood is the area's view of other areas' entities.
type neighbourhood struct {
	mirror *feed.Mirror
	ghosts map[uint64]*ghost
	shades []*ghost
	// watched is the cells that the mirror follows, as of watchedFor.
	watched    map[feed.Cell]bool
	watchedFor uint64
	rewatch    bool
}

type ghost struct {
	body
	// copy is nil in a shade, which is what a departed resident leaves behind.
	copy *feed.Copy
	// area and until are a shade's destination and last tick.
	area  string
	until uint64
}

func (g *ghost) owner() string {
	if g.copy != nil {
		return g.copy.Area
	}
	return g.area
}

func (a *Area) elapsed() time.Duration {
	rate := uint64(a.Scene.TickRate)
	return time.Duration(a.tick/rate)*time.Second + time.Duration(a.tick%rate)*time.Second/time.Duration(rate)
}

// receiveFrame takes a frame of a watched cell.
func (a *Area) receiveFrame(frame *schemas.Frame) {
	if frame.Area != a.ID {
		a.mirror.Apply(frame, a.elapsed())
	}
}

// receiveBeacon takes a beacon of the room.
func (a *Area) receiveBeacon(beacon *schemas.Beacon) {
	if beacon.Area != a.ID {
		a.mirror.Beacon(beacon, a.elapsed())
	}
}

// watchNeighbours follows the cells of other areas that are within ghost range of a cell that
// has a resident, so that an empty border costs nothing.
func (a *Area) watchNeighbours() {
	if version := a.feed.CellsVersion(); version != a.watchedFor || a.rewatch {
		a.watchedFor = version
		a.rewatch = false
		wanted := a.wantedCells()
		for _, cell := range slices.SortedFunc(maps.Keys(a.watched), feed.Cell.Compare) {
			if !wanted[cell] {
				a.mirror.Unwatch(cell)
				a.effects.Unwatch = append(a.effects.Unwatch, cell)
			}
		}
		for _, cell := range slices.SortedFunc(maps.Keys(wanted), feed.Cell.Compare) {
			if !a.watched[cell] {
				a.mirror.Watch(cell)
				a.effects.Watch = append(a.effects.Watch, cell)
			}
		}
		a.watched = wanted
	}
	a.mirror.Expire(a.elapsed())
	if request := a.mirror.Request(); request != nil {
		a.effects.Keyframes = append(a.effects.Keyframes, request)
	}
	for len(a.shades) > 0 && a.shades[0].until < a.tick {
		a.removeGhost(a.shades[0])
		a.shades = a.shades[1:]
	}
}

func (a *Area) wantedCells() map[feed.Cell]bool {
	wanted := map[feed.Cell]bool{}
	reach := a.Scene.GhostRange
	for _, other := range a.Map.Areas {
		if other.Id == a.ID || other.State == pb.MapArea_RETIRED {
			continue
		}
		wanted[feed.Everywhere] = true
		theirs, near := geo.Box(other.Box).Grow(Margin), a.box.Grow(Margin+reach)
		if reach == 0 || !theirs.Overlaps(near) {
			continue
		}
		strip := feed.Span{Low: feed.CellAt(near.Clamp(theirs.Min)), High: feed.CellAt(near.Clamp(theirs.Max))}
		for own := range a.feed.Cells {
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

func (a *Area) addGhost(g *ghost) {
	if old := a.ghosts[g.ID]; old != nil {
		a.removeGhost(old)
		if old.copy == nil {
			g.trail = old.trail
		}
	}
	g.ghost = true
	a.ghosts[g.ID] = g
	a.index(&g.body)
}

func (a *Area) removeGhost(g *ghost) {
	if a.ghosts[g.ID] == g {
		delete(a.ghosts, g.ID)
		a.unindex(&g.body)
		if g.copy != nil {
			g.copy.Attachment = nil
		}
	}
}

// leaveShade keeps a departed resident in sight, unless its new owner has been heard already.
func (a *Area) leaveShade(r *resident, destination string) {
	if g := a.ghosts[r.ID]; r.Hidden() || a.Scene.GhostRange == 0 && !r.Everywhere {
		return
	} else if g != nil && g.Generation > r.Generation {
		g.inherit(r.trail)
		return
	}
	shade := &ghost{body: body{Entity: r.Entity, kind: r.kind}, area: destination, until: a.tick + a.ticks(shadeSeconds)}
	a.addGhost(shade)
	shade.trail = r.trail
	a.shades = append(a.shades, shade)
}

type ghostObserver struct{ *Area }

func (o ghostObserver) Entered(c *feed.Copy) { o.Moved(c) }

func (o ghostObserver) Moved(c *feed.Copy) {
	g, _ := c.Attachment.(*ghost)
	if g == nil {
		g = o.ghosts[c.ID]
		if g != nil && g.Generation >= c.Generation && g.copy == nil || o.wasRemoved[c.ID] {
			return
		}
		g = &ghost{body: body{Entity: &c.Entity, kind: o.Rules.TypeOf(&c.Entity)}, copy: c}
		o.addGhost(g)
		c.Attachment = g
	}
	if !g.Placeless {
		o.grid.Place(&g.spot, c.Motion.Position)
		o.leaveFootprint(&g.body, c.Tick)
	}
}

// Warm implements feed.Warmer.
func (ghostObserver) Warm(c *feed.Copy, level int) {
	if g, _ := c.Attachment.(*ghost); level == 0 {
		prefetch.Value(g)
	} else if g != nil {
		prefetch.Slice(g.trail, 1)
	}
}

func (o ghostObserver) Left(c *feed.Copy) {
	if g := o.ghosts[c.ID]; g != nil && g.copy == c {
		o.removeGhost(g)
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
