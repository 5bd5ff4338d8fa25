package host

import (
	"context"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/schemas"
)

// A host may be given an area of any scene at any moment: by a move, a split, a failover or a new clone. Players would
// stand still while it read the level. So it reads the world's levels ahead, as many as Config.LevelsAhead allows.

const (
	// trianglesPerPatch is what a patch of terrain counts as, since it takes about as much memory.
	trianglesPerPatch = 1000
	// aheadPatience is how long one level that is slow to come, or lost, holds up the next.
	aheadPatience = 10 * time.Second
)

// levelsAhead is the levels that a host keeps whether or not it has an area on them. It counts as a user of each.
type levelsAhead struct {
	held []*heldLevel
	// stop is nil until the host first reads ahead.
	stop context.CancelFunc
}

// readLevelsAhead exchanges the levels that the host keeps for those of the world file in force.
func (h *Host) readLevelsAhead() {
	if h.ahead.stop != nil {
		h.ahead.stop()
	}
	// Those that are still wanted linger until they are used again.
	for _, l := range h.ahead.held {
		h.releaseLevel(l)
	}
	h.ahead = levelsAhead{}
	file := h.build.File
	if h.config.LevelsAhead <= 0 || len(file.LevelDigests()) == 0 {
		return
	}
	var ctx context.Context
	ctx, h.ahead.stop = task.WithCancel(h.Life())
	h.Go(func(context.Context) { h.readThoseThatFit(ctx, file) })
}

// readThoseThatFit runs off the loop. It reads one level at a time, to leave the processors and the connection to the areas.
func (h *Host) readThoseThatFit(ctx context.Context, file *worldfile.World) {
	room := h.config.LevelsAhead
	seen := map[level.Digest]bool{}
	for _, name := range slices.Concat([]string{file.Start}, file.SceneNames()) {
		scene := file.Scenes[name]
		if !scene.HasLevel() || seen[scene.Level.Digest] {
			continue
		}
		seen[scene.Level.Digest] = true
		turn, cancel := task.WithTimeout(ctx, aheadPatience)
		size, err := h.sizeOfLevel(turn, scene)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			h.Log.Warn("a level cannot be read ahead", "scene", name, "error", err)
		case size > room:
			h.Log.Info("a level is past AREAMESH_LEVELS_AHEAD, and is read when an area needs it", "scene", name, "triangles", size)
		default:
			room -= size
			h.keepLevelOf(ctx, turn, scene)
		}
		cancel()
	}
}

// sizeOfLevel returns the triangles that a scene's level counts as. It goes on trying until ctx ends.
func (h *Host) sizeOfLevel(ctx context.Context, scene *worldfile.Scene) (int, error) {
	var index *schemas.LevelIndex
	err := h.Await(ctx, "the index of the level of scene "+scene.Name, func() (err error) {
		index, err = levelstore.From(h.Store.Levels).Index(ctx, scene.Level.Digest)
		return err
	})
	return int(index.GetTriangles()) + trianglesPerPatch*len(index.GetTerrain().GetPatches()), err
}

// keepLevelOf has the loop keep a scene's level, unless ctx has ended by then. It waits for the level until turn ends.
func (h *Host) keepLevelOf(ctx, turn context.Context, scene *worldfile.Scene) {
	var l *heldLevel
	err := h.onLoop(ctx, func() {
		if ctx.Err() == nil {
			l = h.useLevel(scene)
			h.ahead.held = append(h.ahead.held, l)
		}
	})
	if err == nil && l != nil {
		// The level goes on loading, even if it takes longer.
		_ = l.ended.Until(turn, l.hasEnded.Load)
	}
}
