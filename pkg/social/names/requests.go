package names

import (
	"math"
	"time"

	"github.com/areamesh/areamesh/pkg/game"
)

type byName struct {
	Name string `json:"name"`
}

type byID struct {
	Player string `json:"player"`
}

func (n *Names) declareRequests(g *game.Game) {
	OnRequest(g, n, "name_set", n.rename)

	who := game.NewCall[struct{}, Player](g, "names.who").On(n.player, func(c *game.Context, _ game.Sender, _ struct{}) (Player, error) {
		return Player{ID: c.Owner(), Name: n.Of(c)}, nil
	})
	Relay(n, who)
	game.OnPersonalRequest(g, "name_find", func(c *game.Context, in byName) (Player, error) {
		return who.Pass(c, n.Address(in.Name), struct{}{})
	})
	game.OnPersonalRequest(g, "name_of", func(c *game.Context, in byID) (Player, error) {
		return who.Pass(c, n.player.Key(in.Player), struct{}{})
	})
}

func (n *Names) rename(c *game.Context, in byName) (Player, error) {
	name, present := game.CleanText(in.Name), n.shown.Get(c)
	state := n.progress.Get(c)
	wait := time.UnixMilli(state.RenamedAt).Add(n.options.RenameEvery).Sub(c.Now())
	switch err := n.check(c, name); {
	case err != nil:
		return Player{}, err
	case state.Wanted != "":
		return Player{}, game.Refuse("busy", "your name is being changed; ask again in a moment")
	case name == present:
		return Player{ID: c.Owner(), Name: name}, nil
	case state.RenamedAt != 0 && wait > 0:
		return Player{}, game.Refuse("too_soon", "you can change your name again in %.0f s", math.Ceil(wait.Seconds()))
	case keyOf(name) == keyOf(present):
		return n.show(c, name, true), nil
	}
	return n.claim.Pass(c, n.Address(name), n.beginClaim(c, name, true))
}
