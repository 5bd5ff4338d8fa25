// Command areamesh runs, inspects and tests worlds of the stock game.
package main

import (
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/tools/cli"
)

func main() { cli.MainFS(arena.New(), arena.Files(), arena.WorldFile) }
