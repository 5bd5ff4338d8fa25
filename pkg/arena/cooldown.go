package arena

import (
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

// cooldown limits how often a player does something. It is a trait, so that crossing a border does
// not reset it, and a volatile one, so that a shot does not cost a write to the journal.
type cooldown struct {
	readyAt *game.Trait[int64]
	every   time.Duration
}

func newCooldown(g *game.Game, name string, every time.Duration) cooldown {
	readyAt := game.NewTrait(g, name, int64(0), game.ServerOnly, game.Volatile)
	g.Player().With(readyAt)
	return cooldown{readyAt, every}
}

// use reports whether the wait is over, and if so starts the next.
func (d cooldown) use(c *game.Context) bool {
	ready := c.Now().UnixMilli() >= d.readyAt.Get(c)
	if ready {
		d.readyAt.Set(c, c.Now().Add(d.every).UnixMilli())
	}
	return ready
}
