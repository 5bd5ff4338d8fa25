package arena

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/social/leaderboard"
	"github.com/areamesh/areamesh/pkg/social/mail"
)

// prizes holds the coins for a season's first places.
var prizes = []int{100, 50, 25}

// declareRanking counts each month's kills of players by players, in all rooms, and mails the best their prizes.
func declareRanking(g *game.Game, boards *leaderboard.Leaderboards, post *mail.Mail[Goods], b *scoreboard) {
	kills := boards.Board("kills", leaderboard.Options{Seasons: leaderboard.Monthly, Winners: len(prizes)})
	b.onKill = append(b.onKill, func(c *game.Context) { kills.Add(c, 1) })
	kills.OnSeasonEnd(func(c *game.Context, _ leaderboard.Season, winners []leaderboard.Entry) {
		for place, winner := range winners {
			text := fmt.Sprintf("You took place %d in the month's kills.", place+1)
			letter := mail.Notice[Goods]{From: "The arena", Text: text, Goods: &Goods{"coin": prizes[place]}}
			if err := post.Send(c, winner.Data.ID, letter); err != nil {
				c.Fail(err)
			}
		}
	})
}
