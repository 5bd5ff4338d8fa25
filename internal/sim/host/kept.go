package host

import (
	"context"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// stowIfDue hands a kept room that has stood empty over to no host.
func (h *Host) stowIfDue(a *hostedArea) {
	if a.stage != stageRunning || !a.WantsStowing() {
		return
	}
	// Handing it over changes the host's lists, which the caller may be walking.
	h.loop.Post(func() {
		if a.stage == stageRunning && !a.isBehind() && a.WantsStowing() {
			a.stowing = true
			h.handOver(a, h.ID)
		}
	})
}

// lastEdit returns the change of the map that ends a hand-over. If something has reached a kept room
// while it wrote its last entry, the room is not stowed, but starts again on this host.
func (h *Host) lastEdit(a *hostedArea) func(context.Context) error {
	if !a.stowing || !a.CanBeStowed() {
		return func(ctx context.Context) error { return h.editor.HandOver(ctx, a.holder(), a.epoch, a.nextHost) }
	}
	a.searchEntry.NoteStowed()
	entities := a.ResidentIDs()
	return func(ctx context.Context) error { return h.editor.Stow(ctx, a.holder(), a.epoch, entities) }
}

// askForRoom asks scene-room for a room that a hook is opening.
func (h *Host) askForRoom(a *hostedArea, call *pb.OpenCall) {
	h.background(a, func(ctx context.Context) {
		answer := &pb.OpenCall{Parcel: call.Parcel, Opened: &pb.Holder{}}
		err := bus.Call(ctx, h.Bus, h.Subjects.OpenRoom(), journeyTimeout, call, answer.Opened)
		h.resume(a, func() { a.step(area.RoomOpened(answer, err)) })
	})
}
