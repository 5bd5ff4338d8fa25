package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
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

const sessionPrefix = "session."

var (
	errExpired  = refusal.New(refusal.SessionExpired, "the session is over; log in again")
	errReplaced = refusal.New(refusal.Replaced, "this account has logged in elsewhere")
)

func decodeSession(entry store.Entry) (*pb.Session, error) {
	session, err := catalog.Decode[pb.Session](entry)
	session.Number, session.Admitted = cmp.Or(session.Number, entry.Revision), cmp.Or(session.Admitted, entry.Revision)
	session.Login = cmp.Or(session.Login, entry.Revision)
	return session, err
}

// editSession changes an account's session by compare-and-set. edit gets nil if there is none,
// and returns nil to leave things as they are.
func (s *service) editSession(ctx context.Context, account string, edit func(*pb.Session) (*pb.Session, error)) (*pb.Session, error) {
	nonce := s.NewID(12)
	entry, err := store.Update(ctx, s.Store.Players, sessionPrefix+account, func(current store.Entry) (_ []byte, err error) {
		var session *pb.Session
		if current.Value != nil {
			session, err = decodeSession(current)
			if err != nil || session.Nonce == nonce {
				return nil, err
			}
		}
		session, err = edit(session)
		if err != nil || session == nil {
			return nil, err
		}
		if session.Number == 0 {
			session.Trace = tracing.Parent(ctx)
		}
		session.Nonce, session.SinceUnixMs = nonce, s.Clock.Now().UnixMilli()
		return proto.Marshal(session)
	})
	if err != nil {
		return nil, err
	}
	return decodeSession(entry)
}

// endSession removes an account's session if over says so.
func (s *service) endSession(ctx context.Context, account string, over func(*pb.Session) bool) error {
	entry, err := s.Store.Players.Get(ctx, sessionPrefix+account)
	if err == nil {
		var session *pb.Session
		session, err = decodeSession(entry)
		if err == nil && over(session) {
			err = s.Store.Players.Remove(ctx, entry.Key, entry.Revision)
		}
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

func numbered(number uint64) func(*pb.Session) bool {
	return func(session *pb.Session) bool { return session.Number == number }
}

func (s *service) login(ctx context.Context, request loginRequest) (*loginAnswer, error) {
	if err := s.limitAddress(request); err != nil {
		return nil, err
	}
	who, err := s.identify(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := s.limitAccount(who.account); err != nil {
		return nil, err
	}
	gateways, err := s.gateways(ctx)
	if err != nil {
		return nil, err
	}
	limit := s.world().MaxPlayers
	full := refusal.New(refusal.WorldFull, "the world is full: it holds %d players", limit)
	secret := rand.Text()
	resumeDigest := sha256.Sum256([]byte(secret))
	var previous *pb.Session
	session, err := s.editSession(ctx, who.account, func(current *pb.Session) (*pb.Session, error) {
		previous = current
		if current == nil && s.sessions.Len() >= limit {
			return nil, full
		}
		return &pb.Session{Admitted: current.GetAdmitted(), Player: who.player, Name: who.name, Claims: who.claims, ResumeDigest: resumeDigest[:]}, nil
	})
	if err != nil {
		return nil, err
	}
	// A session that has not connected may be a racing login's, which is about to be turned away.
	if previous == nil || previous.Stage == pb.Session_WAITING {
		if admitted, err := s.withinLimit(ctx, session, limit); !admitted {
			_ = s.endSession(ctx, who.account, numbered(session.Number))
			return nil, cmp.Or(err, error(full))
		}
	}
	if previous != nil {
		s.kick(who.account, session)
	}
	if previous != nil && previous.Player != who.player {
		old := &pb.Presence{Player: previous.Player, Connection: &pb.Connection{Account: who.account, Session: previous.Number}}
		bus.Publish(s.Bus, s.Subjects.Leave(), old)
	}
	answer, err := s.issueToken(ctx, gateways, who.account, session, previous != nil)
	if err != nil {
		if previous == nil {
			_ = s.endSession(ctx, who.account, numbered(session.Number))
		}
		return nil, err
	}
	s.announce("login", session)
	answer.ResumeToken = who.account + "." + secret
	answer.GuestKey = who.guestKey
	return answer, nil
}

// withinLimit orders racing logins by the revision that admitted them, so that all copies of the
// service agree on who came too late.
func (s *service) withinLimit(ctx context.Context, session *pb.Session, limit int) (bool, error) {
	if err := s.sessions.Reach(ctx, session.Admitted); err != nil {
		return false, err
	}
	if s.sessions.Len() <= limit {
		return true, nil
	}
	earlier := 0
	for _, other := range s.sessions.Values() {
		if other.Admitted < session.Admitted {
			earlier++
		}
	}
	return earlier < limit, nil
}

// resume keeps the login's secret, so that a client whose answer was lost can ask again.
func (s *service) resume(ctx context.Context, request loginRequest) (*loginAnswer, error) {
	account, secret, _ := strings.Cut(request.ResumeToken, ".")
	resumeDigest := sha256.Sum256([]byte(secret))
	if err := s.limitResume(request, account, resumeDigest[:]); err != nil {
		return nil, err
	}
	if !isDigest(account) {
		return nil, refusal.New(refusal.Unauthorized, "resumeToken is not one that a login gave")
	}
	gateways, err := s.gateways(ctx)
	if err != nil {
		return nil, err
	}
	session, err := s.editSession(ctx, account, func(current *pb.Session) (*pb.Session, error) {
		switch {
		case current == nil || current.Stage == pb.Session_LEAVING:
			return nil, errExpired
		case subtle.ConstantTimeCompare(current.ResumeDigest, resumeDigest[:]) != 1:
			return nil, errReplaced
		}
		current.Number = 0
		current.Stage = pb.Session_WAITING
		return current, nil
	})
	if err != nil {
		return nil, err
	}
	s.kick(account, session)
	answer, err := s.issueToken(ctx, gateways, account, session, true)
	if err == nil {
		s.announce("resume", session)
		answer.ResumeToken = request.ResumeToken
	}
	return answer, err
}

func (s *service) kick(account string, newest *pb.Session) {
	bus.Publish(s.Bus, s.Subjects.Kick(), &pb.Kick{Account: account, BeforeSession: newest.Number, Reason: errReplaced.Code, Message: errReplaced.Message})
}

func (s *service) announce(kind string, session *pb.Session) {
	s.Count(kind+"s", 1)
	bus.Publish(s.Bus, s.Subjects.Event("session"), &schemas.SessionEvent{Kind: kind, Player: session.Player, Name: session.Name})
}

// expire frees the places of logins that never connected, and of logouts that a crash cut short.
// A playing session ends when its area reports the player silent.
func (s *service) expire(ctx context.Context) {
	over := func(session *pb.Session) bool {
		patience := s.config.Grace
		if session.GetLogoutDelayed() {
			patience += entity.MaxLogoutDelay
		}
		return session != nil && session.Stage != pb.Session_PLAYING && s.Clock.Now().Sub(time.UnixMilli(session.SinceUnixMs)) > patience
	}
	for _, key := range s.sessions.Keys() {
		if over(s.sessions.Get(key)) && s.endSession(ctx, strings.TrimPrefix(key, sessionPrefix), over) != nil {
			return
		}
	}
}
