package login

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// sessionPrefix starts the key of every session in the players bucket. The account follows.
const sessionPrefix = "session."

var (
	errExpired  = refusal.New(refusal.SessionExpired, "the session is over; log in again")
	errReplaced = refusal.New(refusal.Replaced, "this account has logged in elsewhere")
)

// decodeSession reads a stored session. A write cannot know its own revision, so it leaves at 0 the
// numbers that are to be that revision. An empty value is no session, and only stops a racing login.
func decodeSession(entry store.Entry) (*pb.Session, error) {
	if len(entry.Value) == 0 {
		return nil, nil
	}
	session, err := catalog.Decode[pb.Session](entry)
	session.Number = cmp.Or(session.Number, entry.Revision)
	session.Admitted = cmp.Or(session.Admitted, entry.Revision)
	session.Login = cmp.Or(session.Login, entry.Revision)
	return session, err
}

func presenceOf(account string, session *pb.Session) *pb.Presence {
	return &pb.Presence{Player: session.Player, Connection: &pb.Connection{Account: account, Session: session.Number}}
}

// SessionCount returns how many of the world's accounts are logged in.
func (s *Service) SessionCount() int { return s.sessions.Len() }

// editSession changes an account's session by compare-and-set. edit gets nil if there is none,
// and returns nil to leave things as they are.
func (s *Service) editSession(ctx context.Context, account string, edit func(*pb.Session) (*pb.Session, error)) (*pb.Session, error) {
	// A write that got no answer is tried again. The nonce shows that it had landed after all.
	nonce := s.node.NewID(12)
	entry, err := s.recent.Update(ctx, s.node.Store.Players, sessionPrefix+account, func(current store.Entry) (_ []byte, err error) {
		var session *pb.Session
		if current.Value != nil {
			session, err = decodeSession(current)
			if err != nil || session.GetNonce() == nonce {
				return nil, err
			}
		}
		session, err = edit(session)
		if err != nil || session == nil {
			return nil, err
		}
		if session.Number == 0 {
			session.Trace = tracing.Parent(ctx)
			if s.config.NewSessionNumber != nil {
				session.Number = s.config.NewSessionNumber()
				session.Login = cmp.Or(session.Login, session.Number)
			}
		}
		session.Nonce = nonce
		session.SinceUnixMs = s.node.Clock.Now().UnixMilli()
		return proto.Marshal(session)
	})
	if err != nil {
		return nil, err
	}
	return decodeSession(entry)
}

// setStage moves the presence's session on, or says why it is no longer the account's.
//
// It takes the reserved entity id out of the stored session, so only one caller is ever given that.
// A creation that fails removes its id from the vault's index, which would hide a character that another had made with it.
func (s *Service) setStage(ctx context.Context, presence *pb.Presence, stage pb.Session_Stage) (*pb.Session, error) {
	if !s.config.IsID(presence.Player) || !s.config.IsID(presence.Connection.GetAccount()) {
		return nil, refusal.New(refusal.Invalid, "the request names no player")
	}
	var reserved uint64
	session, err := s.editSession(ctx, presence.Connection.Account, func(current *pb.Session) (*pb.Session, error) {
		switch {
		case current.GetNumber() > presence.Connection.Session:
			return nil, errReplaced
		case current == nil || current.Number != presence.Connection.Session:
			return nil, errExpired
		case current.Stage == pb.Session_LEAVING && stage != pb.Session_LEAVING:
			return nil, errExpired
		}
		current.Stage = max(current.Stage, stage)
		reserved = current.NewEntity
		current.NewEntity = 0
		return current, nil
	})
	if err != nil {
		return nil, err
	}
	session.NewEntity = reserved
	return session, nil
}

// endSession removes an account's session if over says so.
func (s *Service) endSession(ctx context.Context, account string, over func(*pb.Session) bool) error {
	players, key := s.node.Store.Players, sessionPrefix+account
	remembered := s.recent.Take(ctx, key)
	if session, err := decodeSession(remembered); err == nil && session != nil && over(session) {
		if players.Remove(ctx, key, remembered.Revision) == nil {
			return nil
		}
	}
	entry, err := players.Get(ctx, key)
	if err == nil {
		var session *pb.Session
		session, err = decodeSession(entry)
		if err == nil && over(session) {
			err = players.Remove(ctx, key, entry.Revision)
		}
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

func numbered(number uint64) func(*pb.Session) bool {
	return func(session *pb.Session) bool { return session.GetNumber() == number }
}

// announce counts a login, resume, join, leave or kick, and tells whoever watches the world.
func (s *Service) announce(kind string, session *pb.Session) {
	s.node.Count(kind+"s", 1)
	bus.Publish(s.node.Bus, s.node.Subjects.Event("session"), &schemas.SessionEvent{Kind: kind, Player: session.Player, Name: session.Name})
}

// expire frees the places of logins that never connected, and of logouts that a crash cut short.
// A playing session ends when its area reports the player silent.
func (s *Service) expire(ctx context.Context) {
	over := func(session *pb.Session) bool {
		patience := s.config.Grace
		if session.GetLogoutDelayed() {
			patience += entity.MaxLogoutDelay
		}
		return session != nil && session.Stage != pb.Session_PLAYING && s.node.Clock.Now().Sub(time.UnixMilli(session.SinceUnixMs)) > patience
	}
	for _, key := range s.index.keysNotPlaying() {
		if over(s.sessions.Get(key)) && s.endSession(ctx, strings.TrimPrefix(key, sessionPrefix), over) != nil {
			return
		}
	}
}
