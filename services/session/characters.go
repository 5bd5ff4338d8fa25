package session

import (
	"context"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

type characterAnswer struct {
	Character string `json:"character"`
	Name      string `json:"name"`
	PlayerID  string `json:"playerId"`
}

type charactersAnswer struct {
	Characters []characterAnswer `json:"characters"`
}

func (s *service) characters(ctx context.Context, request loginRequest) (any, error) {
	who, err := s.authenticate(ctx, request)
	if err != nil {
		return nil, err
	}
	answer := charactersAnswer{Characters: []characterAnswer{}}
	if who.Unproven {
		// A guest without a key has no account yet.
		return answer, nil
	}
	listed, err := s.logins.Characters(ctx, who.Account)
	for _, c := range listed {
		answer.Characters = append(answer.Characters, characterAnswer{Character: c.Character, Name: c.Name, PlayerID: c.Player})
	}
	return answer, err
}

func (s *service) deleteCharacter(ctx context.Context, request loginRequest) (any, error) {
	if request.Character == nil {
		// A login takes that for the first character, but this cannot be undone.
		return nil, refusal.New(refusal.Invalid, `character is missing; "" names the one that a login without it gets`)
	}
	// Once a character with an unclean name is gone, cleaning would lead a repeat to its namesake.
	request.exact = true
	who, err := s.authenticate(ctx, request)
	if err != nil {
		return nil, err
	}
	return struct{}{}, s.logins.DeleteCharacter(ctx, who.Account, who.Player)
}
