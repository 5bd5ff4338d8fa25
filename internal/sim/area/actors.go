package area

import (
	"cmp"
	"math"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// cast lists the residents that have something to do on a tick. The rest cost nothing.
type cast struct {
	actors []*resident
	// newActors join at the next tick, so that the list holds still while it is walked.
	newActors []*resident
	alarms    alarms
}

// leg is the start of a route, kept beside its walker: following the route's pointers on every
// tick costs three cache misses.
type leg struct {
	of    *pb.Route
	to    motion.Vec
	speed float64
}

func (r *resident) acts() bool {
	k := r.kind
	return !r.gone && !r.Hidden() &&
		(k.Tick != nil || k.Think != nil || k.Hit != nil || k.TriggerSize != (motion.Vec{}) || r.Route != nil || r.coasting())
}

// coasting is true of an entity other than a player that still has a velocity or is falling.
func (r *resident) coasting() bool {
	return r.Player == nil && r.Mount == nil && (r.Motion.Velocity != motion.Vec{} || r.Motion.Stance&motion.Airborne != 0)
}

func (a *Area) enlist(r *resident) {
	if !r.acting && r.acts() {
		r.acting = true
		a.newActors = append(a.newActors, r)
	}
}

// admitActors merges the newcomers in by id, from the back, looking at few of the others.
func (a *Area) admitActors() {
	slices.SortFunc(a.newActors, func(x, y *resident) int { return cmp.Compare(x.ID, y.ID) })
	end := len(a.actors)
	a.actors = append(a.actors, a.newActors...)
	for before, r := range slices.Backward(a.newActors) {
		at, _ := indexByID(a.actors[:end], r.ID)
		copy(a.actors[at+before+1:], a.actors[at:end])
		a.actors[at+before] = r
		end = at
	}
	a.newActors = nil
}

func (a *Area) runActors() {
	if len(a.newActors) > 0 {
		a.admitActors()
	}
	a.actors = slices.DeleteFunc(a.actors, func(r *resident) bool {
		if !r.frozen && !r.gone {
			a.act(r)
		}
		r.acting = r.acts()
		return !r.acting
	})
}

func (a *Area) act(r *resident) {
	k := r.kind
	if k.Think != nil && a.settings.AI && a.tick >= r.thinkAt && a.planThink(r) {
		_ = a.runHook(r, "think", "", k.Think)
	}
	if k.Tick != nil && !r.gone {
		_ = a.runHook(r, "tick", "", k.Tick)
	}
	switch {
	case r.gone:
		return
	case r.Player != nil || r.Mount != nil || a.isDriven(r):
	case k.Hit != nil:
		a.fly(r)
	case r.Route != nil && a.settings.AI:
		a.walk(r)
	case r.coasting():
		a.step(r, motion.Input{Yaw: r.Motion.Yaw, Pitch: r.Motion.Pitch})
	}
	if a.sendTick && k.TriggerSize != (motion.Vec{}) && !r.gone && a.settings.Physics {
		a.checkTrigger(r)
	}
}

// planThink sets an entity's next tick to think on, and reports whether this is one too.
func (a *Area) planThink(r *resident) bool {
	period := a.ticks(r.kind.ThinkSeconds)
	phase := (a.tick + r.Seed) % period
	r.thinkAt = a.tick + period - phase
	return phase == 0
}

func (a *Area) move(r *resident, next *motion.State) {
	if *next != r.Motion {
		r.Motion = *next
		a.changed(r, entity.ChangedMotion)
	}
}

// step applies an input by the type's own step, which is game code and may fail.
func (a *Area) step(r *resident, in motion.Input) {
	if r.kind.Step == nil {
		next := motion.Step(r.Motion, in, a.Scene.TickRate, a.geometry())
		a.move(r, &next)
		return
	}
	a.Watch.begin(a.ID, r, "step", "")
	next, err := r.kind.TryStep(&r.Motion, &in, a.Scene.TickRate, a.geometry())
	a.Watch.end()
	if err != nil {
		a.fail(r.ID, r.Type, "step", err)
		return
	}
	a.move(r, &next)
}

func (a *Area) walk(r *resident) {
	route := r.Route
	if r.leg.of != route && len(route.Waypoints) > 0 {
		r.leg = leg{of: route, to: geo.Vec(route.Waypoints[0]), speed: route.Speed}
	}
	if r.leg.of == route {
		next, arrived := motion.Walk(r.Motion, r.leg.to, r.leg.speed, a.Scene.TickRate, a.geometry())
		stuck := next.Position == r.Motion.Position
		a.move(r, &next)
		if !arrived && !stuck {
			return
		}
	}
	a.noteUnsaved(r, entity.ChangedVolatile)
	if len(route.Waypoints) > 1 {
		r.Route = &pb.Route{Waypoints: route.Waypoints[1:], Speed: route.Speed}
		r.Route.ProtoReflect().SetUnknown(route.ProtoReflect().GetUnknown())
	} else if r.Route = nil; r.kind.Arrive != nil {
		_ = a.runHook(r, "arrive", "", r.kind.Arrive)
	}
}

// fly sweeps a projectile along its whole step, so that no speed passes through anything.
func (a *Area) fly(r *resident) {
	next, dt := r.Motion, 1/float64(a.Scene.TickRate)
	if next.Velocity == (motion.Vec{}) {
		return
	}
	if a.settings.Physics {
		next.Velocity.Y = math.Max(next.Velocity.Y-float64(r.kind.Gravity*dt), -motion.MaxCoordinate)
	}
	to := next.Position.Add(next.Velocity.Scale(dt))
	hit, stopped := a.raycast(next.Position, to, 0, func(e *entity.Entity) bool { return e.ID == r.ID || e.ID == r.Origin })
	if limit := a.box.Grow(Margin); !stopped && !limit.Contains(to) && (r.held != "" || geo.AreaAt(a.Map, to) == nil) {
		hit.Point = limit.Clamp(to)
		stopped = true
	}
	next.Position = hit.Point
	if stopped {
		next.Velocity = motion.Vec{}
	}
	next = next.Snap()
	a.move(r, &next)
	if stopped {
		_ = a.runHook(r, "hit", "", func(t *entity.Turn) error { return r.kind.Hit(t, hit) })
	}
}

// checkTrigger runs on ticks that publish the feed, since ghosts are known no better than that.
func (a *Area) checkTrigger(r *resident) {
	const mostInside = 1024
	zone := motion.Standing(r.Motion.Position, r.kind.TriggerSize)
	if r.kind.TriggerOf != nil {
		zone = motion.Standing(r.Motion.Position, r.kind.TriggerOf(r.Entity))
	}
	var inside []uint64
	a.grid.Visit(zone.Grow(a.widest), func(b *body) {
		if b.kind.Size != (motion.Vec{}) && b.ID != r.ID && b.shapeAt(b.Motion.Position).Overlaps(zone) && a.seen(b) {
			inside = append(inside, b.ID)
		}
	})
	// After a migration or a failover, ghosts take a moment to show up.
	if a.tick-r.addedAt < a.ticks(shadeSeconds) {
		for _, id := range r.Inside {
			if a.find(id) == nil && !a.wasRemoved[id] {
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
	a.noteUnsaved(r, entity.ChangedVolatile)
	for _, id := range before {
		if _, stayed := slices.BinarySearch(inside, id); !stayed && r.kind.Exit != nil && !r.gone {
			_ = a.runHook(r, "exit", "", func(t *entity.Turn) error { return r.kind.Exit(t, id) })
		}
	}
	for _, id := range inside {
		_, was := slices.BinarySearch(before, id)
		if other := a.find(id); !was && other != nil && r.kind.Enter != nil && !r.gone {
			_ = a.runHook(r, "enter", "", func(t *entity.Turn) error { return r.kind.Enter(t, other.Entity) })
		}
	}
}
