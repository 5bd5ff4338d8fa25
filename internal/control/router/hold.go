package router

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

// holdPatience is how long a request waits for a hold to end. It is less than any caller's timeout. It is also over
// half of migration.MaxHold, so that one hold cannot refuse a durable message twice, which might make it give up.
const holdPatience = 1250 * time.Millisecond

// hold delays new migrations while a backup takes its cut.
type hold struct {
	clock node.Clock
	// end is the uptime from which migrations may start again, and changed is raised when it is set.
	end     atomic.Int64
	changed task.Signal
}

// followHolds subscribes in no group: every router must hear of a hold.
func (s *Service) followHolds() error {
	_, err := s.node.Bus.Subscribe(s.node.Subjects.Hold(), "", func(m bus.Message) {
		var lease durationpb.Duration
		if proto.Unmarshal(m.Data, &lease) == nil {
			s.hold.set(lease.AsDuration())
		}
	})
	return err
}

// set holds migrations for a lease of at most migration.MaxHold from now. With 0 it lets them go.
func (h *hold) set(lease time.Duration) {
	h.end.Store(int64(h.clock.Uptime() + min(max(lease, 0), migration.MaxHold)))
	h.changed.Raise()
}

// wait returns once a migration may start, or refuses it as busy, which callers try again.
func (h *hold) wait(ctx context.Context) error {
	giveUp := h.clock.Uptime() + holdPatience
	for {
		end, now := time.Duration(h.end.Load()), h.clock.Uptime()
		if now >= end {
			return nil
		}
		if now >= giveUp || ctx.Err() != nil {
			return refusal.New(refusal.Busy, "migrations are held for a backup")
		}
		waiting, cancel := task.WithTimeout(ctx, min(end, giveUp)-now)
		_ = h.changed.Until(waiting, func() bool { return time.Duration(h.end.Load()) != end })
		cancel()
	}
}
