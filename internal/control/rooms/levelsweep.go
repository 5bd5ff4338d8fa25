package rooms

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
)

// A sweep removes the files of levels that the world in force does not need. It notes each part's revision, then writes
// the world file's header back unchanged, and then removes each part at the revision that it noted.
//
// An apply reads the header, writes every file that the world in force does not need, and replaces the header that it read.
// If it read before the sweep's write, it fails. If it read after, its own writes are later than the revisions that the
// sweep noted, and so survive. No clock is needed for that: catalog.LevelGrace only makes the failure rare.

const (
	levelSweepEvery = time.Minute
	// levelSweepRetry is for a sweep that would free room, and so is wanted as soon as it can write.
	levelSweepRetry = 2 * time.Second
)

// levelSweeper is what the sweeps remember.
type levelSweeper struct {
	inventory *levelstore.Inventory

	lock sync.Mutex
	// abandoned holds the files of applies that ran out of room. Nobody has used them, so they get no grace.
	abandoned map[level.Digest]bool
	hurried   task.Signal
}

// hurry has files removed at once, unless the world in force needs them.
func (w *levelSweeper) hurry(files map[level.Digest]bool) {
	w.lock.Lock()
	if w.abandoned == nil {
		w.abandoned = map[level.Digest]bool{}
	}
	maps.Copy(w.abandoned, files)
	w.lock.Unlock()
	w.hurried.Raise()
}

func (w *levelSweeper) isHurried() bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	return len(w.abandoned) > 0
}

func (w *levelSweeper) takeAbandoned() map[level.Digest]bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	abandoned := w.abandoned
	w.abandoned = nil
	return abandoned
}

// keepSweepingLevels runs until ctx ends.
func (s *Service) keepSweepingLevels(ctx context.Context) {
	for ctx.Err() == nil {
		pause, cancel := task.WithTimeout(ctx, levelSweepEvery)
		// The end of the pause is a reason to sweep too.
		_ = s.sweeper.hurried.Until(pause, s.sweeper.isHurried)
		cancel()
		abandoned := s.sweeper.takeAbandoned()
		err := s.sweepLevels(ctx, abandoned)
		if err == nil || ctx.Err() != nil {
			continue
		}
		s.node.Log.Debug("unused files of levels could not be removed yet", "error", err)
		s.sweeper.hurry(abandoned)
		_ = task.Sleep(ctx, levelSweepRetry)
	}
}

func (s *Service) sweepLevels(ctx context.Context, abandoned map[level.Digest]bool) error {
	ctx, cancel := task.WithTimeout(ctx, bus.ApplyTimeout)
	defer cancel()
	inventory := s.sweeper.inventory
	if err := inventory.CatchUp(ctx); err != nil || inventory.IsEmpty() {
		return err
	}
	grace := func(digest level.Digest) time.Duration {
		if abandoned[digest] {
			return 0
		}
		return catalog.LevelGrace
	}
	// The file that this process has cached says whether there is anything to do, and the stored one decides.
	needed, err := s.filesNeededBy(ctx, s.world())
	if err != nil || len(inventory.Unused(needed, s.node.Clock.Uptime(), grace)) == 0 {
		return err
	}
	needed, err = s.proveNeededFiles(ctx)
	if err != nil {
		return err
	}
	unused := inventory.Unused(needed, s.node.Clock.Uptime(), grace)
	if err := inventory.Remove(ctx, unused); err != nil {
		return err
	}
	s.node.Log.Info("removed the files of levels that are no longer in force", "parts", len(unused))
	return nil
}

// proveNeededFiles names the files of the world in force, and makes every apply fail that is under way in another process.
func (s *Service) proveNeededFiles(ctx context.Context) (map[level.Digest]bool, error) {
	if err := s.applying.Acquire(ctx); err != nil {
		return nil, err
	}
	defer s.applying.Release()
	stored, err := catalog.ReadWorld(ctx, s.node.Store.Rooms)
	if err != nil {
		return nil, err
	}
	needed, err := s.filesNeededBy(ctx, stored.World)
	if err != nil {
		return nil, err
	}
	return needed, catalog.WriteHeader(ctx, s.node.Store.Rooms, stored.Header, stored)
}
