package chat

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// A block is the engine's game.Context.Ignore, which stores only an id. So no name is left behind by an erasure or a change of name.

// whom names a player in one of two ways.
type whom struct {
	Name   string `json:"name,omitempty"`
	Player string `json:"player,omitempty"`
}

type blockList struct {
	Players []string `json:"players"`
}

func declareBlocks(g *game.Game, n *names.Names) {
	declareBlockChange(g, n, "block", (*game.Context).Ignore)
	declareBlockChange(g, n, "unblock", (*game.Context).Unignore)
	game.OnPersonalRequest(g, "chat_blocked", func(c *game.Context, _ struct{}) (blockList, error) {
		return blockList{Players: append([]string{}, c.Ignored()...)}, nil
	})
}

func declareBlockChange(g *game.Game, n *names.Names, verb string, change func(c *game.Context, player string)) {
	apply := func(c *game.Context, _ game.Sender, other whom) (whom, error) {
		change(c, other.Player)
		return other, nil
	}
	// The name's entity calls back with the id. An answer would not do, since its hook could not refuse a list that is full.
	byName := game.NewCall[whom, whom](g, "chat."+verb).On(g.Player(), apply)
	names.Resolve(n, byName, func(c *game.Context, from game.Sender, holder string, _ whom) (whom, error) {
		return byName.Pass(c, from, whom{Player: holder})
	})
	game.OnPersonalRequest(g, "chat_"+verb, func(c *game.Context, other whom) (whom, error) {
		switch {
		case (other.Name == "") == (other.Player == ""):
			return whom{}, game.Refuse("invalid", "chat_%s takes either a name or a player's id", verb)
		case other.Name != "":
			return byName.Pass(c, n.Address(other.Name), whom{})
		}
		return apply(c, game.Sender{}, other)
	})
}
