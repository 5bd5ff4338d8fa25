package content

import (
	"strings"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/worldfile"
)

// freeNames has the game's optional parts give way to the world file. A type of the file extends
// the part's as usual, unless only the part's is keyed, or solid.
func freeNames(rules *entity.Rules, w *worldfile.World) {
	for _, name := range sortedKeys(w.Types) {
		own := rules.Types[name]
		if own != nil && own.Solid && !w.Types[name].Solid {
			rules.FreeType(name)
		}
		if own == nil || !own.Keyed || w.Types[name].Keyed {
			continue
		}
		rules.FreeType(name)
		if rules.Types[name] == nil {
			rules.ReplacedKeyed = append(rules.ReplacedKeyed, name)
		}
	}
	// A script takes every request that has no other hook, so only its text tells which it means to handle.
	if player := w.Types[entity.PlayerType]; player != nil && player.Script != nil {
		rules.FreeRequests(func(name string) bool {
			return strings.Contains(player.Script.Source, `"`+name+`"`) || strings.Contains(player.Script.Source, "'"+name+"'")
		})
	}
}
