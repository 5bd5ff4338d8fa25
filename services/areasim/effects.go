package areasim

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// moveTimeout is how long an entity may run on past the margin while its router says nothing.
const moveTimeout = 2 * time.Second

// drain carries out all that an area asks for.
func (h *host) drain(a *hosted) {
	if a.doubts == 0 {
		for _, update := range a.Ready(area.WantUpdates).Updates {
			update.Updates.ManifestDigest = h.manifestDigest
			h.data.Publish(h.Subjects.Updates(update.Gateway), update.Updates)
		}
	}
	ready := a.Ready(area.WantEntry)
	payload, checkpoint := ready.Entry, ready.Checkpoint
	if payload != nil {
		h.append(a, payload, checkpoint)
	}
	effects := a.Ready(area.WantEffects).Effects
	h.tendRoom(a, &effects)
	for _, answer := range effects.Answers {
		h.spans.answered(answer)
		bus.Publish(h.Bus, answer.ReplyTo, answer.Answer)
	}
	for _, move := range effects.Moves {
		h.move(a, move)
	}
	for _, id := range effects.Overdue {
		h.decide(a, id)
	}
	for _, presence := range effects.Silent {
		bus.Publish(h.Bus, h.Subjects.Leave(), presence)
	}
	h.reachNeighbours(a, &effects)
	if failed := len(effects.Failures) + effects.UnlistedFailures; failed > 0 {
		h.Count("hooks_failed", failed)
	}
	h.hookLog.write(a.id, &effects)
	if a.leaving && !a.Writing() {
		h.finishHandOver(a)
	} else if a.Evacuated() && !a.tidying {
		h.endReshape(a)
	}
}

// resume hands the result of background work to an area that is still running.
func (h *host) resume(a *hosted, f func()) {
	h.post(func() {
		if a.stopped {
			return
		}
		f()
		if !a.stopped {
			h.drain(a)
		}
	})
}

func (h *host) append(a *hosted, payload []byte, checkpoint bool) {
	h.background(a, func(ctx context.Context) {
		err := h.timedAppend(ctx, a, payload, checkpoint)
		h.resume(a, func() {
			if err != nil {
				h.fail(a, err)
				return
			}
			a.Step(area.Appended())
			a.doubts = max(0, a.doubts-1)
			if a.doubts > 0 {
				a.Step(area.Probe())
			}
		})
	})
}

func (h *host) move(a *hosted, move *pb.Migration) {
	if move.Target.Area == "" && move.Target.Vault == "" {
		move.Target = h.heir()
	}
	h.background(a, func(ctx context.Context) {
		err := bus.Call(ctx, h.Bus, h.Subjects.Migrate(), moveTimeout, move, nil)
		h.resume(a, func() { a.Step(area.MoveDone(move, err)) })
	})
}

func (h *host) decide(a *hosted, id string) {
	if a.deciding[id] {
		return
	}
	a.deciding[id] = true
	h.background(a, func(ctx context.Context) {
		m, _, err := migration.Decide(ctx, h.Store.Migrations, id)
		h.resume(a, func() {
			delete(a.deciding, id)
			if err == nil {
				err = a.Step(area.Settle(m))
			}
			if err != nil {
				h.Log.Warn("an overdue migration could not be settled", "area", a.id, "migration", id, "error", err)
			}
		})
	})
}
