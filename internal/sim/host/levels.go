package host

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/pkg/motion"
)

// levelLinger is how long a host keeps a level that none of its areas uses, so that clones which come and go read it once.
const levelLinger = time.Minute

// heldLevel is a level that the host has in memory, or is reading.
type heldLevel struct {
	digest level.Digest
	// loaded is nil until all of it is there.
	loaded      *scenery.Level
	stopLoading context.CancelFunc
	// hasEnded is set, and ended raised, once the reading is over, however it went. Any task may use both.
	hasEnded atomic.Bool
	ended    task.Signal
	// users counts the areas that run on it or wait for it, and [levelsAhead]. uses counts each time that it got one.
	users, uses int
	// geometries is by scene. An area takes a setting with another geometry for a change, so each is made once.
	geometries map[string]sceneGeometry
}

type sceneGeometry struct{ bare, whole *motion.Geometry }

// complete adds the level to a scene's setting. A nil level adds nothing.
func (l *heldLevel) complete(bare area.Setting) area.Setting {
	if l == nil {
		return bare
	}
	g := l.geometries[bare.Scene.Name]
	if g.bare != bare.Geometry {
		g = sceneGeometry{bare: bare.Geometry, whole: l.loaded.AddTo(bare.Geometry)}
		l.geometries[bare.Scene.Name] = g
	}
	whole := bare
	whole.Geometry = g.whole
	return whole
}

// settingFor returns an area's setting with its scene's level in it. If the host lacks that level, the area waits
// for it, and its room's map is followed again once it is there.
func (h *Host) settingFor(a *hostedArea, bare area.Setting) (setting area.Setting, ready bool) {
	if a.stage == stageStopped {
		return area.Setting{}, false
	}
	wanted, awaited := h.useLevel(bare.Scene), a.awaitedLevel
	ready = wanted == nil || wanted.loaded != nil
	if ready {
		h.releaseLevel(a.level)
		a.level = wanted
		a.awaitedLevel = nil
		setting = wanted.complete(bare)
	} else {
		a.awaitedLevel = wanted
	}
	h.releaseLevel(awaited)
	if a.awaitedLevel != awaited {
		h.reportChange(a)
	}
	return setting, ready
}

// hasLevelOf reports whether a scene could run at once.
func (h *Host) hasLevelOf(setting area.Setting) bool {
	digest := setting.Scene.LevelDigest()
	return digest.IsZero() || h.levels[digest] != nil && h.levels[digest].loaded != nil
}

// useLevel counts another user of a scene's level, and starts to read it if need be. It returns nil if the scene has none.
func (h *Host) useLevel(scene *worldfile.Scene) *heldLevel {
	digest := scene.LevelDigest()
	if digest.IsZero() {
		return nil
	}
	l := h.levels[digest]
	if l == nil {
		l = h.holdLevel(digest)
		h.startLoading(l, scene.Name)
	}
	l.users++
	l.uses++
	return l
}

func (h *Host) holdLevel(digest level.Digest) *heldLevel {
	h.levels[digest] = &heldLevel{digest: digest, stopLoading: func() {}, geometries: map[string]sceneGeometry{}}
	return h.levels[digest]
}

// releaseLevel counts a user less. The level may be nil.
func (h *Host) releaseLevel(l *heldLevel) {
	if l == nil {
		return
	}
	l.users--
	if l.users > 0 || h.keepsLevels {
		return
	}
	if !slices.Contains(h.build.File.LevelDigests(), l.digest) {
		h.dropLevel(l)
		return
	}
	// The timer holds no pointer to the level, which may be replaced sooner.
	digest, uses := l.digest, l.uses
	task.AfterFunc(h.Life(), levelLinger, func() {
		h.loop.Post(func() {
			if held := h.levels[digest]; held != nil && held.users == 0 && held.uses == uses {
				h.dropLevel(held)
			}
		})
	})
}

func (h *Host) dropLevel(l *heldLevel) {
	l.stopLoading()
	delete(h.levels, l.digest)
}

// startLoading reads and decodes a level off the loop, for as long as that takes.
func (h *Host) startLoading(l *heldLevel, scene string) {
	var ctx context.Context
	ctx, l.stopLoading = task.WithCancel(h.Life())
	h.Go(func(context.Context) {
		began := h.Clock.Uptime()
		loaded, err := h.loadLevel(ctx, l.digest, scene)
		l.hasEnded.Store(true)
		l.ended.Raise()
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			// The same files would fail in the same way, so the areas wait for another world file.
			h.Log.Error("a level cannot be decoded by this release, so its areas wait", "scene", scene, "error", err)
			return
		}
		h.Log.Info("loaded a level", "scene", scene, "level", l.digest.String(), "took", h.Clock.Uptime()-began)
		h.loop.Post(func() {
			l.loaded = loaded
			for _, room := range slices.Sorted(maps.Keys(h.rooms)) {
				if slices.ContainsFunc(h.rooms[room], func(a *hostedArea) bool { return a.awaitedLevel == l }) {
					h.followMap(room)
				}
			}
		})
	})
}

// loadLevel goes on trying until it has read every file. Meanwhile it says why it waits, in the log and among the node's waits.
func (h *Host) loadLevel(ctx context.Context, digest level.Digest, scene string) (*scenery.Level, error) {
	files := level.Files{}
	gather := func() error { return levelstore.From(h.Store.Levels).Gather(ctx, digest, files) }
	if err := h.Await(ctx, "the level of scene "+scene, gather); err != nil {
		return nil, err
	}
	return scenery.Load(digest, files.Get)
}

// Levels counts the levels that the host has in memory. It is for simulations, as is Areas.
func (h *Host) Levels() int { return len(h.levels) }
