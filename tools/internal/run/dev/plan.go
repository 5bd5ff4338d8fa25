package dev

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/content"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/services/areasim"
	"github.com/areamesh/areamesh/services/balancer"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/services/session"
	"github.com/areamesh/areamesh/tools/internal/ops/levelcheck"
)

// Configs holds each service's configuration. Start sets NatsURL, WorldName and Ready in all of them.
type Configs struct {
	SceneRoom sceneroom.Config
	Host      areasim.Config
	Balancer  balancer.Config
	Router    migrationrouter.Config
	Session   session.Config
	Gateway   gateway.Config
}

// plan is what Start makes of options that passed every check.
type plan struct {
	name string
	// digest is that of the world file.
	digest uint64
	// warnings are those of its levels.
	warnings []string
	force    bool
	hosts    int
	natsPort int
	// localLogin is a second login address, for this machine's commands when players use another.
	localLogin    string
	pages         string
	withoutRouter bool
	configs       Configs

	dashboard, onLoopback bool
	dashboardPassword     string
}

func newPlan(o Options) (_ *plan, err error) {
	p := &plan{hosts: cmp.Or(o.Hosts, DefaultHosts), withoutRouter: o.WithoutRouter, force: o.Force}
	if err := o.validate(); err != nil {
		return nil, err
	}
	ip, err := ParseListen(cmp.Or(o.Listen, loopback.String()))
	if err != nil {
		return nil, err
	}
	c := &p.configs
	if err := c.load(o.FromEnvironment); err != nil {
		return nil, err
	}
	c.SceneRoom.WorldFile = cmp.Or(o.WorldFile, c.SceneRoom.WorldFile)
	c.SceneRoom.BuiltIn = o.BuiltIn
	c.SceneRoom.BuiltInFolder = o.BuiltInFolder
	c.Host.Game = o.Game
	c.Session.TrustNames = true
	c.Session.Guests = true
	c.Session.LoginsPerAddress = 0
	c.Session.LoginsPerAccount = 0
	c.Session.DownloadsPerAddress = 0

	ports := ports{ip: ip, first: o.Port, embedsNATS: o.NatsURL == ""}
	var gatewayAddresses []string
	for _, address := range ports.gateway() {
		gatewayAddresses = append(gatewayAddresses, address.String())
	}
	c.Gateway.GatewayListen = strings.Join(gatewayAddresses, ",")
	c.Session.LoginListen = ports.at(ip, LoginOffset).String()
	c.Session.BackendListen = cmp.Or(c.Session.BackendListen, netip.AddrPortFrom(loopback, 0).String())
	p.natsPort = int(ports.at(loopback, NATSOffset).Port())
	if ports.hasLocalLogin() {
		p.localLogin = ports.at(loopback, LoginOffset).String()
	}
	p.pages = ports.at(ip, PagesOffset).String()
	p.dashboard = o.Dashboard
	p.dashboardPassword = o.DashboardPassword
	p.onLoopback = ip.IsLoopback()
	// Any port, so that a game's own page works from its development server.
	own := ",http://localhost:*,http://127.0.0.1:*,http://[::1]:*,http://" + net.JoinHostPort(ip.String(), "*")
	c.Session.AllowedOrigins += own
	c.Gateway.AllowedOrigins += own
	if o.Tweak != nil {
		o.Tweak(c)
	}
	file, err := loadWorld(c.SceneRoom, c.Host.Game)
	if err != nil {
		return nil, err
	}
	p.digest = catalog.Digest(file)
	p.warnings = levelcheck.Misplaced(file)
	p.name, err = worldName(c.SceneRoom, file)
	if err != nil {
		return nil, err
	}
	return p, ports.check()
}

func (o Options) validate() error {
	switch {
	case o.Game == nil:
		return errors.New("a world needs a game")
	case o.Hosts < 0 || o.Hosts > MaxHosts:
		return fmt.Errorf("%d hosts is not from 1 to %d", o.Hosts, MaxHosts)
	case o.Port < 0 || o.Port > MaxPort:
		return fmt.Errorf("port %d is not from 0 to %d", o.Port, MaxPort)
	case o.NatsURL == "":
		return nil
	case o.DataDir != "":
		return errors.New("an outside NATS keeps the world's data, so a data folder cannot be used with it")
	}
	if err := natsbus.CheckURLs(o.NatsURL); err != nil {
		return fmt.Errorf("AREAMESH_NATS_URL: %w", err)
	}
	return nil
}

func (c *Configs) load(fromEnvironment bool) error {
	return cmp.Or(
		load(&c.SceneRoom, fromEnvironment), load(&c.Host, fromEnvironment), load(&c.Balancer, fromEnvironment),
		load(&c.Router, fromEnvironment), load(&c.Session, fromEnvironment), load(&c.Gateway, fromEnvironment),
	)
}

func load[C any](config *C, fromEnvironment bool) (err error) {
	*config = proc.Defaults[C]()
	if fromEnvironment {
		*config, err = proc.FromEnvironment[C]()
	}
	return err
}

// loadWorld checks the world file against the game.
func loadWorld(config sceneroom.Config, g *game.Game) (file *worldfile.World, err error) {
	if config.WorldFile != "" {
		file, err = worldfile.Load(config.WorldFile)
	} else {
		file, err = worldfile.ParseIn(config.BuiltInFolder, "the built-in world", config.BuiltIn)
	}
	if err != nil {
		return nil, err
	}
	if _, err := content.Rules(entity.RulesOf(g), file); err != nil {
		return nil, err
	}
	return file, nil
}

// worldName returns the name that scene-room will give the world.
func worldName(config sceneroom.Config, file *worldfile.World) (string, error) {
	shared := proc.Defaults[proc.Config]()
	shared.WorldName = cmp.Or(config.WorldName, file.Name)
	return shared.WorldName, shared.Validate()
}
