package balancing

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/mapedit"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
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
	for _, step := range balance.Plan(s.config.Policy, s.survey(now), now) {
		if result.Mode == ModeAuto {
			if err := s.carryOut(ctx, step); err != nil {
				s.node.Log.Info("a planned step was not taken", "kind", step.Kind, "area", step.Name, "error", err)
				continue
			}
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

// carryOut only edits the map. Hosts and entities follow it.
func (s *Service) carryOut(ctx context.Context, step *schemas.BalanceEvent) (err error) {
	var revision uint64
	now := s.node.Clock.Now()
	switch step.Kind {
	case balance.KindSplit:
		revision, err = s.split(ctx, step)
	case balance.KindMerge:
		revision, err = mapedit.Try(ctx, s.node.Store.Areas, step.Room, func(m *pb.RoomMap) error { return balance.Merge(m, step.Other, now) })
	default:
		revision, err = mapedit.Try(ctx, s.node.Store.Areas, step.Room, func(m *pb.RoomMap) error { return balance.Move(m, step.Area, step.Host, now) })
	}
	step.Applied = err == nil
	if step.Applied {
		_ = s.maps.Reach(ctx, revision)
	}
	return err
}

// split asks an area where its load lies, and cuts it there. It returns the revision of the new map.
func (s *Service) split(ctx context.Context, step *schemas.BalanceEvent) (uint64, error) {
	area := geo.AreaByID(s.maps.Get(step.Room), step.Area)
	if err := balance.Settled(area); err != nil {
		return 0, err
	}
	load := s.loadOf(area)
	// The cut shares out whichever is nearer its limit: the players, or the time that ticks take.
	byPlayers := float64(load.GetPlayers()) > load.GetLoad()*float64(area.MaxPlayers)
	call := &pb.HolderCall{Kind: &pb.HolderCall_MedianOfPlayers{MedianOfPlayers: byPlayers}}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.Area(area.Id), 2*time.Second, call, &answer); err != nil {
		return 0, refusal.New(refusal.AreaOffline, "%s does not answer", area.Name)
	} else if err := migration.RefusalIn(&answer); err != nil {
		return 0, err
	}
	cut, fits := balance.CutAt(geo.Box(area.Box), geo.Vec(answer.Median), s.config.Policy.MinSize)
	if !fits {
		return 0, refusal.New(refusal.Invalid, "%s is too small to split into halves of %g m", area.Name, s.config.Policy.MinSize)
	}
	step.Other = s.node.NewID(12)
	return mapedit.Split(ctx, s.node.Store, &pb.Holder{Area: area.Id, Room: step.Room}, step.Other, step.Host, cut, s.node.Clock.Now())
}

// loadOf returns what an area's host last reported of it, or nil.
func (s *Service) loadOf(area *pb.MapArea) *pb.AreaLoad { return s.loads.Of(area) }
