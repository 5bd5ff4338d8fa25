package leaderboard

import (
	"fmt"

	"github.com/areamesh/areamesh/pkg/game"
)

// score is a character's score in one season of one board. It says enough to be erased even if the game no longer has that board.
type score struct {
	Board       string  `json:"board"`
	LowestFirst bool    `json:"lowestFirst,omitempty"`
	Season      Season  `json:"season,omitzero"`
	Points      float64 `json:"points"`
}

func (l *Leaderboards) declareScores(g *game.Game) {
	l.scores = game.NewRecord[score](g, "leaderboard.scores", game.ServerOnly)
	g.Player().With(l.scores).OnRemove(func(c *game.Context) {
		for key, s := range l.scores.Rows(c) {
			l.index(s.LowestFirst).Remove(c, key, c.ID().String())
		}
	})
	l.names.OnRename(func(c *game.Context, _ string) {
		l.forgetOutdated(c)
		for key, s := range l.scores.Rows(c) {
			l.show(c, key, s)
		}
	})
}

// Score returns the score of the hook's own player in the present season, and whether they have one.
func (b *Board) Score(c *game.Context) (float64, bool) {
	s, scored := b.all.scores.Get(c, b.key(b.seasonAt(c.Now())))
	return s.Points, scored
}

// Add adds to the score of the hook's own player, which starts at 0 in each season.
func (b *Board) Add(c *game.Context, points float64) {
	before, _ := b.Score(c)
	b.Set(c, before+points)
}

// Best is [Board.Set], if the player has no better score in this season.
func (b *Board) Best(c *game.Context, points float64) {
	before, scored := b.Score(c)
	beaten := before >= points
	if b.options.LowestFirst {
		beaten = before <= points
	}
	if !scored || !beaten {
		b.Set(c, points)
	}
}

// Set replaces the score of the hook's own player in the present season. The board shows it a moment later.
// The player may be logged out. A score beyond ±(2^53 − 1) refuses the hook as "invalid".
func (b *Board) Set(c *game.Context, points float64) {
	if !c.Self().IsPlayer() {
		c.Fail(fmt.Errorf("only a player scores on %s; another entity asks the player by a message or a call", b.name))
		return
	}
	s := score{Board: b.name, LowestFirst: b.options.LowestFirst, Season: b.seasonAt(c.Now()), Points: points}
	if _, scored := b.Score(c); !scored && b.options.Seasons != nil {
		b.all.forgetOutdated(c)
		b.all.keeper.tellOfScore(c, b, s.Season)
	}
	b.all.show(c, b.key(s.Season), s)
	b.all.scores.Set(c, b.key(s.Season), s)
}

func (l *Leaderboards) show(c *game.Context, key string, s score) {
	l.index(s.LowestFirst).Set(c, key, c.ID().String(), s.Points, Player{ID: c.Owner(), Name: l.names.Of(c)})
}

// forgetOutdated bounds a character's scores, and keeps a new name from bringing a dropped season back.
func (l *Leaderboards) forgetOutdated(c *game.Context) {
	for key, s := range l.scores.Rows(c) {
		if b := l.boards[s.Board]; b != nil && b.isOutdated(s.Season, c.Now()) {
			l.scores.Remove(c, key)
		}
	}
}
