// Package leaderboard ranks players by a score, for ever or season by season. A character keeps its own scores,
// and copies each change to an index, which clients read.
package leaderboard

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
	"github.com/areamesh/areamesh/pkg/social/names"
)

// Limits of a game's boards. Going past one panics.
const (
	MaxBoards  = 32
	MaxKeep    = 24
	MaxWinners = 100
)

const (
	defaultKeep    = 3
	defaultWinners = 10
)

// Options describes a board. The zero value has the highest score first, and no seasons.
type Options struct {
	// LowestFirst suits times and strokes. Scores stay in the order that they were made under, so give a board a new name to change it.
	LowestFirst bool
	// Seasons, if set, has everybody start afresh from time to time.
	Seasons Seasons
	// Keep is how many past seasons can be read, by default 3. Older ones are dropped.
	Keep int
	// Winners is how many entries [Board.OnSeasonEnd] gets, by default 10.
	Winners int
}

// Player says whose entry it is.
type Player struct {
	ID   string `json:"player"`
	Name string `json:"name"`
}

// Entry is a place on a board. Its Member is the character's entity id. An index keeps its members' names for a while after
// their removal, and that id, unlike the player's, means nothing once the character is erased.
type Entry = index.Entry[Player]

// Page is the answer to "leaderboard_top" and "leaderboard_rank".
type Page = index.Page[Player]

// Leaderboards holds all of a game's boards.
type Leaderboards struct {
	names  *names.Names
	boards map[string]*Board
	// Each season of each board is a board of one of these.
	highest, lowest *index.Index[Player]
	scores          *game.Record[score]
	keeper          *keeper
}

// Add declares the requests that read boards. [Leaderboards.Board] declares each board.
func Add(g *game.Game, n *names.Names) *Leaderboards {
	l := &Leaderboards{
		names:   n,
		boards:  map[string]*Board{},
		highest: index.New[Player](g, "leaderboard.highest", index.Options{Descending: true}),
		lowest:  index.New[Player](g, "leaderboard.lowest", index.Options{}),
	}
	l.declareScores(g)
	l.declareRequests(g)
	l.keeper = declareKeeper(g, l)
	return l
}

func (l *Leaderboards) index(lowestFirst bool) *index.Index[Player] {
	if lowestFirst {
		return l.lowest
	}
	return l.highest
}

// Board is a handle on one board.
type Board struct {
	all         *Leaderboards
	name        string
	options     Options
	onSeasonEnd []func(*game.Context, Season, []Entry)
}

var boardName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,31}$`)

// Board declares a board. Scores are stored under the name, so keep it.
func (l *Leaderboards) Board(name string, options Options) *Board {
	options.Keep = cmp.Or(options.Keep, defaultKeep)
	options.Winners = cmp.Or(options.Winners, defaultWinners)
	switch {
	case !boardName.MatchString(name):
		panic(fmt.Sprintf("leaderboard: the name %q is not a letter followed by up to 31 letters, digits, _, . or -", name))
	case l.boards[name] != nil:
		panic(fmt.Sprintf("leaderboard: %s is declared twice", name))
	case len(l.boards) == MaxBoards:
		panic(fmt.Sprintf("leaderboard: a game has at most %d boards", MaxBoards))
	case options.Keep < 1 || options.Keep > MaxKeep:
		panic(fmt.Sprintf("leaderboard: %s keeps %d past seasons, which is not from 1 to %d", name, options.Keep, MaxKeep))
	case options.Winners < 1 || options.Winners > MaxWinners:
		panic(fmt.Sprintf("leaderboard: %s has %d winners, which is not from 1 to %d", name, options.Winners, MaxWinners))
	}
	l.boards[name] = &Board{all: l, name: name, options: options}
	return l.boards[name]
}

// OnSeasonEnd runs once for each season in which anybody scored, 10 s after its end, with the first entries. It runs on
// a keyed entity, so it reaches the winners by mail or by a call. If it fails it is tried again, and the season is kept meanwhile.
func (b *Board) OnSeasonEnd(hook func(c *game.Context, season Season, winners []Entry)) *Board {
	if b.options.Seasons == nil {
		panic(fmt.Sprintf("leaderboard: %s has no seasons, so none will end", b.name))
	}
	b.onSeasonEnd = append(b.onSeasonEnd, hook)
	return b
}

func (b *Board) index() *index.Index[Player] { return b.all.index(b.options.LowestFirst) }

// key names one season of the board: in its index, and among a character's scores.
func (b *Board) key(season Season) string { return fmt.Sprintf("%s/%d", b.name, season.Start) }
