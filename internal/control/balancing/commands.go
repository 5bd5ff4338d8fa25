package balancing

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/schemas"
)

const byOperator = "an operator asked"

// commandPlanner turns an operator's command about an area into a step, or refuses it.
type commandPlanner func(*pb.RoomMap, *pb.MapArea, *schemas.AreaCommand) (*schemas.BalanceEvent, error)

// command carries out one step in any mode, and answers when the areas are at rest again.
func (s *Service) command(plan commandPlanner) func(context.Context, *schemas.AreaCommand) (*schemas.BalanceEvent, error) {
	return func(ctx context.Context, command *schemas.AreaCommand) (*schemas.BalanceEvent, error) {
		room, area, err := s.subjectOf(command)
		if err != nil {
			return nil, err
		}
		step, err := plan(room, area, command)
		if err != nil {
			return nil, err
		}
		step.Room = room.Room
		step.Reason = byOperator
		if err := s.carryOut(ctx, step)[0]; err != nil {
			return nil, err
		}
		s.announce(step)
		return step, s.awaitRest(ctx, step)
	}
}

// awaitRest waits until a step's area runs, and its entities are where the new map has them.
func (s *Service) awaitRest(ctx context.Context, step *schemas.BalanceEvent) error {
	atRest := func() bool {
		m := s.maps.Get(step.Room)
		area := geo.AreaByID(m, step.Area)
		other := geo.AreaByID(m, step.Other)
		return area == nil || balance.Settled(area) == nil && s.loadOf(area).GetRunning() && other.GetState() != pb.MapArea_DRAINING
	}
	if s.changed.Until(ctx, atRest) != nil {
		return refusal.New(refusal.Timeout, "the %s has begun, but is not over yet", step.Kind)
	}
	return nil
}

func (s *Service) planSplit(room *pb.RoomMap, area *pb.MapArea, _ *schemas.AreaCommand) (*schemas.BalanceEvent, error) {
	if room.Shards != nil {
		return nil, refusal.New(refusal.Invalid, "a shard cannot be split")
	}
	if scene := s.world().Scenes[room.Scene]; scene == nil || scene.Kind != worldfile.Normal {
		return nil, refusal.New(refusal.Invalid, "%s is a clone, which is always one area", room.Room)
	}
	hosts := catalog.Hosts(s.beats, s.node.Clock.Now())
	if len(hosts) == 0 {
		return nil, refusal.New(refusal.Unavailable, "there is no host for the new half")
	}
	return &schemas.BalanceEvent{Kind: balance.KindSplit, Area: area.Id, Name: area.Name, Host: balance.Weigh(hosts...).Give(0)}, nil
}

func (s *Service) planMerge(room *pb.RoomMap, area *pb.MapArea, _ *schemas.AreaCommand) (*schemas.BalanceEvent, error) {
	stays, goes := balance.Halves(room, area)
	if stays == nil {
		return nil, refusal.New(refusal.Invalid, "%s is not half of a split, or its other half must be merged first", area.Name)
	}
	if players := s.loadOf(stays).GetPlayers() + s.loadOf(goes).GetPlayers(); players > stays.MaxPlayers {
		return nil, refusal.New(refusal.AreaFull, "the halves have %d players, and one area holds %d", players, stays.MaxPlayers)
	}
	if entities, limit := s.loadOf(stays).GetEntities()+s.loadOf(goes).GetEntities(), s.config.Policy.MaxEntities; int(entities) > limit {
		return nil, refusal.New(refusal.AreaFull, "the halves have %d entities, and one area holds %d", entities, limit)
	}
	return &schemas.BalanceEvent{Kind: balance.KindMerge, Area: stays.Id, Name: stays.Name, Other: goes.Id, Host: stays.Host}, nil
}

func (s *Service) planMove(_ *pb.RoomMap, area *pb.MapArea, command *schemas.AreaCommand) (*schemas.BalanceEvent, error) {
	if !slices.ContainsFunc(catalog.Hosts(s.beats, s.node.Clock.Now()), func(h *pb.Heartbeat) bool { return h.Id == command.Host }) {
		return nil, refusal.New(refusal.NotFound, "there is no host %q that takes areas", command.Host)
	}
	return &schemas.BalanceEvent{Kind: balance.KindMove, Area: area.Id, Name: area.Name, Host: command.Host}, nil
}

func (s *Service) drain(ctx context.Context, request *schemas.DrainHost) (*emptypb.Empty, error) {
	if s.beats.Get(request.Host).GetService() != catalog.HostService {
		return nil, refusal.New(refusal.NotFound, "there is no host %q", request.Host)
	}
	return nil, bus.Call(ctx, s.node.Bus, s.node.Subjects.Drain(request.Host), 10*time.Second, nil, nil)
}

// migrate moves any entity to the nearest free point inside an area of its room.
func (s *Service) migrate(ctx context.Context, command *schemas.AreaCommand) (*emptypb.Empty, error) {
	at, err := s.locate(ctx, command.Entity)
	if err != nil {
		return nil, err
	}
	room, area, err := catalog.FindArea(s.maps.Values(), command.Area, at.Room)
	switch {
	case err != nil || area.Id == at.Area:
		return nil, err
	case room.Room != at.Room:
		return nil, refusal.New(refusal.Invalid, "entity %d is in room %s; only a player changes rooms, by a transfer", command.Entity, at.Room)
	}
	// It may be a player, so it needs a player's place.
	source := &pb.Source{Holder: at, Entities: []uint64{command.Entity}}
	presence, err := s.vault().Find(ctx, command.Entity)
	if err != nil {
		return nil, err
	}
	if presence.Character {
		source.Players = 1
	}
	return nil, bus.Call(ctx, s.node.Bus, s.node.Subjects.Migrate(), 3*time.Second, &pb.Migration{
		Cause: migration.CauseTransfer, Target: &pb.Holder{Area: area.Id, Room: room.Room}, Sources: []*pb.Source{source}, Arrival: &pb.Arrival{Inside: true},
	}, nil)
}
