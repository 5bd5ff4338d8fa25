package migrationrouter

import (
	"context"

	"github.com/areamesh/areamesh/internal/control/router"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
}

// Run runs the service until ctx ends.
func Run(ctx context.Context, config Config) error {
	p, err := proc.Start(ctx, "migration-router", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer p.Close()
	if _, err := router.Start(p.Node, router.Config{Observer: newMeters(p)}); err != nil {
		return err
	}
	if err := p.Ready(ctx, ""); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
