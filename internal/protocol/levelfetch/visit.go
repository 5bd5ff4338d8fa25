package levelfetch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

const (
	// closeDistance is the surroundings, in metres, that a player waits for on entering.
	closeDistance = 16
	// replanDistance is how far a player moves before the pieces are chosen again.
	replanDistance = 8
	// keepMargin keeps a piece that is this much too far, so that walking to and fro loads nothing twice.
	keepMargin = 32
	// secondsAhead is how far along their velocity a player is expected.
	secondsAhead = 4
	// maxWantedBytes bounds the files that are loaded at once. The farthest are left out.
	maxWantedBytes = 64 << 20
	maxWorkers     = 4

	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
)

// visit is a loader's stay in a scene that has files.
type visit struct {
	ctx    context.Context
	cancel context.CancelFunc
	cache  *Cache
	source Source
	scene  *scene

	// Only the loader's caller uses these. close holds the pieces within closeDistance of plannedAt.
	distance  float64
	planned   bool
	plannedAt motion.Vec
	close     []*piece

	// lock covers the rest, and the wishes' fields.
	lock sync.Mutex
	// wishes has one for each piece that the visit holds, the most pressing first.
	wishes    []*wish
	workers   int
	openError error
}

type wish struct {
	*piece
	// rank puts the wishes in order, lowest first.
	rank     float64
	fetching bool
	failures int
	err      error
}

func (v *visit) get(digest level.Digest) ([]byte, error) {
	return v.cache.file(digest, func() ([]byte, error) { return v.source.download(v.ctx, digest) })
}

// pause waits longer after each failure. It varies, so that clients do not all come back at once.
func (v *visit) pause(failures int) {
	longest := min(firstPause<<min(failures-1, 8), longestPause)
	// The caller notices the end of the visit for itself.
	_ = task.Sleep(v.ctx, longest/2+time.Duration(task.IntN(v.ctx, int(longest/2))))
}

// open tries until it succeeds, or the visit ends.
func (v *visit) open(sent *schemas.Geometry) {
	task.Go(v.ctx, func() {
		for failures := 1; v.ctx.Err() == nil; failures++ {
			err := v.scene.open(v.ctx, sent, v.get)
			v.lock.Lock()
			v.openError = err
			v.lock.Unlock()
			if err == nil {
				return
			}
			v.pause(failures)
		}
	})
}

func (v *visit) end() {
	v.cancel()
	v.lock.Lock()
	defer v.lock.Unlock()
	for _, w := range v.wishes {
		w.release()
	}
	v.wishes = nil
	v.cache.leave(v.scene)
}

func (v *visit) follow(player motion.State) (closeIsLoaded bool) {
	c := v.scene.contents.Load()
	if c == nil || c.pieces == nil {
		return c != nil
	}
	if !v.planned || player.Position.Distance(v.plannedAt) > replanDistance {
		v.plan(c.pieces, player)
	}
	return !slices.ContainsFunc(v.close, func(p *piece) bool { return !p.loaded.Load() })
}

// plan chooses the pieces to hold, and has the missing ones fetched.
func (v *visit) plan(all *pieces, player motion.State) {
	v.planned = true
	v.plannedAt = player.Position
	v.close = all.within(player.Position, closeDistance)
	v.lock.Lock()
	defer v.lock.Unlock()
	earlier := v.wishes
	v.wishes = v.choose(all, player)
	for _, w := range v.wishes {
		w.hold()
	}
	for _, w := range earlier {
		w.release()
	}
	for v.workers < maxWorkers && v.nextWish() != nil {
		v.workers++
		task.Go(v.ctx, v.work)
	}
}

func (v *visit) choose(all *pieces, player motion.State) (chosen []*wish) {
	earlier := map[*piece]*wish{}
	for _, w := range v.wishes {
		earlier[w.piece] = w
	}
	ahead := player.Position.Add(player.Velocity.Scale(secondsAhead))
	for _, p := range all.within(player.Position, v.distance+keepMargin) {
		distance := p.distance(player.Position)
		w := earlier[p]
		if w == nil && distance > v.distance {
			continue
		}
		if w == nil {
			w = &wish{piece: p}
		}
		w.rank = distance
		if distance > closeDistance {
			w.rank += p.distance(ahead)
		}
		chosen = append(chosen, w)
	}
	slices.SortStableFunc(chosen, func(a, b *wish) int { return cmp.Compare(a.rank, b.rank) })
	bytes := 0
	for i, w := range chosen {
		bytes += w.bytes
		if bytes > maxWantedBytes && w.rank > closeDistance {
			return chosen[:i]
		}
	}
	return chosen
}

// nextWish returns the most pressing one that no worker has, or nil.
func (v *visit) nextWish() *wish {
	for _, w := range v.wishes {
		if !w.fetching && !w.loaded.Load() {
			return w
		}
	}
	return nil
}

// work loads one piece after another, until none is missing.
func (v *visit) work() {
	for w := v.take(nil); w != nil; w = v.take(w) {
		if err := w.load(v.ctx, v.get); err != nil {
			v.pause(v.noteFailure(w, err))
		}
	}
}

// take gives a worker its next wish in place of the last, which may be nil. Without one the worker has ended.
func (v *visit) take(last *wish) *wish {
	v.lock.Lock()
	defer v.lock.Unlock()
	if last != nil {
		last.fetching = false
	}
	w := v.nextWish()
	if w == nil || v.ctx.Err() != nil {
		v.workers--
		return nil
	}
	w.fetching = true
	return w
}

func (v *visit) noteFailure(w *wish, err error) (failures int) {
	v.lock.Lock()
	defer v.lock.Unlock()
	w.err = err
	w.failures++
	return w.failures
}

func (v *visit) progress() (loaded, wanted int) {
	v.lock.Lock()
	defer v.lock.Unlock()
	for _, w := range v.wishes {
		if w.loaded.Load() {
			loaded++
		}
	}
	return loaded, len(v.wishes)
}

func (v *visit) err() (blocking bool, err error) {
	v.lock.Lock()
	defer v.lock.Unlock()
	if v.scene.contents.Load() == nil {
		return v.openError != nil, v.openError
	}
	for _, w := range v.wishes {
		if w.err != nil && !w.loaded.Load() {
			return w.rank <= closeDistance, w.err
		}
	}
	return false, nil
}
