package login

import (
	"context"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/node"
)

const (
	// gatewayWait allows for a gateway that has only just started, and whose heartbeat is yet to arrive.
	gatewayWait  = 500 * time.Millisecond
	tokenTimeout = time.Second
)

var (
	errNoGateway    = refusal.New(refusal.Unavailable, "no gateway is running")
	errNoHeartbeats = refusal.New(refusal.Unavailable, "storage is not answering")
)

// Gateways issue connect tokens. Each seals its own, so one that answers is alive, and no key is shared.
type Gateways interface {
	// Live returns the ids of one or more gateways, in the order in which to ask them, or a refusal.
	Live(ctx context.Context) ([]string, error)
	// Seal asks one gateway for a token.
	Seal(ctx context.Context, gateway string, request *pb.TokenRequest) (*pb.Token, error)
}

// issueToken asks each gateway in turn.
func (s *Service) issueToken(ctx context.Context, gateways []string, request *pb.TokenRequest) (*Admission, error) {
	var refused error = errNoGateway
	for _, gateway := range gateways {
		token, err := s.config.Gateways.Seal(ctx, gateway, request)
		if err == nil {
			return &Admission{Presence: request.Presence, Token: token.Token, WebsocketURL: token.WebsocketUrl}, nil
		}
		if refusal.Code(err) != refusal.Unavailable {
			refused = err
		}
	}
	return nil, refused
}

// busGateways are the gateways that send heartbeats.
type busGateways struct {
	node  *node.Node
	beats *catalog.Heartbeats
}

// Live shuffles the gateways, which spreads the players over them.
func (g busGateways) Live(ctx context.Context) ([]string, error) {
	var ids []string
	someAreLive := func() bool {
		for _, beat := range catalog.Fresh(g.beats, g.node.Clock.Now()) {
			if beat.Service == "gateway" {
				ids = append(ids, beat.Id)
			}
		}
		return len(ids) > 0
	}
	wait := gatewayWait
	// After a long outage the heartbeats have expired, and it takes a moment until all are back.
	if g.beats.InDoubt(g.node.Clock.Now()) {
		wait += catalog.SilenceLimit
	}
	ctx, cancel := task.WithTimeout(ctx, wait)
	defer cancel()
	if g.beats.Until(ctx, someAreLive) != nil {
		if g.beats.InDoubt(g.node.Clock.Now()) {
			return nil, errNoHeartbeats
		}
		return nil, errNoGateway
	}
	for i := range ids {
		j := task.IntN(ctx, i+1)
		ids[i], ids[j] = ids[j], ids[i]
	}
	return ids, nil
}

func (g busGateways) Seal(ctx context.Context, gateway string, request *pb.TokenRequest) (*pb.Token, error) {
	token := &pb.Token{}
	return token, bus.Call(ctx, g.node.Bus, g.node.Subjects.Token(gateway), tokenTimeout, request, token)
}
