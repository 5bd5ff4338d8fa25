package names

import "github.com/areamesh/areamesh/pkg/game"

// maxRounds keeps a waiting request well within the passes that the engine allows.
const maxRounds = 10

type waiting[In any] struct {
	In     In  `json:"in"`
	Rounds int `json:"rounds"`
}

// OnRequest is [game.OnRequest] for a hook that uses the player's name. A request that comes right after their first
// login waits a moment for that. The hook's answer must fit a call's.
func OnRequest[In, Out any](g *game.Game, n *Names, request string, hook func(c *game.Context, in In) (Out, error)) {
	// The request follows the claim to the name's entity and back, which takes as long as the claim does.
	follow := game.NewCall[waiting[In], Out](g, "names.wait."+request).OnlineOnly()
	try := func(c *game.Context, _ game.Sender, w waiting[In]) (Out, error) {
		wanted := n.progress.Get(c).Wanted
		if n.Has(c) || wanted == "" || w.Rounds == maxRounds {
			return hook(c, w.In)
		}
		w.Rounds++
		return follow.Pass(c, n.Address(wanted), w)
	}
	follow.On(n.player, try).On(n.registry, func(c *game.Context, from game.Sender, w waiting[In]) (Out, error) {
		return follow.Pass(c, from, w)
	})
	game.OnPersonalRequest(g, request, func(c *game.Context, in In) (Out, error) { return try(c, game.Sender{}, waiting[In]{In: in}) })
}
