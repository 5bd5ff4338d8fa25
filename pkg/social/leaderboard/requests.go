package leaderboard

import (
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
)

// Top is the "leaderboard_top" request.
type Top struct {
	Board string `json:"board"`
	// SeasonsAgo is 0 for the present season.
	SeasonsAgo int `json:"seasonsAgo,omitempty"`
	// After is the Next of the page before. Limit is 10 by default.
	After string `json:"after,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// Rank is the "leaderboard_rank" request, for the player's own entry.
type Rank struct {
	Board      string `json:"board"`
	SeasonsAgo int    `json:"seasonsAgo,omitempty"`
	// Around is how many entries are wanted on each side of it.
	Around int `json:"around,omitempty"`
}

// Description is what "leaderboard_list" says of each board, by its name.
type Description struct {
	LowestFirst bool `json:"lowestFirst"`
	// Seasons holds those that can be read, from the present one back. It is empty if the board has none.
	Seasons []Season `json:"seasons"`
}

func (l *Leaderboards) declareRequests(g *game.Game) {
	game.OnPersonalRequest(g, "leaderboard_top", func(c *game.Context, top Top) (Page, error) {
		b, key, err := l.find(c, top.Board, top.SeasonsAgo)
		if err != nil {
			return Page{}, err
		}
		return b.index().Pass(c, index.After(key, top.After, top.Limit))
	})
	game.OnPersonalRequest(g, "leaderboard_rank", func(c *game.Context, rank Rank) (Page, error) {
		b, key, err := l.find(c, rank.Board, rank.SeasonsAgo)
		if err != nil {
			return Page{}, err
		}
		return b.index().Pass(c, index.Around(key, c.ID().String(), rank.Around))
	})
	game.OnRequest(g, "leaderboard_list", func(c *game.Context, _ struct{}) (map[string]Description, error) {
		list := map[string]Description{}
		for name, b := range l.boards {
			list[name] = b.describe(c)
		}
		return list, nil
	})
}

// find returns a board, and the key of one of its seasons.
func (l *Leaderboards) find(c *game.Context, name string, seasonsAgo int) (*Board, string, error) {
	b := l.boards[name]
	if b == nil {
		return nil, "", game.Refuse("unknown_board", "there is no leaderboard %.40q", name)
	}
	seasons := b.kept(c.Now())
	if seasonsAgo < 0 || seasonsAgo >= len(seasons) {
		return nil, "", game.Refuse("unknown_season", "%s keeps %d past seasons, so none from %d ago", name, len(seasons)-1, seasonsAgo)
	}
	return b, b.key(seasons[seasonsAgo]), nil
}

func (b *Board) describe(c *game.Context) Description {
	d := Description{LowestFirst: b.options.LowestFirst, Seasons: []Season{}}
	if b.options.Seasons != nil {
		d.Seasons = b.kept(c.Now())
	}
	return d
}
