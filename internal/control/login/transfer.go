package login

import (
	"context"
	"errors"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// transferPatience is how long a transfer waits for the player's present migration to end.
const transferPatience = 250 * time.Millisecond

// transfer moves a player into an area of any room, at an operator's word.
func (s *Service) transfer(ctx context.Context, request *schemas.TransferRequest) (*schemas.PlayerInfo, error) {
	session, err := s.findPlayer(request.Player)
	if err != nil {
		return nil, err
	}
	character, err := s.awaitRest(ctx, session)
	if err != nil {
		return nil, err
	}
	room, area, err := catalog.FindArea(s.maps.Values(), request.Area, character.Room)
	if err != nil {
		return nil, err
	}
	if area.Id != character.Area {
		source := sourceOf(character)
		source.PlayerIds = []string{session.Player}
		// Only a normal room, which is named after its scene, is remembered as the way back.
		source.Remember = s.world().Scenes[character.Room] != nil
		source.ToLevel = s.world().Scenes[room.Scene].HasLevel()
		err = s.migrate(ctx, &pb.Migration{
			Cause: migration.CauseTransfer, Target: &pb.Holder{Area: area.Id, Room: room.Room},
			Sources: []*pb.Source{source}, Arrival: &pb.Arrival{Inside: true},
		})
	}
	if code := refusal.Code(err); code == refusal.Busy || code == refusal.NotHere {
		return nil, errMigrating(session)
	}
	character.Room = room.Room
	character.Area = area.Id
	return describe(session, character, ""), err
}

// awaitRest returns a character once no migration is taking it elsewhere. Until then its record
// may name an area that it has left, and a transfer could overtake one that was asked for earlier.
func (s *Service) awaitRest(ctx context.Context, session *pb.Session) (*pb.Character, error) {
	until := s.node.Clock.Uptime() + transferPatience
	var backoff task.Backoff
	for {
		pending, err := s.readMoves(ctx)
		if err != nil {
			return nil, err
		}
		character, err := s.vault.Get(ctx, session.Player)
		switch {
		case errors.Is(err, store.ErrNotFound) || err == nil && character.Area == "":
			return nil, refusal.New(refusal.NotFound, "%q is not in the world", session.Name)
		case err != nil || pending.targetOf(session.Player, character) == "":
			return character, err
		case s.node.Clock.Uptime() >= until || backoff.Wait(ctx) != nil:
			return nil, errMigrating(session)
		}
	}
}

func errMigrating(session *pb.Session) error {
	return refusal.New(refusal.Busy, "%q is migrating already; try again", session.Name)
}
