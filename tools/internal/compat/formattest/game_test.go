package formattest

import (
	"time"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
)

const guildType, guildKey = "sample_guild", "Oaks 🌳"

// sampleGame is the stock game with one keyed entity, which has a row and a timer.
func sampleGame() *game.Game {
	g := arena.New()
	members := game.NewRecord[bool](g, "sample_members")
	guild := g.Type(guildType, members).Keyed().OnTimer("dues", func(*game.Context) {})
	found := game.NewCall[struct{}, bool](g, "sample_found").On(guild, func(c *game.Context, from game.Sender, _ struct{}) (bool, error) {
		members.Set(c, from.Owner, true)
		c.After("dues", 24*time.Hour)
		return true, nil
	})
	list := game.NewCall[struct{}, []string](g, "sample_members").On(guild, func(c *game.Context, _ game.Sender, _ struct{}) (players []string, _ error) {
		for player := range members.Rows(c) {
			players = append(players, player)
		}
		return players, nil
	})
	game.OnRequest(g, "sample_found", func(c *game.Context, none struct{}) (bool, error) { return found.Pass(c, guild.Key(guildKey), none) })
	game.OnRequest(g, "sample_members", func(c *game.Context, none struct{}) ([]string, error) { return list.Pass(c, guild.Key(guildKey), none) })
	return g
}
