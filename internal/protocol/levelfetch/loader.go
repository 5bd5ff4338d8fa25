package levelfetch

import (
	"cmp"
	"context"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// MinDistance is the least that a loader looks around, in metres: enough to keep ahead of a sprint.
	MinDistance = 48
	// maxDistance is the most, also where the view has no limit.
	maxDistance = 512
)

// Loader keeps the files around one player loaded, from scene to scene and across connections. It implements
// clientcore.Files. Its methods never wait, and are for one goroutine at a time; it fetches on goroutines of its own.
type Loader struct {
	ctx      context.Context
	cache    *Cache
	source   Source
	distance float64
	// visit is nil while the scene has no files.
	visit *visit
}

// NewLoader returns a loader that fetches until ctx ends. It loads out to a distance, or to each scene's view distance if that is 0.
func NewLoader(ctx context.Context, cache *Cache, source Source, distance float64) *Loader {
	return &Loader{ctx: ctx, cache: cache, source: source, distance: distance}
}

// Enter leaves the scene before, and starts to fetch what this one needs.
func (l *Loader) Enter(changed *schemas.SceneChanged) {
	sent := changed.Geometry
	file, _ := level.GeometryFile(sent)
	key := level.DigestOf(file)
	if l.visit == nil || l.visit.scene.key != key {
		l.Leave()
		ctx, cancel := task.WithCancel(l.ctx)
		l.visit = &visit{ctx: ctx, cancel: cancel, cache: l.cache, source: l.source, scene: l.cache.enter(key)}
		l.visit.open(sent)
	}
	// A resume, or another room of the same scene, keeps all that is loaded.
	l.visit.distance = min(max(cmp.Or(l.distance, changed.ViewDistance, maxDistance), MinDistance), maxDistance)
	l.visit.planned = false
}

// Leave lets go of the scene, so that the cache can drop what no other loader uses.
func (l *Loader) Leave() {
	if l.visit != nil {
		l.visit.end()
		l.visit = nil
	}
}

// Geometry returns the scene's whole geometry, as a message and for movement, or nils while that is being fetched.
// A level in it has the pieces that are loaded at each moment.
func (l *Loader) Geometry() (*schemas.Geometry, *motion.Geometry) {
	c := l.contents()
	return c.message, c.geometry
}

// Level returns that level, or nil.
func (l *Loader) Level() *motion.Level { return l.contents().level }

func (l *Loader) contents() contents {
	if l.visit != nil {
		if c := l.visit.scene.contents.Load(); c != nil {
			return *c
		}
	}
	return contents{}
}

// Follow fetches what is around the player and ahead of them, and drops what they have left far behind.
// It reports whether their close surroundings are loaded.
func (l *Loader) Follow(player motion.State) bool {
	return l.visit == nil || l.visit.follow(player)
}

// Progress counts the pieces that are wanted around the player, and those of them that are loaded.
func (l *Loader) Progress() (loaded, wanted int) {
	if l.visit == nil {
		return 0, 0
	}
	return l.visit.progress()
}

// Err says why the most pressing file that has failed is still missing, and whether the player may be
// waiting for that file. Each failed try gives a new error.
func (l *Loader) Err() (blocking bool, err error) {
	if l.visit == nil {
		return false, nil
	}
	return l.visit.err()
}
