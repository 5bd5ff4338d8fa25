package host

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

const (
	// journeyTimeout is how long a dead scene-room can hold a player's journey up.
	journeyTimeout = 3 * time.Second
	// clearingTimeout is how long a host tries to clear a retired area away, before it leaves that to others.
	clearingTimeout = 10 * time.Second
)

// askForJourney asks scene-room to take a player into or out of a room, and begins the trace of that.
func (h *Host) askForJourney(a *hostedArea, call *pb.JourneyCall) {
	name := "enter room"
	if call.Journey.GetEnter() == nil {
		name = "leave room"
	}
	h.background(a, func(ctx context.Context) {
		ctx, span := h.Platform.Trace(ctx, name)
		if span.IsRecording() {
			span.SetAttributes(append(a.attributes(), attribute.String("areamesh.player", call.Player))...)
		}
		err := bus.Call(ctx, h.Bus, h.Subjects.Journey(), journeyTimeout, call, nil)
		tracing.End(span, err)
		h.resume(a, func() { a.step(area.JourneyDone(call, err)) })
	})
}

// lastingArea returns an area that is not going to retire, for what a retiring one must hand on, or nil.
func (h *Host) lastingArea() *pb.Holder {
	room := h.maps.Get(h.build.File.Start)
	for candidate := range geo.NearestAreas(room, motion.Vec{}) {
		if candidate.Host != "" {
			return &pb.Holder{Area: candidate.Id, Room: room.Room}
		}
	}
	return nil
}

// clearAway stops an area that has retired, purges its journal and takes it off the map.
func (h *Host) clearAway(a *hostedArea) {
	// Stopping it changes the host's lists, which the caller may be walking.
	h.loop.Post(func() { h.stop(a) })
	h.Go(func(ctx context.Context) {
		ctx, cancel := task.WithTimeout(ctx, clearingTimeout)
		defer cancel()
		if err := h.editor.Retire(ctx, a.holder()); err != nil {
			h.Log.Debug("a retired area is left for others to clear away", "area", a.id, "error", err)
		}
	})
}

// endReshape tells the map that all of an area's entities are within its new box.
func (h *Host) endReshape(a *hostedArea) {
	a.endingReshape = true
	box := geo.Box(a.Index.ByID(a.id).Box)
	h.background(a, func(ctx context.Context) {
		// If either call fails, the map still has the old box, and the next flush tries again.
		revision, _ := h.editor.EndReshape(ctx, a.holder(), a.epoch, box)
		_ = h.maps.Reach(ctx, revision)
		h.loop.Post(func() {
			h.followNewerMap(a.room)
			a.endingReshape = false
			h.reports.soon = true
		})
	})
}
