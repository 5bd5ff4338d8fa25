package play

import (
	"fmt"
	"strings"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

type outfit struct {
	Hat  string
	Size float64
}

// playground is the valley with a game that has a field of every kind.
func playground() worldtest.Options {
	options := valley(roomy)
	g := options.Game
	var (
		awake  = game.NewTrait(g, "awake", false, game.High)
		count  = game.NewTrait(g, "count", 0)
		volume = game.NewTrait(g, "volume", 0.5, game.Batched, game.Volatile)
		motto  = game.NewTrait(g, "motto", "", game.Low)
		badge  = game.NewTrait(g, "badge", []byte{0})
		home   = game.NewTrait(g, "home", motion.Vec{})
		dress  = game.NewTrait(g, "outfit", outfit{})
		diary  = game.NewTrait(g, "diary", "", game.OwnerOnly)
		secret = game.NewTrait(g, "secret", "classified", game.ServerOnly)
		bag    = game.NewRecord[int](g, "bag")
		noise  = game.NewEvent[string]("noise")
	)
	volume.OwnerWrites(func(_ *game.Context, v float64) error {
		if v > 11 {
			return game.Refuse("too_loud", "%v is above 11", v)
		}
		return nil
	})
	home.OwnerWrites(func(*game.Context, motion.Vec) error { return nil })
	g.Player().With(awake, count, volume, motto, badge, home, dress, diary, secret, bag)
	game.OnRequest(g, "wake", func(c *game.Context, words string) (bool, error) {
		awake.Set(c, true)
		count.Set(c, 1<<53-1)
		motto.Set(c, words)
		badge.Set(c, []byte{0, 255})
		dress.Set(c, outfit{"cap", 7.5})
		diary.Set(c, "private")
		secret.Set(c, "classified too")
		return true, nil
	})
	game.OnRequest(g, "pack", func(c *game.Context, rows map[string]int) (bool, error) {
		for key, n := range rows {
			if n == 0 {
				bag.Remove(c, key)
			} else {
				bag.Set(c, key, n)
			}
		}
		return true, nil
	})
	// The answer is the number that came before.
	game.OnRequest(g, "number", func(c *game.Context, n int) (int, error) {
		before := count.Get(c)
		count.Set(c, n)
		return before, nil
	})
	game.OnRequest(g, "jump", func(c *game.Context, to motion.Vec) (bool, error) {
		c.Teleport(to)
		return true, nil
	})
	game.OnRequest(g, "divide", func(c *game.Context, by float64) (bool, error) {
		count.Set(c, -1)
		volume.Set(c, 1/by)
		return true, nil
	})
	game.OnRequest(g, "din", func(c *game.Context, events int) (bool, error) {
		for range events {
			noise.ToSelf(c, strings.Repeat("x", 8000))
		}
		return true, nil
	})
	return options
}

// rawCall's data goes out as it prints, JSON or not.
func rawCall(id, name string, data any) *schemas.Request {
	return &schemas.Request{Id: id, Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Name: name, Data: fmt.Append(nil, data)}}}
}

func awaitTrait(w *worldtest.World, viewer *worldtest.Player, entity uint64, name, want string) {
	w.Await(func() error {
		e, _ := viewer.Entity(entity)
		return worldtest.Unless(string(e.Traits[name]) == want, "%s is seen as %s, want %s", name, e.Traits[name], want)
	})
}
