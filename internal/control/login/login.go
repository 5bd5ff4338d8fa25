package login

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// Identity is who a login has proved to be.
type Identity struct {
	// Account has one session at a time, and Player is the id of one of its characters.
	Account, Player string
	// Character is the text that chose that character, and Name is what other players see.
	Character, Name string
	// Claims is a JSON object for the game's join hook, or nil.
	Claims []byte
	// Unproven is set for a guest whose key has only just been made.
	Unproven bool
}

// Admission is the answer to a login or a resume.
type Admission struct {
	// Presence names the player and their session. It is what Token holds.
	Presence *pb.Presence
	// Token lets the client connect to one gateway, which takes WebSockets at WebsocketURL.
	Token        []byte
	WebsocketURL string
	// ResumeToken is the account and a secret, with a dot between them.
	ResumeToken string
}

// enter starts a session in place of the one that the account has, or if hasTurn is set, also where it has none.
func (s *Service) enter(ctx context.Context, who Identity, hasTurn bool) (*Admission, error) {
	// These two come first, so that a login which cannot succeed replaces no session.
	if why := s.node.Storage().State.Refusal(); why != nil {
		return nil, why
	}
	gateways, err := s.config.Gateways.Live(ctx)
	if err != nil {
		return nil, err
	}
	secret := task.Secret(ctx)
	session, previous, err := s.admit(ctx, who, hasTurn, secret)
	if err != nil {
		return nil, s.node.NameFullStorage(err)
	}
	if previous != nil {
		s.disconnectOlder(who.Account, session)
	}
	if previous != nil && previous.Player != who.Player {
		bus.Publish(s.node.Bus, s.node.Subjects.Leave(), presenceOf(who.Account, previous))
	}
	admission, err := s.issueToken(ctx, s.inOrderFor(ctx, session, gateways), &pb.TokenRequest{Presence: presenceOf(who.Account, session), Replaces: previous != nil})
	if err != nil {
		if previous == nil {
			_ = s.endSession(ctx, who.Account, numbered(session.Number))
		}
		return nil, err
	}
	s.announce("login", session)
	admission.ResumeToken = who.Account + "." + secret
	return admission, nil
}

// admit stores a new session if the world has room for it, and the account agrees. previous is the one that it replaced, or nil.
func (s *Service) admit(ctx context.Context, who Identity, hasTurn bool, secret string) (session, previous *pb.Session, err error) {
	limit := s.world().MaxPlayers
	full := errFull(limit)
	id := s.node.NewID(requestIDLength)
	session, err = s.editSession(ctx, who.Account, func(current *pb.Session) (*pb.Session, error) {
		previous = current
		if current == nil && !hasTurn {
			return nil, errNotYet
		}
		if current == nil && s.sessions.Len() >= limit {
			return nil, full
		}
		// A ban or an erasure that comes after this answer writes the session's key, and so has the account asked again.
		if err := s.askToLogIn(ctx, who, id); err != nil {
			return nil, err
		}
		return &pb.Session{
			Admitted: current.GetAdmitted(), Player: who.Player, Name: who.Name, Claims: who.Claims, ResumeDigest: resumeDigest(secret),
			NewEntity: s.reserveEntity(),
		}, nil
	})
	if err != nil {
		return nil, nil, err
	}
	// A session that has not connected may be a racing login's, which is about to be turned away.
	if previous == nil || previous.Stage == pb.Session_WAITING {
		if admitted, err := s.withinLimit(ctx, session, limit); !admitted {
			_ = s.endSession(ctx, who.Account, numbered(session.Number))
			return nil, nil, cmp.Or(err, error(full))
		}
	}
	return session, previous, nil
}

// withinLimit orders racing logins by the revision that admitted them, so that all copies of the
// service agree on who came too late.
func (s *Service) withinLimit(ctx context.Context, session *pb.Session, limit int) (bool, error) {
	if err := s.sessions.Reach(ctx, session.Admitted); err != nil {
		return false, err
	}
	return s.sessions.Len() <= limit || s.index.admittedBefore(session.Admitted) < limit, nil
}

// Resume gives a session a new number and connect token.
// It keeps the login's secret, so that a client whose answer was lost can ask again.
func (s *Service) Resume(ctx context.Context, resumeToken string) (*Admission, error) {
	account, secret, _ := strings.Cut(resumeToken, ".")
	if !s.config.IsID(account) {
		return nil, refusal.New(refusal.Unauthorized, "resumeToken is not one that a login gave")
	}
	// A resume adds nothing to the world, so it goes on while room is only short. Clients try again after this code.
	if state := s.node.Storage().State; state > store.Scarce {
		return nil, refusal.New(refusal.Unavailable, "%v", state.Refusal())
	}
	gateways, err := s.config.Gateways.Live(ctx)
	if err != nil {
		return nil, err
	}
	session, err := s.editSession(ctx, account, func(current *pb.Session) (*pb.Session, error) {
		switch {
		case current == nil || current.Stage == pb.Session_LEAVING:
			return nil, errExpired
		case !hasSecret(current, secret):
			return nil, errReplaced
		}
		// The revision of this write becomes the number.
		current.Number = 0
		current.Stage = pb.Session_WAITING
		return current, nil
	})
	if err != nil {
		return nil, err
	}
	s.disconnectOlder(account, session)
	admission, err := s.issueToken(ctx, s.inOrderFor(ctx, session, gateways), &pb.TokenRequest{Presence: presenceOf(account, session), Replaces: true})
	if err != nil {
		return nil, err
	}
	s.announce("resume", session)
	admission.ResumeToken = resumeToken
	return admission, nil
}

// AccountResumedBy returns the account of a resume token, and whether the token fits its session as last heard of.
func (s *Service) AccountResumedBy(resumeToken string) (account string, genuine bool) {
	account, secret, _ := strings.Cut(resumeToken, ".")
	return account, hasSecret(s.sessions.Get(sessionPrefix+account), secret)
}

func resumeDigest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func hasSecret(session *pb.Session, secret string) bool {
	return subtle.ConstantTimeCompare(session.GetResumeDigest(), resumeDigest(secret)) == 1
}

// disconnectOlder has every gateway drop the account's connections from before a session.
func (s *Service) disconnectOlder(account string, newest *pb.Session) {
	bus.Publish(s.node.Bus, s.node.Subjects.Kick(), &pb.Kick{Account: account, BeforeSession: newest.Number, Reason: errReplaced.Code, Message: errReplaced.Message})
}
