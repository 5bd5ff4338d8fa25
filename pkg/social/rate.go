package social

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// Rate limits how often an entity does something. It is a token bucket in one stored number, so it goes wherever its
// entity goes, and outlasts a logout.
type Rate struct {
	burst int
	every time.Duration
	// restedAt is when the bucket will be full again, in Unix microseconds.
	restedAt *game.Trait[int64]
}

// NewRate allows something burst times at once, and then once every so often. It declares a trait with that name.
func NewRate(g *game.Game, name string, burst int, every time.Duration) *Rate {
	return &Rate{burst: burst, every: every, restedAt: game.NewTrait(g, name, int64(0), game.ServerOnly)}
}

// On gives each entity of a type an allowance of its own.
func (r *Rate) On(entities *game.Type) *Rate {
	entities.With(r.restedAt)
	return r
}

// Take uses up one turn of the hook's entity. If that has none left, it returns the refusal "too_fast".
func (r *Rate) Take(c *game.Context) error {
	now, step := c.Now().UnixMicro(), r.every.Microseconds()
	restedAt := max(r.restedAt.Get(c), now) + step
	if restedAt-now > int64(r.burst)*step {
		return game.Refuse("too_fast", "you can do that %d times at once, and then once every %v", r.burst, r.every)
	}
	r.restedAt.Set(c, restedAt)
	return nil
}
