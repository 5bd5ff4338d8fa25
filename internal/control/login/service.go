// Package login is the logic of the session service. It keeps one live session for each account and the world's
// limit of players, takes characters out of the vault and back, and answers routers for the vault.
// It is told who a player is; proving that is for its caller.
//
// A login waits its turn (queueing.go), stores a session (login.go) and gets a connect token from a gateway. When the client connects, the
// gateway asks for a join (join.go), and when it is gone, the gateway or the area asks for a leave (leave.go).
// Accounts live on shards (accounts.go). This service carries out their bans and erasures (orders.go).
package login

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/control/admission"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/schemas"
)

// Config is what the service is given besides its node. Only Grace is required.
type Config struct {
	// Grace is how long a place is kept for a login that does not connect.
	Grace time.Duration
	// NewEntityID returns an id that was never used, or 0. By default ids come from the world's counter.
	NewEntityID func() uint64
	// SpawnPoint picks one of the start scene's for a character, modulo their number. By default its entity id does.
	SpawnPoint func(entity uint64) uint64
	// IsID reports whether a text can be the id of an account or a player. The default is IsDigest.
	IsID func(text string) bool
	// Gateways issue connect tokens. By default they are found by their heartbeats, and asked over the bus.
	Gateways Gateways
	// NewSessionNumber returns a number above all before it. By default a session's number is the revision that stores it.
	NewSessionNumber func() uint64
	// DeleteRooms destroys the kept rooms of a player who is erased. By default scene-room is asked.
	DeleteRooms func(ctx context.Context, player string) error
	// World returns the world file in force. By default that is the stored one.
	World func() *worldfile.World
	// MaxQueue is the most logins that may wait for room. The default is DefaultMaxQueue.
	MaxQueue int

	// beats is nil if Gateways are given. Only the world's limit then keeps anybody waiting.
	beats *catalog.Heartbeats
}

// Service is a running copy of the service. Its methods may be called side by side.
type Service struct {
	node     *node.Node
	config   Config
	vault    vault.Vault
	recent   *store.Recent
	world    func() *worldfile.World
	maps     *catalog.Maps
	sessions *catalog.Cache[pb.Session]
	index    *sessionIndex
	listing  listing
	plan     atomic.Pointer[heardPlan]

	queue *admission.Queue
	// gauge is nil if the config has no beats.
	gauge *admission.Gauge
	pace  admission.Pace
	// entering counts the logins without a place in the queue that this copy is working on.
	entering atomic.Int64
}

// Start is New and then StartUpkeep.
func Start(ctx context.Context, n *node.Node, config Config) (*Service, error) {
	s, err := New(ctx, n, config)
	if err == nil {
		s.StartUpkeep()
	}
	return s, err
}

// New waits for the world file, and then serves requests until the node stops.
func New(ctx context.Context, n *node.Node, config Config) (_ *Service, err error) {
	// The steps of a login or a logout follow each other within a second. Later, another process has likely written the key.
	recent := &store.Recent{Life: time.Second}
	s := &Service{node: n, recent: recent, vault: vault.Vault{Players: n.Store.Players, Migrations: n.Store.Migrations, Recent: recent}}
	s.config, err = config.withDefaults(ctx, n)
	if err != nil {
		return nil, err
	}
	s.world = config.World
	if s.world == nil {
		s.world, err = catalog.FollowWorld(ctx, n, nil)
		if err != nil {
			return nil, err
		}
	}
	s.maps, err = catalog.FollowMaps(ctx, n, nil)
	if err != nil {
		return nil, err
	}
	s.sessions, err = catalog.Follow(ctx, n, n.Store.Players, sessionPrefix+"*", decodeForMirror, nil)
	if err != nil {
		return nil, err
	}
	s.index = newSessionIndex()
	s.sessions.Observe(s.index.note)
	s.queue, err = admission.Follow(ctx, n)
	if err != nil {
		return nil, err
	}
	if s.config.beats != nil {
		s.gauge = admission.NewGauge(s.config.beats, s.SessionCount)
	}
	return s, errors.Join(
		s.serveAccounts(),
		s.followPlans(),
		node.Handle(n, "vault", n.Subjects.Vault(), s.vault.Call),
		node.Handle(n, "lookup", n.Subjects.Lookup(), s.lookUp),
		node.Handle(n, "join", n.Subjects.Join(), withEmptyAnswer(s.Join)),
		node.Handle(n, "leave", n.Subjects.Leave(), withEmptyAnswer(s.Leave)),
		node.Handle(n, "players", n.Subjects.Console("players"), s.players),
		node.Handle(n, "transfer", n.Subjects.Console("transfer"), s.transfer),
		node.Handle(n, "broadcast", n.Subjects.Console("broadcast"), s.broadcast),
		node.Handle(n, "player", n.Subjects.Console("player"), s.player),
		node.Handle(n, "kick", n.Subjects.Console("kick"), func(ctx context.Context, request *schemas.PlayerRequest) (*schemas.PlayerInfo, error) {
			return s.Kick(ctx, request.Player)
		}),
	)
}

// StartUpkeep ends forgotten sessions and places in the queue, finishes bans and erasures that were cut short, lists old characters
// under their accounts, and records the most players at once, until the node stops.
func (s *Service) StartUpkeep() {
	s.node.Every(time.Second, s.expire)
	s.node.Every(admission.SweepEvery, s.queue.Sweep)
	s.node.Every(reminderAge/2, s.finishOrders)
	s.node.Go(s.listOldCharacters)
	s.node.Go(s.keepPeak)
}

func (c Config) withDefaults(ctx context.Context, n *node.Node) (Config, error) {
	if c.NewEntityID == nil {
		ids, err := catalog.NewIDs(ctx, n)
		if err != nil {
			return c, err
		}
		c.NewEntityID = ids.Next
	}
	c.MaxQueue = cmp.Or(c.MaxQueue, DefaultMaxQueue)
	if c.SpawnPoint == nil {
		c.SpawnPoint = func(entity uint64) uint64 { return entity }
	}
	if c.IsID == nil {
		c.IsID = IsDigest
	}
	if c.DeleteRooms == nil {
		c.DeleteRooms = func(ctx context.Context, player string) error {
			return rooms.DeleteOwned(ctx, n.Bus, n.Subjects, player)
		}
	}
	if c.Gateways == nil {
		beats, err := catalog.FollowHeartbeats(ctx, n)
		if err != nil {
			return c, err
		}
		c.beats = beats
		c.Gateways = busGateways{node: n, beats: beats}
	}
	return c, nil
}

func withEmptyAnswer(handle func(context.Context, *pb.Presence) error) func(context.Context, *pb.Presence) (*emptypb.Empty, error) {
	return func(ctx context.Context, presence *pb.Presence) (*emptypb.Empty, error) {
		return nil, handle(ctx, presence)
	}
}
