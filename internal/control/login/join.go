package login

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/storage/store"
)

const attachTimeout = time.Second

// Join connects a session to its character, wherever that is. It may be repeated.
func (s *Service) Join(ctx context.Context, presence *pb.Presence) (err error) {
	session, err := s.setStage(ctx, presence, pb.Session_WAITING)
	if err != nil {
		return err
	}
	ctx, span := s.traceJoin(ctx, session)
	defer func() { tracing.End(span, err) }()
	presence.Connection.Login = session.Login
	presence.Connection.Claims = session.Claims
	presence.Connection.Name = session.Name
	connect := func(ctx context.Context, character *pb.Character) error {
		if character.Erased {
			return store.ErrNotFound
		}
		if character.Erasing {
			return errErased
		}
		if err := s.rename(ctx, session, character); err != nil {
			return err
		}
		if len(character.Resting) > 0 {
			return s.leaveVaultInTurn(ctx, presence, character)
		}
		return s.attach(ctx, presence, character)
	}
	err = s.follow(ctx, presence.Player, connect)
	if errors.Is(err, store.ErrNotFound) {
		stillLoggedIn := func() error {
			_, err := s.setStage(ctx, presence, pb.Session_WAITING)
			return err
		}
		who := Identity{Account: presence.Connection.Account, Player: session.Player, Name: session.Name}
		if _, err := s.createCharacter(ctx, who, session.NewEntity, stillLoggedIn); err != nil {
			return err
		}
		err = s.follow(ctx, presence.Player, connect)
	}
	if err != nil {
		return err
	}
	if _, err := s.setStage(ctx, presence, pb.Session_PLAYING); err != nil {
		return err
	}
	if session.Stage != pb.Session_PLAYING {
		s.announce("join", session)
	}
	return nil
}

// traceJoin goes on with the trace of the login or resume that gave the session its token.
func (s *Service) traceJoin(ctx context.Context, session *pb.Session) (context.Context, trace.Span) {
	if session.Stage == pb.Session_PLAYING {
		return ctx, tracing.None
	}
	ctx, span := s.node.Platform.Continue(ctx, session.Trace, "join")
	span.SetAttributes(attribute.String("areamesh.player", session.Player))
	return ctx, span
}

// attach gives the connection to a character that is in an area already.
func (s *Service) attach(ctx context.Context, presence *pb.Presence, character *pb.Character) error {
	call := &pb.HolderCall{Kind: &pb.HolderCall_Attach{Attach: &pb.Attach{Entity: character.Entity, Connection: presence.Connection}}}
	var answer pb.HolderAnswer
	if err := bus.Call(ctx, s.node.Bus, s.node.Subjects.Area(character.Area), attachTimeout, call, &answer); err != nil {
		if balance.IsHeldBack(geo.AreaByID(s.maps.Get(character.Room), character.Area), s.node.Clock.Now()) {
			return refusal.New(refusal.AreaOffline, "the character's area is held back, because servers fail when they run it")
		}
		return refusal.New(refusal.AreaOffline, "the character's area is offline")
	}
	return migration.RefusalIn(&answer)
}
