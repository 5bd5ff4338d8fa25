package login

import (
	"context"
	"errors"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// Leave puts a character in the vault, unless a newer session has it, and ends the session.
func (s *Service) Leave(ctx context.Context, presence *pb.Presence) error {
	// session is nil if it is over already. Its character may still be in the world.
	session, err := s.setStage(ctx, presence, pb.Session_LEAVING)
	if code := refusal.Code(err); code != "" && code != refusal.Replaced && code != refusal.SessionExpired {
		return err
	}
	err = s.follow(ctx, presence.Player, func(ctx context.Context, character *pb.Character) error {
		if vault.IsLeaving(character) {
			return refusal.New(refusal.Busy, "the character is leaving the vault")
		}
		if len(character.Resting) > 0 || character.Erased {
			return nil
		}
		source := sourceOf(character)
		source.Session = presence.Connection.Session
		source.Kicked = session.GetKicked()
		return s.migrate(ctx, &pb.Migration{Cause: migration.CauseLogout, Target: &pb.Holder{Vault: presence.Player}, Sources: []*pb.Source{source}})
	})
	if refusal.Code(err) == refusal.LogoutDelayed {
		return s.noteDelay(ctx, presence)
	}
	neverJoined := errors.Is(err, store.ErrNotFound)
	if session == nil || err != nil && !neverJoined {
		return err
	}
	s.announce("leave", session)
	return s.endSession(ctx, presence.Connection.Account, numbered(session.Number))
}

// noteDelay keeps a session for as long as the game may keep its character in the world. So it holds
// its place under the world's limit, and an operator can still kick it.
func (s *Service) noteDelay(ctx context.Context, presence *pb.Presence) error {
	_, err := s.editSession(ctx, presence.Connection.Account, func(current *pb.Session) (*pb.Session, error) {
		if current == nil || current.Number != presence.Connection.Session {
			return nil, errExpired
		}
		current.LogoutDelayed = true
		return current, nil
	})
	return err
}

// Kick ends the session of the player with an id or a name, so that it cannot be resumed. The player may log in again.
func (s *Service) Kick(ctx context.Context, query string) (*schemas.PlayerInfo, error) {
	found, err := s.findPlayer(query)
	if err != nil {
		return nil, err
	}
	account := s.accountOf(found.Player)
	gone := refusal.New(refusal.NotFound, "no player %q is logged in", query)
	if account == "" {
		return nil, gone
	}
	session, err := s.editSession(ctx, account, func(current *pb.Session) (*pb.Session, error) {
		if current.GetPlayer() != found.Player {
			return nil, gone
		}
		current.Stage = pb.Session_LEAVING
		current.Kicked = true
		return current, nil
	})
	if err != nil {
		return nil, err
	}
	bus.Publish(s.node.Bus, s.node.Subjects.Kick(), &pb.Kick{
		Account: account, BeforeSession: session.Number + 1, Reason: refusal.Kicked, Message: "an operator has ended this session",
	})
	s.announce("kick", session)
	if err := s.Leave(ctx, presenceOf(account, session)); err != nil {
		s.node.Log.Info("a kicked player's entity stays in its area until that reports it silent", "player", session.Player, "error", err)
	}
	character, err := s.vault.Get(ctx, session.Player)
	if err != nil {
		character = &pb.Character{}
	}
	return describe(session, character, ""), nil
}

func (s *Service) accountOf(player string) string {
	account, _ := s.index.ofPlayer(player)
	return account
}
