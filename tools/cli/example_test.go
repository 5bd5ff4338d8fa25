package cli_test

import (
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/tools/cli"
)

// This is the whole main function of a binary that has every command, for the stock game with one
// request added.
func Example() {
	g := arena.New()
	game.OnRequest(g, "where", func(c *game.Context, _ struct{}) (string, error) { return c.Scene(), nil })
	cli.Main(g, arena.World())
}
