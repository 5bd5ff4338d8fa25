package session

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const (
	migrateTimeout = 3 * time.Second
	// ticketPatience is how long the vault leaves a migration to its router.
	ticketPatience = time.Second
	// followTimeout bounds one attempt to catch up with a character. Callers ask again.
	followTimeout = 4 * time.Second
)

// setStage moves the presence's session on, or says why it is no longer the account's.
func (s *service) setStage(ctx context.Context, presence *pb.Presence, stage pb.Session_Stage) (*pb.Session, error) {
	if !isDigest(presence.Player) || !isDigest(presence.Connection.GetAccount()) {
		return nil, refusal.New(refusal.Invalid, "the request names no player")
	}
	return s.editSession(ctx, presence.Connection.Account, func(current *pb.Session) (*pb.Session, error) {
		switch {
		case current.GetNumber() > presence.Connection.Session:
			return nil, errReplaced
		case current.GetNumber() != presence.Connection.Session || current.Stage == pb.Session_LEAVING && stage != pb.Session_LEAVING:
			return nil, errExpired
		}
		current.Stage = max(current.Stage, stage)
		return current, nil
	})
}

// follow repeats step on the character's latest record while the character is on the move.
func (s *service) follow(ctx context.Context, player string, step func(context.Context, *pb.Character) error) error {
	ctx, cancel := context.WithTimeout(ctx, followTimeout)
	defer cancel()
	began := s.Clock.Uptime()
	for backoff := new(task.Backoff); ; {
		character, err := s.vault.Get(ctx, player)
		if err == nil && (character.Escrow != nil || len(character.Seats) > 0) && s.Clock.Uptime()-began > ticketPatience {
			_ = s.vault.SettleTickets(ctx, player, character)
		}
		if err == nil {
			err = step(ctx, character)
		}
		if !refusal.PassingOrOffline(err) || errors.Is(err, store.ErrNotFound) {
			return err
		}
		if backoff.Wait(ctx) != nil {
			return refusal.New(refusal.Unavailable, "%v", err)
		}
	}
}

// join connects a session to its character, wherever that is. It may be repeated.
func (s *service) join(ctx context.Context, presence *pb.Presence) (_ *emptypb.Empty, err error) {
	session, err := s.setStage(ctx, presence, pb.Session_WAITING)
	if err != nil {
		return nil, err
	}
	ctx, span := s.traceJoin(ctx, session)
	defer func() { tracing.End(span, err) }()
	presence.Connection.Login = session.Login
	presence.Connection.Claims = session.Claims
	presence.Connection.Name = session.Name
	connect := func(ctx context.Context, character *pb.Character) error {
		if err := s.rename(ctx, session, character); err != nil {
			return err
		}
		if len(character.Resting) > 0 {
			return s.leaveVault(ctx, presence, character)
		}
		return s.attach(ctx, presence, character)
	}
	if err = s.follow(ctx, presence.Player, connect); errors.Is(err, store.ErrNotFound) {
		if err = s.createCharacter(ctx, session); err == nil {
			err = s.follow(ctx, presence.Player, connect)
		}
	}
	if err != nil {
		return nil, err
	}
	if _, err = s.setStage(ctx, presence, pb.Session_PLAYING); err == nil && session.Stage != pb.Session_PLAYING {
		s.announce("join", session)
	}
	return nil, err
}

func (s *service) createCharacter(ctx context.Context, session *pb.Session) error {
	id := s.ids.Next()
	if id == 0 {
		return refusal.New(refusal.Unavailable, "no entity id is to be had just now")
	}
	s.noteName(session)
	_, err := s.vault.Create(ctx, entity.NewPlayer(id, session.Player, session.Name))
	return err
}

func (s *service) attach(ctx context.Context, presence *pb.Presence, character *pb.Character) error {
	call := &pb.HolderCall{Kind: &pb.HolderCall_Attach{Attach: &pb.Attach{Entity: character.Entity, Connection: presence.Connection}}}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.Bus, s.Subjects.Area(character.Area), time.Second, call, &answer); err != nil {
		return refusal.New(refusal.AreaOffline, "the character's area is offline")
	}
	return migration.RefusalIn(&answer)
}

func (s *service) leaveVault(ctx context.Context, presence *pb.Presence, character *pb.Character) error {
	return rooms.Login{
		World: s.world(), Map: s.atlas.Get, Presence: presence, Character: character, SpawnPoint: character.Entity,
		Migrate: func(m *pb.Migration) error {
			return bus.Call(ctx, s.Bus, s.Subjects.Migrate(), migrateTimeout, m, nil)
		},
	}.Enter()
}

// leave puts a character in the vault, unless a newer session has it, and ends the session.
func (s *service) leave(ctx context.Context, presence *pb.Presence) (*emptypb.Empty, error) {
	session, err := s.setStage(ctx, presence, pb.Session_LEAVING)
	if code := refusal.Code(err); code != "" && code != refusal.Replaced && code != refusal.SessionExpired {
		return nil, err
	}
	err = s.follow(ctx, presence.Player, func(ctx context.Context, character *pb.Character) error {
		if character.Escrow != nil {
			return refusal.New(refusal.Busy, "the character is leaving the vault")
		} else if len(character.Resting) > 0 {
			return nil
		}
		source := sourceOf(character)
		source.Session = presence.Connection.Session
		source.Kicked = session.GetKicked()
		return bus.Call(ctx, s.Bus, s.Subjects.Migrate(), migrateTimeout,
			&pb.Migration{Cause: migration.CauseLogout, Target: &pb.Holder{Vault: presence.Player}, Sources: []*pb.Source{source}}, nil)
	})
	if refusal.Code(err) == refusal.LogoutDelayed {
		return nil, s.noteDelay(ctx, presence)
	}
	if session == nil || err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	s.announce("leave", session)
	return nil, s.endSession(ctx, presence.Connection.Account, numbered(session.Number))
}

// noteDelay keeps a session for as long as the game may keep its character in the world. So it holds
// its place under the world's limit, and an operator can still kick it.
func (s *service) noteDelay(ctx context.Context, presence *pb.Presence) error {
	_, err := s.editSession(ctx, presence.Connection.Account, func(current *pb.Session) (*pb.Session, error) {
		if current == nil || current.Number != presence.Connection.Session {
			return nil, errExpired
		}
		current.LogoutDelayed = true
		return current, nil
	})
	return err
}

func sourceOf(character *pb.Character) *pb.Source {
	return &pb.Source{Holder: &pb.Holder{Area: character.Area, Room: character.Room}, Entities: []uint64{character.Entity}, Players: 1}
}
