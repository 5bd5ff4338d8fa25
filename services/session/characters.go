package session

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// peakEvery spaces the counts of a crowd that is logging in.
	peakEvery = 100 * time.Millisecond
	// noteTimeout bounds a write that no player waits for.
	noteTimeout = 5 * time.Second
)

func (s *service) serveCharacters() error {
	s.Go(s.keepPeak)
	return errors.Join(
		node.Handle(s.Node, "player", s.Subjects.Console("player"), s.player),
		node.Handle(s.Node, "kick", s.Subjects.Console("kick"), s.kickOut),
	)
}

func (s *service) keepPeak(ctx context.Context) {
	for peak := 0; ctx.Err() == nil; {
		version := s.sessions.Version()
		var err error
		if s.sessions.Len() > peak {
			peak, err = s.raisePeak(ctx, peak)
		}
		if err == nil {
			_ = s.sessions.AwaitChange(ctx, version)
		}
		_ = task.Sleep(ctx, peakEvery)
	}
}

func (s *service) raisePeak(ctx context.Context, known int) (int, error) {
	playing := 0
	for _, session := range s.sessions.Values() {
		if session.Stage == pb.Session_PLAYING {
			playing++
		}
	}
	if playing <= known {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	return catalog.RaisePeak(ctx, s.Store.Players, playing)
}

// namePrefix starts the keys that list the characters of one name. The player id follows.
func namePrefix(name string) string { return "name." + digest("character name", name) + "." }

// noteName lets the console find a character in the vault without reading all of them.
func (s *service) noteName(session *pb.Session) {
	s.Go(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, noteTimeout)
		defer cancel()
		_, err := s.Store.Players.Swap(ctx, namePrefix(session.Name)+session.Player, []byte(session.Player), 0)
		if err != nil && !errors.Is(err, store.ErrConflict) {
			s.Log.Warn("the console will find a character in the vault only by id", "player", session.Player, "error", err)
		}
	})
}

// findCharacter resolves an id or a name. Of namesakes, one who is logged in wins.
func (s *service) findCharacter(ctx context.Context, query string) (player string, session *pb.Session, err error) {
	session, err = s.findPlayer(query)
	if refusal.Code(err) != refusal.NotFound {
		return session.GetPlayer(), session, err
	}
	if isDigest(query) {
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
	return refusal.New(refusal.Invalid, "%d players are called %q; use an id: %s", len(ids), name, strings.Join(ids, ", "))
}

func (s *service) player(ctx context.Context, request *schemas.PlayerRequest) (*schemas.PlayerDetail, error) {
	id, session, err := s.findCharacter(ctx, request.Player)
	if err != nil {
		return nil, err
	}
	pending, err := s.readMoves(ctx)
	if err != nil {
		return nil, err
	}
	character, err := s.vault.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal.New(refusal.NotFound, "%q has logged in, but has never entered the world", request.Player)
	} else if err != nil {
		return nil, err
	}
	detail := &schemas.PlayerDetail{LoggedIn: session != nil}
	if session == nil {
		session = &pb.Session{Player: id, Name: character.Name}
	}
	detail.Player = describe(session, character, pending.targetOf(id, character))
	if len(character.Resting) > 0 {
		resting, err := entity.Decode(character.Resting[0])
		if err != nil {
			return nil, err
		}
		detail.Entity = resting.Detail()
		detail.Player.Area = ""
	}
	return detail, nil
}

// kickOut ends a session so that it cannot be resumed. The player may log in again.
func (s *service) kickOut(ctx context.Context, request *schemas.PlayerRequest) (*schemas.PlayerInfo, error) {
	found, err := s.findPlayer(request.Player)
	if err != nil {
		return nil, err
	}
	account, gone := s.accountOf(found.Player), refusal.New(refusal.NotFound, "no player %q is logged in", request.Player)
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
	bus.Publish(s.Bus, s.Subjects.Kick(), &pb.Kick{
		Account: account, BeforeSession: session.Number + 1, Reason: refusal.Kicked, Message: "an operator has ended this session",
	})
	s.announce("kick", session)
	presence := &pb.Presence{Player: session.Player, Connection: &pb.Connection{Account: account, Session: session.Number}}
	if _, err := s.leave(ctx, presence); err != nil {
		s.Log.Info("a kicked player's entity stays in its area until that reports it silent", "player", session.Player, "error", err)
	}
	character, err := s.vault.Get(ctx, session.Player)
	if err != nil {
		character = &pb.Character{}
	}
	return describe(session, character, ""), nil
}

func (s *service) accountOf(player string) string {
	for _, key := range s.sessions.Keys() {
		if s.sessions.Get(key).GetPlayer() == player {
			return strings.TrimPrefix(key, sessionPrefix)
		}
	}
	return ""
}
