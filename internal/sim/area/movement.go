package area

import (
	"math"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/motion"
)

// This file has the ways in which a resident moves: by an input, and as a projectile. Routes are in walking.go.

func (as *actors) move(r *resident, next *motion.State) {
	if *next != r.Motion {
		r.Motion = *next
		as.area.core.Changed(&r.Resident, entity.ChangedMotion)
	}
}

// step applies an input by the type's own step, which is game code and may fail.
func (as *actors) step(r *resident, in motion.Input) {
	a := as.area
	if r.Kind.Step == nil {
		next := motion.Step(r.Motion, in, a.Scene.TickRate, a.geometry())
		as.move(r, &next)
		return
	}
	if a.core.Quarantine.Check(&r.Resident, "step", "") != nil {
		return
	}
	a.Watch.Begin(a.ID, &r.Resident, "step", "")
	next, err := r.Kind.TryStep(&r.Motion, &in, a.Scene.TickRate, a.geometry())
	a.Watch.End()
	if err != nil {
		a.core.Hooks.Fail(r.ID, r.Type, "step", err)
		return
	}
	as.move(r, &next)
}

// fly sweeps a projectile along its whole step, so that no speed passes through anything.
func (as *actors) fly(r *resident) {
	a := as.area
	next, dt := r.Motion, 1/float64(a.Scene.TickRate)
	if next.Velocity == (motion.Vec{}) {
		return
	}
	if a.settings.Physics {
		next.Velocity.Y = math.Max(next.Velocity.Y-float64(r.Kind.Gravity*dt), -motion.MaxCoordinate)
	}
	// Snapping the end afterwards could carry it through a triangle that the ray stopped just short of.
	to := next.Position.Add(next.Velocity.Scale(dt)).Snap()
	hit, stopped := a.space.raycast(next.Position, to, 0, func(e *entity.Entity) bool { return e.ID == r.ID || e.ID == r.Origin })
	if limit := a.box.Grow(Margin); !stopped && !limit.Contains(to) && (r.held != "" || a.Index.At(to) == nil) {
		hit.Point = limit.Clamp(to)
		stopped = true
	}
	next.Position = hit.Point
	if stopped {
		next.Velocity = motion.Vec{}
	}
	next = next.Snap()
	as.move(r, &next)
	if stopped {
		_ = a.core.Hooks.Run(&r.Resident, "hit", "", func(t *entity.Turn) error { return r.Kind.Hit(t, hit) })
	}
}
