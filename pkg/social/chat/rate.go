package chat

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// rate is a token bucket in one stored number, so it goes wherever its entity goes.
type rate struct {
	burst int
	every time.Duration
	// restedAt is when the bucket will be full again, in Unix microseconds.
	restedAt *game.Trait[int64]
}

func newRate(g *game.Game, name string, burst int, every time.Duration) rate {
	return rate{burst: burst, every: every, restedAt: game.NewTrait(g, name, int64(0), game.ServerOnly)}
}

// take uses up one token of the hook's entity, or reports that it has none.
func (r rate) take(c *game.Context) bool {
	now, step := c.Now().UnixMicro(), r.every.Microseconds()
	restedAt := max(r.restedAt.Get(c), now) + step
	if restedAt-now > int64(r.burst)*step {
		return false
	}
	r.restedAt.Set(c, restedAt)
	return true
}
