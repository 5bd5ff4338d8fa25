package balancer

import (
	"context"

	"github.com/areamesh/areamesh/internal/control/balancing"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// Run runs the service until ctx ends.
func Run(ctx context.Context, config Config) error {
	if err := config.validate(); err != nil {
		return err
	}
	p, err := proc.Start(ctx, "balancer", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer p.Close()
	balancingConfig := config.balancingConfig()
	balancingConfig.NATS = natsOf{p}
	s, err := balancing.New(ctx, p.Node, balancingConfig)
	if err != nil {
		return err
	}
	startMeters(p, s)
	if err := p.Ready(ctx, ""); err != nil {
		return err
	}
	s.StartUpkeep()
	<-ctx.Done()
	return nil
}
