// Package areasim is the service that runs areas, and so a game's rules.
// A game's production binary is one line:
//
//	func main() { areasim.Main(mygame.New()) }
package areasim

import (
	"context"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/pkg/game"
)

// Main runs the service as a process of its own, configured by the environment.
func Main(g *game.Game) {
	proc.Main("area-sim", func(ctx context.Context, config Config) error {
		config.Game = g
		return Run(ctx, config)
	})
}
