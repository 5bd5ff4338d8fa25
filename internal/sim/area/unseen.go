package area

import (
	"iter"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
)

// An area hears of its neighbours' solids some ticks after it first has a resident near them: after it has started,
// or after an arrival or a teleport. A body that moved meanwhile could pass through a wall, so it waits.

const (
	// solidLookAhead is how far beyond a body's own place its area keeps solids in sight, in metres.
	// A walker needs longer for that than a keyframe takes to come.
	solidLookAhead = 16
	// These bound the wait, in seconds. That for a solid which is known to be there outlasts its area's failover.
	unknownSolidWait = 1
	knownSolidWait   = 5
	// askTicks is how long a request for keyframes takes to reach an area.
	askTicks = 2
)

// newcomer is what a resident needs in order to wait for solids.
type newcomer struct {
	// doubtUntil is the last tick on which it may have to wait, or 0 if it need not.
	doubtUntil uint64
	// teleports is its count of those when it was last looked at.
	teleports uint8
}

// solidsOnArrival says what a new area can make of what an entity's last one knew.
func solidsOnArrival(known pb.Entity_Solids, sameRoom bool, arrival *pb.Arrival) pb.Entity_Solids {
	switch {
	case sameRoom && !arrival.GetInside():
		return known
	case sameRoom || known == pb.Entity_SOLIDS_NEAR:
		// It is put elsewhere, or the solid may be long gone.
		return pb.Entity_SOLIDS_UNKNOWN
	}
	// A player who enters the room has a scene to load first.
	return pb.Entity_SOLIDS_NONE
}

// noteArrival starts the doubt of a resident that has been added.
func (so *solids) noteArrival(r *resident) {
	a := so.area
	r.teleports = r.Motion.Teleports
	switch {
	case so.reach == 0 || r.Solids == pb.Entity_SOLIDS_NONE || !a.Index.HasOthers(a.ID):
		r.Solids = pb.Entity_SOLIDS_UNKNOWN
	case r.Solids == pb.Entity_SOLIDS_NEAR:
		r.doubtUntil = a.clock.Tick + a.clock.Ticks(knownSolidWait)
	default:
		r.doubtUntil = a.clock.Tick + a.clock.Ticks(unknownSolidWait)
	}
}

func (so *solids) noteTeleport(r *resident) {
	r.Solids = pb.Entity_SOLIDS_UNKNOWN
	so.noteArrival(r)
}

// noteForMigration tells an entity's next area whether it need wait.
func (so *solids) noteForMigration(r *resident) {
	switch {
	case so.reach == 0 || r.Placeless || r.Hidden():
	case so.anyNear(r, func(uint64) bool { return true }):
		r.Solids = pb.Entity_SOLIDS_NEAR
	case so.knowsAll(r.around(solidLookAhead)):
		r.Solids = pb.Entity_SOLIDS_NONE
	}
}

// noteForRestart records which of the bodies that are about to be stored have another area's solid near them.
func (so *solids) noteForRestart(residents []*holder.Resident) {
	if so.reach == 0 {
		return
	}
	a := so.area
	isGhost := func(id uint64) bool { return a.core.Find(id) == nil }
	for _, stored := range residents {
		r := residentOf(stored)
		if r.Gone || r.Frozen || r.Player == nil && !r.acting || a.clock.Tick <= r.doubtUntil {
			continue
		}
		a.Pace.Item()
		known := pb.Entity_SOLIDS_UNKNOWN
		if len(so.blocks) > 0 && so.anyNear(r, isGhost) {
			known = pb.Entity_SOLIDS_NEAR
		}
		if known != r.Solids {
			r.Solids = known
			a.core.Journal.MarkUnsaved(stored, entity.ChangedVolatile)
		}
	}
}

func (r *resident) around(distance float64) motion.Box {
	return motion.Box{Min: r.Motion.Position, Max: r.Motion.Position}.Grow(distance)
}

// anyNear reports whether a block that counts is within the look-ahead of a resident.
func (so *solids) anyNear(r *resident, counts func(id uint64) bool) bool {
	for id := range so.set.Under(r.around(solidLookAhead)) {
		if counts(id) {
			return true
		}
	}
	return false
}

// holdsUp reports whether a resident must not move on this tick.
func (so *solids) holdsUp(r *resident) bool { return r.doubtUntil != 0 && so.stillHoldsUp(r) }

func (so *solids) stillHoldsUp(r *resident) bool {
	a := so.area
	if a.clock.Tick > r.doubtUntil || !a.settings.Physics {
		r.doubtUntil = 0
		return false
	}
	answered := r.Solids != pb.Entity_SOLIDS_NEAR || so.hasNewsOfSolidNear(r)
	if answered && so.knowsAll(r.around(solidLookAhead)) {
		r.doubtUntil = 0
		return false
	}
	stride := r.Motion.Velocity.Length() / float64(a.Scene.TickRate)
	for cell := range so.foreignCells(r.around(min(motion.CharacterHeight+stride, solidLookAhead))) {
		if !answered || !a.ghosts.hasHeardOf(cell) {
			return true
		}
	}
	return false
}

// hasNewsOfSolidNear reports whether the solid that a resident expects is known, or a neighbour has answered without it.
// Silence is no answer here: the neighbour may be failing over too.
func (so *solids) hasNewsOfSolidNear(r *resident) bool {
	for cell := range so.foreignCells(r.around(solidLookAhead)) {
		if len(so.area.ghosts.mirror.In(cell)) > 0 {
			return true
		}
	}
	return so.anyNear(r, func(uint64) bool { return true })
}

// knowsAll reports whether the area has heard of every solid that may reach into a box.
func (so *solids) knowsAll(box motion.Box) bool {
	for cell := range so.foreignCells(box) {
		if !so.area.ghosts.hasHeardOf(cell) {
			return false
		}
	}
	return true
}

// foreignCells yields the cells in which another area may have a solid that reaches into a box.
func (so *solids) foreignCells(box motion.Box) iter.Seq[feed.Cell] {
	return func(yield func(feed.Cell) bool) {
		a := so.area
		positions := box.Grow(so.reach)
		for _, other := range a.Index.Near(positions.Grow(Margin)) {
			theirs := extentOf(other).Grow(Margin)
			if other.Id == a.ID || other.State == pb.MapArea_RETIRED || !theirs.Overlaps(positions) {
				continue
			}
			shared := feed.Span{Low: feed.CellAt(positions.Clamp(theirs.Min)), High: feed.CellAt(positions.Clamp(theirs.Max))}
			for cell := range shared.Cells {
				if !yield(cell) {
					return
				}
			}
		}
	}
}

// extentOf returns where an area may have entities. While it shrinks, that includes its old box.
func extentOf(area *pb.MapArea) motion.Box {
	if area.Was == nil {
		return geo.Box(area.Box)
	}
	return geo.Union(geo.Box(area.Box), geo.Box(area.Was))
}

// hasHeardOf reports whether the mirror has all of a cell. An area says nothing of a cell in which it
// has nothing, so each gets two send periods to answer.
func (gs *ghosts) hasHeardOf(cell feed.Cell) bool {
	a := gs.area
	since, watched := gs.watchedSince[cell]
	return watched && a.clock.Tick >= since+2*a.sendPeriod()+askTicks &&
		!gs.mirror.Lagging(func(other feed.Cell) bool { return other == cell })
}
