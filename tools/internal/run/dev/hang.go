package dev

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/sim/host"
	"github.com/areamesh/areamesh/internal/sim/watchdog"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/services/areasim"
)

// runHost does a supervisor's job: it starts a host again that has ended because a hook hung.
func (w *World) runHost(ctx context.Context, config areasim.Config) error {
	for {
		err := areasim.Run(ctx, config)
		hung, isHung := errors.AsType[*host.HungError](err)
		if !isHung {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if hung.Hang.Spinning {
			makeUpForSpinner()
		}
		if w.hung != nil {
			w.hung(hung)
		}
		// The copy has been ready once, and keeps the id that it had then.
		config.Ready = nil
	}
}

var resizing sync.Mutex

// makeUpForSpinner lets Go use one more thread, since a hook that was left spinning has one for good.
// The services would otherwise queue behind it, for 10 ms at a time.
func makeUpForSpinner() {
	resizing.Lock()
	defer resizing.Unlock()
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
}

// try does what a host would with a world file, before there is one.
func (w *World) try(g *game.Game, file *worldfile.World) (*schemas.GameTypes, error) {
	dog := watchdog.Watchdog{Log: w.log, CPUTime: proc.CPUTime}
	types, hang, err := host.TryWatched(context.Background(), dog, entity.RulesOf(g), file, nil)
	if hang != nil {
		watchdog.About(w.log, hang.RunningHook).Error("the game hangs on a value of the world file", "stack", hang.Stack.String())
	}
	return types, err
}
