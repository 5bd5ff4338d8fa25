package social

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
)

// NewToken returns a text that names one thing, such as a letter or a membership, and says nothing of who made it.
// Tokens sort by the time of their making. They can be guessed, so they are no secrets.
func NewToken(c *game.Context) string {
	return fmt.Sprintf("%011x%016x", c.Now().UnixMilli(), c.Rand().Uint64()^uint64(c.ID()))
}
