package area

import (
	"cmp"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/pkg/motion"
)

// actors runs the residents that have something to do on a tick: they think, walk, fly, fall or are
// triggers. The rest cost nothing.
type actors struct {
	area *Area
	// list is sorted by id.
	list []*resident
	// joining are added at the next tick, so that the list holds still while it is walked.
	joining []*resident
	// putOff holds those whose thinking the scripts' budget has put off.
	putOff holder.Line
}

func (r *resident) acts() bool {
	k := r.Kind
	return !r.Gone && !r.Hidden() &&
		(k.Tick != nil || k.Think != nil || k.Hit != nil || k.TriggerSize != (motion.Vec{}) || r.Route != nil || r.coasting())
}

// coasting is true of an entity other than a player that still has a velocity or is falling.
func (r *resident) coasting() bool {
	return r.Player == nil && r.Mount == nil && (r.Motion.Velocity != motion.Vec{} || r.Motion.Stance&motion.Airborne != 0)
}

func (as *actors) enlist(r *resident) {
	if !r.acting && r.acts() {
		r.acting = true
		as.joining = append(as.joining, r)
	}
}

// admitJoining merges the newcomers in by id, from the back, looking at few of the others.
func (as *actors) admitJoining() {
	slices.SortFunc(as.joining, func(x, y *resident) int { return cmp.Compare(x.ID, y.ID) })
	end := len(as.list)
	as.list = append(as.list, as.joining...)
	for before, r := range slices.Backward(as.joining) {
		at, _ := indexByID(as.list[:end], r.ID)
		copy(as.list[at+before+1:], as.list[at:end])
		as.list[at+before] = r
		end = at
	}
	as.joining = nil
}

func (as *actors) run() {
	if len(as.joining) > 0 {
		as.admitJoining()
	}
	as.area.searches.serveLine()
	as.thinkPutOff()
	as.list = slices.DeleteFunc(as.list, func(r *resident) bool {
		as.area.Pace.Item()
		if !r.Frozen && !r.Gone {
			as.act(r)
		}
		r.acting = r.acts()
		return !r.acting
	})
}

func (as *actors) act(r *resident) {
	a := as.area
	k := r.Kind
	heldUp := a.solids.holdsUp(r)
	if k.Think != nil && a.settings.AI && !heldUp && a.clock.Tick >= r.thinkAt && as.planThink(r) {
		as.think(r)
	}
	if k.Tick != nil && !r.Gone {
		_ = a.core.Hooks.Run(&r.Resident, "tick", "", k.Tick)
	}
	switch {
	case r.Gone:
		return
	case heldUp || r.Player != nil || r.Mount != nil || a.mounts.isDriven(r):
	case k.Hit != nil:
		as.fly(r)
	case r.Route != nil && a.settings.AI:
		as.walk(r)
	case r.coasting():
		as.step(r, motion.Input{Yaw: r.Motion.Yaw, Pitch: r.Motion.Pitch})
	}
	if a.sendTick && k.TriggerSize != (motion.Vec{}) && !r.Gone && a.settings.Physics {
		as.checkTrigger(r)
	}
}

// think runs the think hook, or puts it off. One that is still waiting is not owed a second time.
func (as *actors) think(r *resident) {
	core := as.area.core
	if core.Budget.PutsOff(&r.Resident) {
		as.putOff.Join(&r.Resident)
		return
	}
	as.area.searches.think(r)
}

func (as *actors) thinkPutOff() {
	a := as.area
	a.core.Budget.BeginPart()
	as.putOff.Serve(&a.core.Budget, func(r *holder.Resident) {
		// The rules may have changed since.
		if r.Kind.Think != nil && a.settings.AI {
			a.searches.think(residentOf(r))
		}
	})
}

// planThink sets an entity's next tick to think on, and reports whether this is one too.
func (as *actors) planThink(r *resident) bool {
	a := as.area
	period := a.clock.Ticks(r.Kind.ThinkSeconds)
	phase := (a.clock.Tick + r.Seed) % period
	r.thinkAt = a.clock.Tick + period - phase
	return phase == 0
}

// checkTrigger runs on ticks that publish the feed, since ghosts are known no better than that.
func (as *actors) checkTrigger(r *resident) {
	a := as.area
	const mostInside = 1024
	zone := motion.Standing(r.Motion.Position, r.Kind.TriggerSize)
	if r.Kind.TriggerOf != nil {
		zone = motion.Standing(r.Motion.Position, r.Kind.TriggerOf(r.Entity))
	}
	var inside []uint64
	a.space.grid.Visit(zone.Grow(a.space.widest), func(b *body) {
		if b.Kind.Size != (motion.Vec{}) && b.ID != r.ID && b.shapeAt(b.Motion.Position).Overlaps(zone) && a.space.seen(b) {
			inside = append(inside, b.ID)
		}
	})
	// After a migration or a failover, ghosts take a moment to show up.
	if a.clock.Tick-r.AddedAt < a.clock.Ticks(placeholderSeconds) {
		for _, id := range r.Inside {
			if a.space.find(id) == nil && !a.core.Exits.WasRemoved(id) {
				inside = append(inside, id)
			}
		}
	}
	slices.Sort(inside)
	before, inside := r.Inside, inside[:min(len(inside), mostInside)]
	if slices.Equal(before, inside) {
		return
	}
	r.Inside = inside
	a.core.Journal.MarkUnsaved(&r.Resident, entity.ChangedVolatile)
	for _, id := range before {
		if _, stayed := slices.BinarySearch(inside, id); !stayed && r.Kind.Exit != nil && !r.Gone {
			_ = a.core.Hooks.Run(&r.Resident, "exit", "", func(t *entity.Turn) error { return r.Kind.Exit(t, id) })
		}
	}
	for _, id := range inside {
		_, was := slices.BinarySearch(before, id)
		if other := a.space.find(id); !was && other != nil && r.Kind.Enter != nil && !r.Gone {
			_ = a.core.Hooks.Run(&r.Resident, "enter", "", func(t *entity.Turn) error { return r.Kind.Enter(t, other.Entity) })
		}
	}
}
