package host

import (
	"context"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/holder"
	"github.com/areamesh/areamesh/internal/sim/watchdog"
	"github.com/areamesh/areamesh/schemas"
)

// checkHook is what the watchdog calls the reading of a world file's value by a trait's Go type.
const checkHook = "check"

// TryWatched is [Try] under a watchdog, since a trait's Go type may read the file's values with code of its own.
// If that hangs, TryWatched leaves it running, and returns the hang with a refusal.
func TryWatched(ctx context.Context, dog watchdog.Watchdog, game *entity.Rules, file *worldfile.World, bans *pb.Bans) (*schemas.GameTypes, *watchdog.Hang, error) {
	var watch holder.HookWatch
	nobody := &holder.Resident{Entity: &entity.Entity{}}
	watched := game.WithFitsThrough(func(trait string, check func() error) error {
		isBarred := func(ban *pb.Ban) bool { return ban.Hook.GetHook() == checkHook && ban.Hook.GetName() == trait }
		if slices.ContainsFunc(bans.GetBans(), isBarred) {
			return holder.ErrQuarantined
		}
		watch.Begin("", nobody, checkHook, trait)
		defer watch.End()
		return check()
	})
	var types *schemas.GameTypes
	var err error
	// Only the end of the work, or a hang, ends the wait.
	hang := dog.Run(context.WithoutCancel(ctx), &watch, func() { types, err = Try(watched, file) })
	if hang != nil {
		return nil, hang, refusal.New(refusal.Quarantined, "the game's Go type for trait %s hung on a value of this file", hang.Name)
	}
	return types, nil, err
}

// try ends the host if the game's code hangs, since nothing else would stop that code.
func (h *Host) try(ctx context.Context, file *worldfile.World) (*schemas.GameTypes, error) {
	dog := watchdog.Watchdog{Log: h.Log, CPUTime: h.config.CPUTime}
	types, hang, err := TryWatched(ctx, dog, h.config.Game, file, h.latestBans())
	if hang != nil {
		h.hangs.elsewhere.CompareAndSwap(nil, hang)
		h.hangs.stopWatching()
	}
	return types, err
}
