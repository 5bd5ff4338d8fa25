package simulator

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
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
	Gateway gatewaycore.Settings
}

// defaultConfigs gives each service the defaults that it has in production.
func defaultConfigs(Options) Configs { return Configs{Gateway: defaultGateway()} }

// service says how to run one. run returns once ctx has ended and the service has finished its work.
type service struct {
	name   Service
	copies int
	run    func(ctx context.Context, p *Process, configs Configs) error
}

// services is in the order of starting.
var services = []service{
	{Gateway, 1, runGateway},
}

func serviceNamed(name Service) service {
	i := slices.IndexFunc(services, func(s service) bool { return s.name == name })
	if i < 0 {
		panic("there is no service " + name)
	}
	return services[i]
}
