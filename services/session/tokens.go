package session

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
)

var errNoGateway = refusal.New(refusal.Unavailable, "no gateway is running")

// gateways returns the live gateways in random order. A login asks before it replaces a session,
// so that one which cannot succeed changes nothing.
func (s *service) gateways(ctx context.Context) (ids []string, err error) {
	// A gateway that has only just started may not be in the roster yet.
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	for backoff := new(task.Backoff); ; {
		for _, beat := range catalog.Fresh(s.roster, s.Clock.Now()) {
			if beat.Service == "gateway" {
				ids = append(ids, beat.Id)
			}
		}
		if len(ids) > 0 {
			break
		} else if backoff.Wait(ctx) != nil {
			return nil, errNoGateway
		}
	}
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids, nil
}

// issueToken asks each gateway in turn. A gateway seals its own tokens, so one that answers is
// alive, and no key is shared.
func (s *service) issueToken(ctx context.Context, gateways []string, account string, session *pb.Session, replaces bool) (*loginAnswer, error) {
	request := &pb.TokenRequest{
		Presence: &pb.Presence{Player: session.Player, Connection: &pb.Connection{Account: account, Session: session.Number}},
		Replaces: replaces,
	}
	var refused error = errNoGateway
	for _, gateway := range gateways {
		var token pb.Token
		err := bus.Call(ctx, s.Bus, s.Subjects.Token(gateway), time.Second, request, &token)
		if err == nil {
			return &loginAnswer{PlayerID: session.Player, Token: token.Token, WebsocketURL: token.WebsocketUrl}, nil
		} else if refusal.Code(err) != refusal.Unavailable {
			refused = err
		}
	}
	return nil, refused
}
