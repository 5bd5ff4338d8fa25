package rooms

import (
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// Login is a resting character's way out of the vault.
type Login struct {
	World *worldfile.World
	// Map returns a room's map, or nil if there is no such room.
	Map       func(room string) *pb.RoomMap
	Migrate   func(*pb.Migration) error
	Presence  *pb.Presence
	Character *pb.Character
	// SpawnPoint picks one of the start scene's, modulo their number.
	SpawnPoint uint64
}

// Enter brings the character back to where it left. If that room is gone or will not have it,
// that is where it entered the room from, or else a spawn point.
func (l Login) Enter() error {
	e, err := entity.Decode(l.Character.Resting[0])
	if err != nil {
		return refusal.New(refusal.Internal, "%v", err)
	}
	points := l.World.Scenes[l.World.Start].SpawnPoints
	for i, place := range []*pb.Place{
		{Room: l.Character.Room, Position: geo.Vector(e.Motion.Position)},
		e.Player.GetWayBack(),
		{Room: l.World.Start, Position: geo.Vector(geo.Point(points[l.SpawnPoint%uint64(len(points))]))},
	} {
		room := l.Map(place.GetRoom())
		scene := l.World.Scenes[room.GetScene()]
		if scene == nil || room.Closing || scene.Kind == worldfile.SingleClone {
			continue
		}
		err = l.tryAreas(room, place, i > 0)
		if err == nil || refusal.Passing(err) {
			return err
		}
		if scene.Kind == worldfile.Normal {
			return err
		}
	}
	return refusal.New(refusal.AreaOffline, "the world's first room is not open yet")
}

// tryAreas tries the area that holds a place, and then the nearest ones.
func (l Login) tryAreas(room *pb.RoomMap, place *pb.Place, returning bool) error {
	areas, full := geo.NearestAreas(room, geo.Vec(place.Position)), 0
	player := l.Presence.Player
	source := &pb.Source{Holder: &pb.Holder{Vault: player}, Entities: []uint64{l.Character.Entity}, Players: 1, PlayerIds: []string{player}}
	for _, area := range areas {
		if area.Host == "" {
			continue
		}
		err := l.Migrate(&pb.Migration{
			Cause: migration.CauseLogin, Target: &pb.Holder{Area: area.Id, Room: room.Room}, Sources: []*pb.Source{source},
			Arrival: &pb.Arrival{Inside: true, Near: place.Position, Connection: l.Presence.Connection, Returning: returning},
		})
		if code := refusal.Code(err); code == refusal.AreaFull {
			full++
		} else if code != refusal.AreaOffline {
			return err
		}
	}
	if full > 0 && full == len(areas) {
		return refusal.New(refusal.AreaFull, "every area of %s is full", room.Room)
	}
	return refusal.New(refusal.AreaOffline, "no area with room is online")
}
