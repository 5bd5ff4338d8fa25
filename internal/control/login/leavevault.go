package login

import (
	"cmp"
	"context"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/bus"
)

// leaveVaultInTurn is leaveVault for a character that calls may want too. It is refused as busy while that is woken.
func (s *Service) leaveVaultInTurn(ctx context.Context, presence *pb.Presence, character *pb.Character) error {
	var err error = vault.ErrWoken
	if character.WokenIn == "" {
		err = s.leaveVault(ctx, presence, character)
	}
	if refusal.Code(err) == refusal.Busy {
		s.awaitWoken(ctx, presence.Player, character)
	}
	return err
}

// leaveVault brings a resting character back to where it left. If that room is gone or will not have it, or the
// client cannot enter it, it goes to where it entered the room from, or else to a spawn point.
func (s *Service) leaveVault(ctx context.Context, presence *pb.Presence, character *pb.Character) error {
	e, err := entity.Decode(character.Resting[0])
	if err != nil {
		return refusal.New(refusal.Internal, "%v", err)
	}
	world := s.world()
	for i, place := range s.placesOf(character, e) {
		room := s.maps.Get(place.GetRoom())
		scene := s.sceneToReturnTo(room)
		if scene == nil {
			continue
		}
		if scene.HasLevel() && presence.Connection.WithoutLevels {
			continue
		}
		arrival := &pb.Arrival{Inside: true, Near: place.Position, Connection: presence.Connection, Returning: i > 0}
		enter := s.enterRoom
		if room.Kept != nil {
			enter = s.enterKeptRoom
		}
		err = enter(ctx, presence.Player, character.Entity, room, arrival)
		// Only a clone's refusal sends the character elsewhere.
		if err == nil || refusal.Passing(err) || scene.Kind == worldfile.Normal {
			return err
		}
	}
	if world.Scenes[world.Start].HasLevel() && presence.Connection.WithoutLevels {
		return refusal.NeedsLevels(world.Start)
	}
	return refusal.New(refusal.AreaOffline, "the world's first room is not open yet")
}

// placesOf lists where a resting character may enter the world, the best first. A place may be nil.
func (s *Service) placesOf(character *pb.Character, e *entity.Entity) []*pb.Place {
	left := &pb.Place{Room: character.Room, Position: geo.Vector(e.Motion.Position)}
	return []*pb.Place{left, e.Player.GetWayBack(), s.spawnPlace(character.Entity)}
}

func (s *Service) spawnPlace(character uint64) *pb.Place {
	world := s.world()
	points := world.Scenes[world.Start].SpawnPoints
	point := points[s.config.SpawnPoint(character)%uint64(len(points))]
	return &pb.Place{Room: world.Start, Position: geo.Vector(geo.Point(point))}
}

// sceneToReturnTo returns a room's scene, or nil if the room is gone or takes no login.
func (s *Service) sceneToReturnTo(room *pb.RoomMap) *worldfile.Scene {
	scene := s.world().Scenes[room.GetScene()]
	if scene == nil || room.Closing || scene.Kind == worldfile.SingleClone && room.Kept == nil {
		return nil
	}
	return scene
}

// enterKeptRoom has the room opened first, if it is stowed. A room that does not answer may be on its way
// off its host, so the login waits for it, unless it is held back.
func (s *Service) enterKeptRoom(ctx context.Context, player string, character uint64, room *pb.RoomMap, arrival *pb.Arrival) error {
	if balance.IsStowed(room) {
		call := &pb.OpenCall{Opening: &pb.RoomOpening{Room: room.Room}}
		if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.OpenRoom(), migrateTimeout, call, nil); err != nil {
			return err
		}
		if err := s.maps.CatchUp(ctx, s.node.Store.Areas); err != nil {
			return err
		}
		room = cmp.Or(s.maps.Get(room.Room), room)
	}
	err := s.enterRoom(ctx, player, character, room, arrival)
	if refusal.Code(err) == refusal.AreaOffline && !balance.IsHeldBack(room.Areas[0], s.node.Clock.Now()) {
		return refusal.New(refusal.Busy, "room %s is not open yet", room.Room)
	}
	return err
}

// enterRoom tries the area that holds the point of arrival, and then others, the near ones first.
func (s *Service) enterRoom(ctx context.Context, player string, character uint64, room *pb.RoomMap, arrival *pb.Arrival) error {
	active, full := 0, 0
	source := &pb.Source{Holder: &pb.Holder{Vault: player}, Entities: []uint64{character}, Players: 1, PlayerIds: []string{player}}
	for area := range geo.AreasToTry(room, geo.Vec(arrival.Near), character) {
		active++
		if area.Host == "" {
			continue
		}
		err := s.migrate(ctx, &pb.Migration{
			Cause: migration.CauseLogin, Target: &pb.Holder{Area: area.Id, Room: room.Room}, Sources: []*pb.Source{source},
			Arrival: arrival,
		})
		if code := refusal.Code(err); code == refusal.AreaFull {
			full++
		} else if code != refusal.AreaOffline {
			return err
		}
	}
	if full > 0 && full == active {
		return refusal.New(refusal.AreaFull, "every area of %s is full", room.Room)
	}
	return refusal.New(refusal.AreaOffline, "no area with room is online")
}
