package simulator

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/downloads"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/rooms"
	"github.com/areamesh/areamesh/internal/control/router"
	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/pkg/game"
)

// Service is a service's name, as in its heartbeat.
type Service string

// The services.
const (
	SceneRoom Service = "scene-room"
	Host      Service = "area-sim"
	Router    Service = "migration-router"
	Balancer  Service = "balancer"
	Session   Service = "session"
	Gateway   Service = "gateway"
)

// Configs holds each service's configuration.
type Configs struct {
	SceneRoom rooms.Config
	Host      host.Config
	Router    router.Config
	Balancer  balancing.Config
	Session   login.Config
	Backend   backend.Config
	Gateway   gatewaycore.Settings
	// Socket, if set, makes each gateway's socket, in place of one on the world's Datagrams.
	Socket func(address netip.AddrPort) gatewaycore.Socket
}

// SetGrace sets the grace of hosts and of session, which must agree.
func (c *Configs) SetGrace(grace time.Duration) {
	c.Host.Grace = grace
	c.Session.Grace = grace
}

// defaultConfigs gives each service the defaults that it has in production.
func defaultConfigs(options Options) Configs {
	configs := Configs{
		SceneRoom: rooms.Config{
			File: options.File, Source: catalog.Named, Path: "world.yaml", NameInFile: options.File.Name, CheckScripts: content.Check,
			EmptyRoomLife: 5 * time.Minute, MaxRooms: 20_000, LingeringPerMinute: 10, MaxKeptRooms: 100_000, KeptPerPlayer: 16,
		},
		Host: host.Config{Game: entity.RulesOf(cmp.Or(options.Game, game.New())), LevelsAhead: 2_000_000},
		Balancer: balancing.Config{
			Mode: balancing.ModeAuto, Interval: 30 * time.Second,
			Policy: balance.Policy{Overloaded: 0.8, Underloaded: 0.3, CoolDown: 20 * time.Second, MinSize: 24, MaxEntities: area.MaxEntities},
		},
		Gateway: defaultGateway(),
	}
	configs.SetGrace(30 * time.Second)
	return configs
}

// service says how to run one. run returns once ctx has ended and the service has finished its work.
type service struct {
	name   Service
	copies int
	run    func(ctx context.Context, p *Process, configs Configs) error
}

// services is in the order of starting.
var services = []service{
	{SceneRoom, 1, untilStopped(func(ctx context.Context, p *Process, c Configs) (any, error) {
		return rooms.Start(ctx, p.Node, c.SceneRoom)
	})},
	{Host, 2, runHost},
	{Router, 1, untilStopped(func(_ context.Context, p *Process, c Configs) (any, error) { return router.Start(p.Node, c.Router) })},
	{Balancer, 1, untilStopped(func(ctx context.Context, p *Process, c Configs) (any, error) {
		return balancing.Start(ctx, p.Node, c.Balancer)
	})},
	{Session, 1, untilStopped(startSession)},
	{Gateway, 1, runGateway},
}

func serviceNamed(name Service) service {
	i := slices.IndexFunc(services, func(s service) bool { return s.name == name })
	if i < 0 {
		panic("there is no service " + name)
	}
	return services[i]
}

// untilStopped runs a service that has no loop of its own. Instance is what start returns.
func untilStopped(start func(context.Context, *Process, Configs) (any, error)) func(context.Context, *Process, Configs) error {
	return func(ctx context.Context, p *Process, configs Configs) error {
		instance, err := start(ctx, p, configs)
		if err != nil {
			return err
		}
		p.Instance = instance
		if err := p.StartHeartbeat(ctx, ""); err != nil {
			return err
		}
		task.AwaitEnd(ctx)
		return nil
	}
}

// startSession returns the *login.Service. The backend's part is reached by its subjects.
func startSession(ctx context.Context, p *Process, configs Configs) (any, error) {
	logins, err := login.Start(ctx, p.Node, configs.Session)
	if err != nil {
		return nil, err
	}
	p.downloads = downloads.Start(p.Node)
	configs.Backend.Shards = logins.Shards
	configs.Backend.IsPlayerID = login.IsDigest
	_, err = backend.Start(p.Node, configs.Backend)
	return logins, err
}

// runHost makes Instance the *host.Host.
func runHost(ctx context.Context, p *Process, configs Configs) error {
	h, err := host.Start(ctx, p.Node, configs.Host)
	if err != nil {
		return err
	}
	p.Instance = h
	if err := p.StartHeartbeat(ctx, ""); err != nil {
		return err
	}
	return h.RunWatched(ctx)
}
