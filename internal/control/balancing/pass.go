package balancing

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

// passTimeout bounds a pass that no operator waits for.
const passTimeout = 10 * time.Second

func (s *Service) timedPass(ctx context.Context) {
	ctx, cancel := task.WithTimeout(ctx, passTimeout)
	defer cancel()
	_, _ = s.pass(ctx, nil)
}

// pass plans from the latest heartbeats and, in auto mode, carries the plan out.
func (s *Service) pass(ctx context.Context, _ *emptypb.Empty) (*schemas.BalancePass, error) {
	result := &schemas.BalancePass{Mode: s.config.Mode}
	if result.Mode == ModeOff {
		return result, nil
	}
	if err := s.passing.Acquire(ctx); err != nil {
		return nil, err
	}
	defer s.passing.Release()
	now := s.node.Clock.Now()
	steps := balance.Plan(s.config.Policy, s.survey(now), now)
	failures := make([]error, len(steps))
	if result.Mode == ModeAuto {
		failures = s.carryOut(ctx, steps...)
	}
	for i, step := range steps {
		if failures[i] != nil {
			s.node.Log.Info("a planned step was not taken", "kind", step.Kind, "area", step.Name, "error", failures[i])
			continue
		}
		s.announce(step)
		if step.Room != entity.ShardRoom {
			result.Events = append(result.Events, step)
		}
	}
	return result, nil
}

// survey leaves the idle clones out, unless a host could do with one.
func (s *Service) survey(now time.Time) balance.Survey {
	world := balance.Survey{Hosts: catalog.Hosts(s.beats, now), LoadOf: s.loadOf}
	hasNoArea := func(beat *pb.Heartbeat) bool {
		areas, _ := s.placements.Count(beat.Id)
		return areas == 0
	}
	if slices.ContainsFunc(world.Hosts, hasNoArea) {
		world.Rooms = s.maps.Values()
	} else {
		world.Rooms, world.LeftOut = s.placements.notableRooms()
	}
	return world
}

// announce logs, counts and publishes a step, whether it was taken or only planned. The events are for areas alone.
func (s *Service) announce(event *schemas.BalanceEvent) {
	verb := event.Kind
	if !event.Applied {
		verb = "would " + event.Kind
	}
	if event.Room == entity.ShardRoom {
		s.node.Log.Info(verb+" a shard", "shard", event.Name, "host", event.Host, "reason", event.Reason)
		return
	}
	if event.Applied {
		s.node.Count("balance_"+event.Kind, 1)
		s.node.Count("balance_events", 1)
	}
	s.node.Log.Info(verb, "room", event.Room, "area", event.Name, "host", event.Host, "reason", event.Reason)
	bus.Publish(s.node.Bus, s.node.Subjects.Event("balance"), event)
}

// loadOf returns what an area's host last reported of it, or nil.
func (s *Service) loadOf(area *pb.MapArea) *pb.AreaLoad { return s.loads.Of(area) }
