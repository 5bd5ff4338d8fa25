package login

import (
	"context"
	"errors"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// findPlayer resolves the id or the name of a player who is logged in.
func (s *Service) findPlayer(query string) (*pb.Session, error) {
	if _, session := s.index.ofPlayer(query); session != nil {
		return session, nil
	}
	named := s.index.named(query)
	if cleaned := oneline.Clean(query); cleaned != query {
		named = append(named, s.index.named(cleaned)...)
	}
	switch len(named) {
	case 0:
		return nil, refusal.New(refusal.NotFound, "no player %q is logged in", query)
	case 1:
		return named[0], nil
	}
	var ids []string
	for _, session := range named {
		ids = append(ids, session.Player)
	}
	return nil, errNamesakes(query, ids)
}

// findCharacter resolves an id or a name. Of namesakes, one who is logged in wins.
func (s *Service) findCharacter(ctx context.Context, query string) (player string, session *pb.Session, err error) {
	session, err = s.findPlayer(query)
	if refusal.Code(err) != refusal.NotFound {
		return session.GetPlayer(), session, err
	}
	if s.config.IsID(query) {
		if _, err := s.vault.Get(ctx, query); !errors.Is(err, store.ErrNotFound) {
			return query, nil, err
		}
	}
	ids, err := s.listNamed(ctx, query)
	switch {
	case err != nil:
		return "", nil, err
	case len(ids) == 0:
		return "", nil, refusal.New(refusal.NotFound, "there is no player %q", query)
	case len(ids) > 1:
		return "", nil, errNamesakes(query, ids)
	}
	return ids[0], nil, nil
}

func errNamesakes(name string, ids []string) error {
	return refusal.New(refusal.Invalid, "%d players are called %q; use an id: %s", len(ids), name, oneline.List(ids))
}
