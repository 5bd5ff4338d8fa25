package chaos

import (
	"bytes"
	"io/fs"
	"slices"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
)

// IsStockGame reports whether a game has the stock one's hooks and world, and no others. Only then is it known where all wood comes from.
func IsStockGame(g *game.Game, world []byte) bool {
	sameHook := func(a, b entity.Function) bool { return a.HookName == b.HookName }
	withManor, _ := fs.ReadFile(arena.Files(), arena.WorldFile)
	stockWorld := bytes.Equal(world, withManor) || bytes.Equal(world, arena.World())
	return stockWorld && slices.EqualFunc(entity.RulesOf(g).Functions, entity.RulesOf(arena.New()).Functions, sameHook)
}
