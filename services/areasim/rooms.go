package areasim

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

// journeyTimeout is how long a dead scene-room can hold a player's journey up.
const journeyTimeout = 3 * time.Second

// tendRoom carries out what an area asks of rooms, and clears it away once it has retired.
func (h *host) tendRoom(a *hosted, effects *area.Effects) {
	// Before the answers, so that scene-room knows of a seat by the time it hears that it was taken.
	if effects.RoomChanged {
		bus.Publish(h.Bus, h.Subjects.Event("room"), a.Room())
	}
	for _, call := range effects.Journeys {
		h.background(a, func(ctx context.Context) {
			err := h.askForJourney(ctx, a, call)
			h.resume(a, func() { a.Step(area.JourneyDone(call, err)) })
		})
	}
	if !effects.Retired {
		return
	}
	h.rememberRetired(a)
	// The host's lists are being walked just now.
	h.Go(func(ctx context.Context) {
		h.post(func() { h.stop(a) })
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		err := catalog.MarkRetired(ctx, h.Store.Areas, a.room, a.id, false)
		if err == nil {
			err = catalog.Collect(ctx, h.Store, &pb.Holder{Area: a.id, Room: a.room})
		}
		if err != nil {
			h.Log.Debug("a retired area is left for others to clear away", "area", a.id, "error", err)
		}
	})
}

// heir returns an area that stays, for what a retiring one must hand on, or nil.
func (h *host) heir() *pb.Holder {
	room := h.atlas.Get(h.world.Start)
	for _, candidate := range geo.NearestAreas(room, motion.Vec{}) {
		if candidate.Host != "" {
			return &pb.Holder{Area: candidate.Id, Room: room.Room}
		}
	}
	return nil
}

// askForJourney begins the trace of a player's way into or out of a room.
func (h *host) askForJourney(ctx context.Context, a *hosted, call *pb.JourneyCall) error {
	name := "enter room"
	if call.Journey.GetEnter() == nil {
		name = "leave room"
	}
	ctx, span := h.Telemetry.Trace(ctx, name)
	if span.IsRecording() {
		span.SetAttributes(append(a.attributes(), attribute.String("areamesh.player", call.Player))...)
	}
	err := bus.Call(ctx, h.Bus, h.Subjects.Journey(), journeyTimeout, call, nil)
	tracing.End(span, err)
	return err
}
