package areasim

import (
	"context"
	"errors"
	"os"

	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/node"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/pkg/game"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
	proc.Patience

	// Game is the game to run.
	Game *game.Game `ignored:"true"`
}

// Run runs the service until ctx ends, and then hands its areas to other hosts, or saves them if there is none.
func Run(ctx context.Context, config Config) error {
	if err := config.CheckGrace(); err != nil {
		return err
	}
	if config.Game == nil {
		return errors.New("area-sim was given no game")
	}
	p, err := proc.Start(ctx, "area-sim", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer p.Close()
	h := newHost(p, config.Grace)
	defer close(h.stopped)
	h.dataConn, err = p.Connect(ctx, "data")
	if err != nil {
		return err
	}
	h.data.Bus = natsbus.Over(h.dataConn)
	h.ids, err = catalog.NewIDs(ctx, p.Node)
	if err != nil {
		return err
	}
	if err := h.serveTry(ctx, entity.RulesOf(config.Game)); err != nil {
		return err
	}
	if err := h.followWorld(ctx, entity.RulesOf(config.Game)); err != nil {
		return err
	}
	h.atlas, err = catalog.FollowMaps(ctx, p.Node, h.changes.Add)
	if err != nil {
		return err
	}
	h.startMeters()
	h.roster, err = catalog.FollowHeartbeats(ctx, p.Node)
	if err != nil {
		return err
	}
	if err := node.Handle(p.Node, "drain", p.Subjects.Drain(p.ID), h.serveDrain); err != nil {
		return err
	}
	if err := node.Handle(p.Node, "report", p.Subjects.Report(p.ID), h.serveReport); err != nil {
		return err
	}
	if err := h.listenForRecorders(); err != nil {
		return err
	}
	if err := h.listenForMail(); err != nil {
		return err
	}
	machine, _ := os.Hostname()
	if err := p.Ready(ctx, machine); err != nil {
		return err
	}
	p.Go(h.hookLog.watchForBlocking)
	h.run(ctx)
	return nil
}
