package host

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

const (
	// moveTimeout is how long an entity may run on past the margin while its router says nothing.
	moveTimeout = 2 * time.Second
	// checkTimeout is how long a claim waits for one answer of a neighbour.
	checkTimeout = time.Second
)

func (h *Host) flushAll() {
	for _, a := range h.awake {
		h.flush(a)
	}
}

// carryOut does all that an area asks for. It is the part of the area's backlog that flush adds.
func (h *Host) carryOut(a *hostedArea) {
	h.noteActivity(a)
	parts := area.All
	if a.inDoubt() {
		parts = area.WantEntry | area.WantEffects
	}
	ready := a.Ready(parts)
	h.publish(a, ready)
	h.appendEntry(a, ready)
	h.traceCommands(a, ready.Traced)
	h.sendAnswers(a, &ready.Effects)
	h.reachNeighbours(a, &ready.Effects)
	h.askServices(a, &ready.Effects)
	h.useShelf(a, ready.Shelf)
	h.runGameJobs(a, &ready.Effects)
	h.publishItems(a, ready.Items)
	h.countEffects(&ready.Effects)
	h.reportHooks(a, &ready.Effects)
	if ready.Retired {
		h.clearAway(a)
	}
	// A job that has yet to run may be the one that asks for the last entry.
	if a.stage == stageLeaving && !a.Writing() && len(a.backlog.jobs) == 0 {
		h.finishHandOver(a)
	} else if a.Evacuated() && !a.endingReshape {
		h.endReshape(a)
	}
	h.stowIfDue(a)
}

func (h *Host) publishFeed(a *hostedArea) { h.publish(a, a.Ready(area.WantFeed)) }

// publish sends frames to whoever watches their cells, and updates to the players' gateways.
func (h *Host) publish(a *hostedArea, ready *area.Ready) {
	a.noteOwnCells()
	for _, frame := range ready.Frames {
		// Encoding a full frame takes a millisecond or more.
		h.pace().Hook()
		h.publishToFeed(h.Subjects.Feed(a.room, frame.Cell), frame.Frame)
	}
	if ready.Beacon != nil {
		h.publishBeacon(a, ready.Beacon)
	}
	for _, update := range ready.Updates {
		update.Updates.ManifestDigest = h.build.manifestDigest
		h.publisher.Publish(h.Subjects.Updates(update.Gateway), update.Updates)
	}
	for _, news := range ready.Watched {
		h.pace().Hook()
		h.publisher.Publish(h.Subjects.Watched(news.Gateway), news.News)
	}
}

// publishToFeed sends a frame or a beacon, and adds it to the bytes that the next tick counts.
func (h *Host) publishToFeed(subject string, m proto.Message) {
	h.publisher.Publish(subject, m)
	h.feedBytes += h.publisher.LastSize()
}

func (h *Host) countFeedBytes() {
	if h.feedBytes > 0 {
		h.Count("feed_bytes_published", h.feedBytes)
		h.feedBytes = 0
	}
}

// appendEntry adds an entry to the area's journal, if one is ready.
func (h *Host) appendEntry(a *hostedArea, ready *area.Ready) {
	if ready.Entry == nil {
		return
	}
	entry, checkpoint, stowing := ready.Entry, ready.Checkpoint, a.stowing
	h.background(a, func(ctx context.Context) {
		began := h.Clock.Uptime()
		err := a.writer.Append(ctx, entry, checkpoint)
		h.config.Observer.Appended(h.Clock.Uptime() - began)
		if err == nil && stowing {
			// An erasure passes stowed rooms by, so their journals must hold no past visitor.
			err = a.writer.FinishPurge(ctx)
		}
		h.resume(a, func() {
			if err != nil {
				h.giveUp(a, err)
				return
			}
			a.step(area.Appended())
			a.noteProof()
		})
	})
}

func (h *Host) sendAnswers(a *hostedArea, effects *area.Effects) {
	// This goes first, so that scene-room knows of a seat by the time it hears that it was taken.
	if effects.RoomChanged {
		bus.Publish(h.Bus, h.Subjects.Event("room"), a.Room())
	}
	for _, answer := range effects.Answers {
		h.spans.answered(answer)
		bus.Publish(h.Bus, answer.ReplyTo, answer.Answer)
	}
	for _, outcomes := range effects.Outcomes {
		call := &pb.HolderCall{Kind: &pb.HolderCall_Outcomes{Outcomes: &pb.SavedReplies{Replies: outcomes.Replies}}}
		bus.Publish(h.Bus, h.Subjects.Area(outcomes.Shard), call)
	}
}

// reachNeighbours changes the cells that an area watches, and sends its bulk traffic for other areas.
func (h *Host) reachNeighbours(a *hostedArea, effects *area.Effects) {
	for _, cell := range effects.Unwatch {
		a.unwatch(cell)
	}
	for _, cell := range effects.Watch {
		h.watch(a, cell)
	}
	for _, request := range effects.Keyframes {
		h.requestKeyframes(a.room, request)
	}
	for _, mail := range effects.Mail {
		h.publisher.Publish(h.Subjects.Mail(mail.To), mail.Mail)
	}
	for _, event := range effects.WorldEvents {
		h.publisher.Publish(h.Subjects.WorldEvent(), event)
	}
}

// askServices sends an area's requests. Each outcome comes back to it as an event.
func (h *Host) askServices(a *hostedArea, effects *area.Effects) {
	for _, call := range effects.Journeys {
		h.askForJourney(a, call)
	}
	for _, call := range effects.Openings {
		h.askForRoom(a, call)
	}
	for _, move := range effects.Moves {
		h.askForMove(a, move)
	}
	for _, id := range effects.Overdue {
		h.decideOverdue(a, id)
	}
	for _, check := range effects.Checks {
		h.askNeighbour(a, check)
	}
	if effects.Search != nil {
		h.askForSearch(a, effects.Search)
	}
	if effects.Lookup != nil {
		h.askForLookup(a, effects.Lookup)
	}
	for _, presence := range effects.Silent {
		bus.Publish(h.Bus, h.Subjects.Leave(), presence)
	}
}

func (h *Host) askForMove(a *hostedArea, move *pb.Migration) {
	if move.Target.Area == "" && move.Target.Vault == "" {
		move.Target = h.lastingArea()
	}
	h.background(a, func(ctx context.Context) {
		err := bus.Call(ctx, h.Bus, h.Subjects.Migrate(), moveTimeout, move, nil)
		h.resume(a, func() { a.step(area.MoveDone(move, err)) })
	})
}

// decideOverdue ends a migration whose router has fallen silent.
func (h *Host) decideOverdue(a *hostedArea, id string) {
	if a.deciding[id] {
		return
	}
	a.deciding[id] = true
	h.background(a, func(ctx context.Context) {
		m, _, err := migration.Decide(ctx, h.Store.Migrations, id)
		h.resume(a, func() {
			delete(a.deciding, id)
			h.perform(a, func() {
				if err == nil {
					err = a.Step(area.Settle(m))
				}
				if err != nil {
					h.Log.Warn("an overdue migration could not be settled", "area", a.id, "migration", id, "error", err)
				}
			})
		})
	})
}

// askNeighbour asks another area whether anything overlaps a claim.
func (h *Host) askNeighbour(a *hostedArea, check area.Check) {
	h.background(a, func(ctx context.Context) {
		answer := &pb.HolderAnswer{}
		if bus.Call(ctx, h.Bus, h.Subjects.Area(check.Area), checkTimeout, check.Call, answer) != nil {
			answer = nil
		}
		h.resume(a, func() { a.step(area.Checked(check, answer)) })
	})
}
