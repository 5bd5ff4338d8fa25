package gatewaycore

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/protocol/wire"
)

const tokenLife = 30 * time.Second

// issueToken answers a login's request for a connect token. It runs beside the loop.
func (g *Gateway) issueToken(_ context.Context, request *pb.TokenRequest) (*pb.Token, error) {
	presence := request.Presence
	if g.stopping.Load() {
		return nil, refusal.New(refusal.Unavailable, "the gateway is stopping")
	}
	encoded, err := proto.Marshal(presence)
	if err != nil || presence.GetConnection() == nil || len(encoded) >= netcode.UserDataBytes {
		return nil, refusal.New(refusal.Invalid, "the request does not describe a session")
	}
	if err := g.intake.take(presence.Connection.Session, request.Replaces, g.node.Clock.Uptime()); err != nil {
		return nil, err
	}
	now := g.node.Clock.Now()
	spec := netcode.TokenSpec{
		ProtocolID: wire.ProtocolID, ClientID: presence.Connection.Session,
		Created: now, Expires: now.Add(tokenLife), Timeout: g.config.SilenceLimit, Addresses: g.config.Public,
	}
	spec.UserData[0] = byte(len(encoded))
	copy(spec.UserData[1:], encoded)
	token, err := netcode.NewToken(spec, *g.keys.current.Load(), g.config.Random)
	return &pb.Token{Token: token, WebsocketUrl: g.config.WebSocketURL}, err
}

// presenceIn reads what issueToken sealed in a token, or returns nil.
func presenceIn(userData *[netcode.UserDataBytes]byte) *pb.Presence {
	presence := &pb.Presence{}
	if proto.Unmarshal(userData[1:1+int(userData[0])], presence) != nil || presence.Connection == nil {
		return nil
	}
	return presence
}

// Redeem uses a token up for a connection that is not UDP, and returns whom it was issued to.
func (g *Gateway) Redeem(token []byte) (*pb.Presence, *refusal.Error) {
	_, userData, err := g.server.Redeem(g.now, token)
	if errors.Is(err, netcode.ErrTokenExpired) {
		return nil, refusal.New(refusal.Unauthorized, "the token is over %s old; log in or resume again", tokenLife)
	}
	presence := presenceIn(&userData)
	if err != nil || presence == nil || !g.Hub.Accepts(presence) {
		return nil, refusal.New(refusal.Unauthorized, "the token is not this gateway's, or has been used; log in or resume again")
	}
	return presence, nil
}
