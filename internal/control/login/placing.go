package login

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/regions"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// This file chooses the gateway that already follows the place where a player will stand. Whatever fails here
// costs at most a move later, so nothing is retried, and no error is passed on.

// positionTimeout bounds what a login waits for a host's hint.
const positionTimeout = 250 * time.Millisecond

// heardPlan is the balancer's plan of the gateways' regions, and when it came.
type heardPlan struct {
	plan *pb.GatewayPlan
	at   time.Duration
}

func (s *Service) followPlans() error {
	_, err := s.node.Bus.Subscribe(s.node.Subjects.GatewayPlan(), "", func(m bus.Message) {
		if plan := new(pb.GatewayPlan); proto.Unmarshal(m.Data, plan) == nil && plan.Root != nil {
			s.plan.Store(&heardPlan{plan, s.node.Clock.Uptime()})
		}
	})
	return err
}

// currentPlan returns nil while there is none, as in a world with one gateway.
func (s *Service) currentPlan() *pb.GatewayPlan {
	if heard := s.plan.Load(); heard != nil && s.node.Clock.Uptime()-heard.at <= regions.Life {
		return heard.plan
	}
	return nil
}

// reserveEntity returns the id for a character that the join may have to make, since that id picks its spawn point.
// Without a plan nothing depends on that point, and it returns 0.
func (s *Service) reserveEntity() uint64 {
	if s.currentPlan() == nil {
		return 0
	}
	return s.config.NewEntityID()
}

// inOrderFor returns the live gateways in the order in which to ask them for a session's token.
// Those without room come last, since none would refuse a resume.
func (s *Service) inOrderFor(ctx context.Context, session *pb.Session, gateways []string) []string {
	if i := slices.Index(gateways, s.gatewayFor(ctx, session)); i > 0 {
		gateways = slices.Concat(gateways[i:i+1], gateways[:i], gateways[i+1:])
	}
	if s.config.beats == nil {
		return gateways
	}
	var roomy, full []string
	for _, gateway := range gateways {
		if s.config.beats.Get(gateway).GetHeadroom() > 0 {
			roomy = append(roomy, gateway)
		} else {
			full = append(full, gateway)
		}
	}
	return append(roomy, full...)
}

// gatewayFor returns "" if any gateway will do.
func (s *Service) gatewayFor(ctx context.Context, session *pb.Session) string {
	plan := s.currentPlan()
	if plan == nil {
		return ""
	}
	character, err := s.vault.Get(ctx, session.Player)
	switch {
	case errors.Is(err, store.ErrNotFound):
		spawn := s.spawnPlace(session.NewEntity)
		return regions.GatewayAt(plan, spawn.Room, geo.Vec(spawn.Position), session.Player)
	case err != nil:
		return ""
	case len(character.Resting) > 0:
		return s.gatewayForResting(ctx, plan, session.Player, character)
	}
	return s.gatewayForPlaying(ctx, plan, session.Player, character)
}

// gatewayForResting foresees where leaveVault will bring a character.
func (s *Service) gatewayForResting(ctx context.Context, plan *pb.GatewayPlan, player string, character *pb.Character) string {
	e, err := entity.Decode(character.Resting[0])
	if err != nil {
		return ""
	}
	for _, place := range s.placesOf(character, e) {
		room, position := s.maps.Get(place.GetRoom()), geo.Vec(place.GetPosition())
		if s.sceneToReturnTo(room) == nil {
			continue
		}
		if planned := regions.GatewayAt(plan, room.Room, position, player); planned != "" {
			return planned
		}
		return s.askHost(ctx, room, geo.AreaAt(room, position), 0).Gateway
	}
	return ""
}

func (s *Service) gatewayForPlaying(ctx context.Context, plan *pb.GatewayPlan, player string, character *pb.Character) string {
	room := s.maps.Get(character.Room)
	area := geo.AreaByID(room, character.Area)
	if area == nil {
		return ""
	}
	answer := s.askHost(ctx, room, area, character.Entity)
	// A guess, such as the area's middle, would send all its players to one gateway when its host fails.
	if answer.Position == nil {
		return answer.Gateway
	}
	return cmp.Or(regions.GatewayAt(plan, room.Room, geo.Vec(answer.Position), player), answer.Gateway)
}

// askHost returns an empty answer if there is no such area, or its host is slow.
func (s *Service) askHost(ctx context.Context, room *pb.RoomMap, area *pb.MapArea, entity uint64) *pb.PositionAnswer {
	answer := &pb.PositionAnswer{}
	if area.GetHost() != "" {
		query := &pb.PositionQuery{Room: room.Room, Area: area.Id, Entity: entity}
		_ = bus.Call(ctx, s.node.Bus, s.node.Subjects.Position(area.Host), positionTimeout, query, answer)
	}
	return answer
}
