package areasim

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/pkg/game"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
	proc.Patience

	LevelsAhead int `split_words:"true" default:"2000000" desc:"Triangles of the world's levels that each host keeps in memory before an area needs them"`

	// Game is the game to run.
	Game *game.Game `ignored:"true"`
}

func (c Config) hostConfig() host.Config {
	return host.Config{Game: entity.RulesOf(c.Game), Grace: c.Grace, LevelsAhead: c.LevelsAhead}
}

// Run runs the service until ctx ends, and then hands its areas to other hosts, or saves them if there is none.
// If a hook hangs, Run quarantines it and returns an error. The hook is still running then, so the process should end.
func Run(ctx context.Context, config Config) error {
	if err := config.CheckGrace(); err != nil {
		return err
	}
	if config.LevelsAhead < 0 {
		return fmt.Errorf("AREAMESH_LEVELS_AHEAD: %d is negative", config.LevelsAhead)
	}
	if config.Game == nil {
		return errors.New("area-sim was given no game")
	}
	p, err := proc.Start(ctx, "area-sim", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer p.Close()
	bulk, err := p.Connect(ctx, "data")
	if err != nil {
		return err
	}
	// Without a buffer, a note is with the kernel by the time that the area runs, and outlives the process.
	notes, err := p.Connect(ctx, "notes", nats.WriteBufferSize(1))
	if err != nil {
		return err
	}
	hosting := config.hostConfig()
	hosting.Bulk = natsbus.Over(bulk)
	hosting.Notes = natsbus.Over(notes)
	hosting.Observer = newMeters(p, hosting.Game)
	hosting.CPUTime = proc.CPUTime
	hosting.PlaceJob = placeJob
	hosting.Build, err = buildID()
	if err != nil {
		p.Log.Warn("this program cannot read its own file, so only a new version or commit of the game ends a quarantine", "error", err)
	}
	h, err := host.Start(ctx, p.Node, hosting)
	if err != nil {
		return err
	}
	addAreaGauges(p, h.Loads())
	// Without a name the console only shows less.
	machine, _ := os.Hostname()
	if err := p.Ready(ctx, machine); err != nil {
		return err
	}
	return h.RunWatched(ctx)
}
