package areasim

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/area"
	"github.com/areamesh/areamesh/internal/bus"
	"github.com/areamesh/areamesh/internal/geo"
	"github.com/areamesh/areamesh/internal/pb"
	"github.com/areamesh/areamesh/internal/registry"
	"github.com/areamesh/areamesh/pkg/motion"
)

// journeyTimeout is how long a dead scene-room can hold a player's journey up.
const journeyTimeout = 3 * time.Second

// tendRoom carries out what an area asks of rooms, and clears it away once it has retired.
func (h *host) tendRoom(a *hosted, effects *area.Effects) {
	// Before the answers, so that scene-room knows of a seat by the time it hears that it was taken.
	if effects.RoomChanged {
		bus.Publish(h.Conn, h.Subjects.Event("room"), a.Room())
	}
	for _, call := range effects.Journeys {
		h.background(a, func(ctx context.Context) {
			err := h.askForJourney(ctx, a, call)
			h.resume(a, func() { a.JourneyDone(call, err) })
		})
	}
	if !effects.Retired {
		return
	}
	// The host's lists are being walked just now.
	h.Go(func(ctx context.Context) {
		h.post(func() { h.stop(a) })
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		err := registry.MarkRetired(ctx, h.Store.Areas, a.room, a.id, false)
		if err == nil {
			err = registry.Collect(ctx, h.Store, &pb.Holder{Area: a.id, Room: a.room})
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

// wake brings a sleeping area to the present tick, and keeps it ticking for up to a second.
func (h *host) wake(a *hosted) {
	if a.asleep && !a.stopped {
		a.Tick(registry.TickAt(a.Map, a.Scene.TickRate, h.Clock.Now()))
		a.asleep, h.awake = false, append(h.awake, a)
	}
}

// wakeAll gives every sleeper one tick, for its beacon and its timers.
func (h *host) wakeAll() {
	for _, a := range h.running {
		h.wake(a)
	}
}

func (h *host) putIdleToSleep() {
	h.awake = h.awake[:0]
	for _, a := range h.running {
		if a.asleep = a.Idle(); !a.asleep {
			h.awake = append(h.awake, a)
		}
	}
}
