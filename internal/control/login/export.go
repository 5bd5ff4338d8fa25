package login

import (
	"context"
	"errors"

	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// exportCharacter gives all that belongs to one character. A whole account might not fit in one answer.
func (s *Service) exportCharacter(ctx context.Context, request *schemas.PlayerRequest) (*schemas.CharacterExport, error) {
	if !s.config.IsID(request.Player) {
		return nil, refusal.New(refusal.Invalid, "%q is not a player id", request.Player)
	}
	character, encoded, err := s.readCharacter(ctx, request.Player)
	if errors.Is(err, store.ErrNotFound) {
		return &schemas.CharacterExport{}, nil
	} else if err != nil {
		return nil, err
	}
	entities, err := entity.DecodeAll(encoded)
	if err != nil {
		return nil, refusal.New(refusal.Internal, "%v", err)
	}
	export := &schemas.CharacterExport{Room: character.Room, Entity: entities[0].Detail()}
	for _, e := range entities[1:] {
		if p := e.Parcel; p == nil {
			export.Carried = append(export.Carried, e.Detail())
		} else {
			export.Mail = append(export.Mail, &schemas.WaitingMessage{
				Name: p.Name, Data: p.Data, FromEntity: p.From.GetId(), FromType: p.From.GetType(), SinceUnixMs: p.SinceUnixMs,
			})
		}
	}
	return export, nil
}

// readCharacter returns a character's record and its encoded entities, itself first, wherever they are.
func (s *Service) readCharacter(ctx context.Context, player string) (record *pb.Character, entities [][]byte, err error) {
	err = s.follow(ctx, player, func(ctx context.Context, character *pb.Character) (err error) {
		if character.Erased {
			return refusal.New(refusal.Erased, "player %s is being erased, which will be finished in the background", player)
		}
		if character.WokenIn != "" {
			// The vault has only an older copy meanwhile.
			s.awaitWoken(ctx, player, character)
			return vault.ErrWoken
		}
		record = character
		entities, err = s.entitiesOf(ctx, character)
		return err
	})
	return record, entities, err
}

// entitiesOf asks a character's area once, unless the character is in the vault.
func (s *Service) entitiesOf(ctx context.Context, character *pb.Character) ([][]byte, error) {
	if len(character.Resting) > 0 {
		return character.Resting, nil
	}
	answer, err := s.askHolder(ctx, character.Area, &pb.HolderCall{Kind: &pb.HolderCall_Read{Read: character.Entity}})
	return answer.GetEntities(), err
}
