package index

import (
	"cmp"

	"github.com/areamesh/areamesh/internal/model/indextree"
	"github.com/areamesh/areamesh/pkg/game"
)

// Limits of a query. Going past one refuses the hook.
const (
	// MaxLimit bounds a query's Limit, and MaxAround its Around.
	MaxLimit  = 100
	MaxAround = 25
	// MaxTagBytes bounds a query's Tag.
	MaxTagBytes = 256
)

const defaultLimit = 10

// Query asks about a member if it names one, and otherwise for a page. It can be a client's request as it is.
type Query struct {
	Board  string `json:"board"`
	Member string `json:"member,omitempty"`
	// Around is how many entries are wanted on each side of Member.
	Around int `json:"around,omitempty"`
	// After is the Next of the page before, or empty for the top. Limit is the most entries that are wanted, by default 10.
	After string `json:"after,omitempty"`
	Limit int    `json:"limit,omitempty"`
	// Tag is for the asker, to tell in [Index.OnAnswer] what the query was for.
	Tag string `json:"tag,omitempty"`
}

// Top asks for a board's first entries.
func Top(board string, limit int) Query { return Query{Board: board, Limit: limit} }

// After asks for the page that follows the one whose Next is the cursor.
func After(board, cursor string, limit int) Query {
	return Query{Board: board, After: cursor, Limit: limit}
}

// Rank asks for a member's entry. The page has none if they are not on the board.
func Rank(board, member string) Query { return Around(board, member, 0) }

// Around is [Rank] with some entries on each side of the member's.
func Around(board, member string, each int) Query {
	// An empty name would ask for the top. No member has this one either, and it is refused.
	return Query{Board: board, Member: cmp.Or(member, noMember), Around: each}
}

const noMember = "\x00"

// Page is the answer to any query.
type Page[Data any] struct {
	// Entries is in the board's order, with ties in the order of the members' names. It may have fewer than were asked
	// for, since it must fit in a message.
	Entries []Entry[Data] `json:"entries"`
	// Total counts the board's members.
	Total int `json:"total"`
	// Next is the cursor of what follows. It is empty at the end of the board, and in the answer to [Rank].
	Next string `json:"next,omitempty"`
}

// Entry is a member of a board. The first has rank 1, and no two share one.
type Entry[Data any] struct {
	Rank   int     `json:"rank"`
	Member string  `json:"member"`
	Score  float64 `json:"score"`
	Data   Data    `json:"data"`
}

// Ask makes a query from any hook. Its outcome goes to [Index.OnAnswer] or [Index.OnRefused].
func (x *Index[Data]) Ask(c *game.Context, q Query) {
	if _, err := q.start(); err != nil {
		c.Fail(err)
		return
	}
	x.query.Ask(c, x.boards.Key(q.Board), q)
}

// Pass makes a query from the hook of a request or a call, which is then answered with the page. See [game.Call.Pass].
func (x *Index[Data]) Pass(c *game.Context, q Query) (ignored Page[Data], err error) {
	if _, err := q.start(); err != nil {
		c.Fail(err)
		return ignored, err
	}
	return x.query.Pass(c, x.boards.Key(q.Board), q)
}

// OnAnswer runs on an entity of a type when its query has been answered.
func (x *Index[Data]) OnAnswer(t *game.Type, hook func(c *game.Context, q Query, page Page[Data])) *Index[Data] {
	x.query.OnAnswer(t, func(c *game.Context, _ game.Sender, q Query, page Page[Data]) { hook(c, q, page) })
	return x
}

// OnRefused runs on an entity of a type when its query has been refused. [game.Context.ReturnReason] says why.
// One that is refused as "busy" can be asked again.
func (x *Index[Data]) OnRefused(t *game.Type, hook func(c *game.Context, q Query)) *Index[Data] {
	x.query.OnRefused(t, func(c *game.Context, _ game.Sender, q Query) { hook(c, q) })
	return x
}

// start returns the search that answers a query, or why it is not valid.
func (q Query) start() (none indextree.Search, err error) {
	switch badBoard := checkName("board", q.Board); {
	case badBoard != nil:
		return none, badBoard
	case q.Limit < 0 || q.Limit > MaxLimit:
		return none, game.Refuse("invalid", "a page of %d entries was asked for; the limit is %d", q.Limit, MaxLimit)
	case q.Around < 0 || q.Around > MaxAround:
		return none, game.Refuse("invalid", "%d entries on each side of a member were asked for; the limit is %d", q.Around, MaxAround)
	case len(q.Tag) > MaxTagBytes:
		return none, game.Refuse("invalid", "the tag of a query has %d bytes; the limit is %d", len(q.Tag), MaxTagBytes)
	case q.Member == noMember || q.Member == "" && q.Around > 0:
		return none, checkName("member", "")
	case q.Member == "":
		return indextree.SearchPage(q.Board, q.After, cmp.Or(q.Limit, defaultLimit))
	case q.After != "" || q.Limit != 0:
		return none, game.Refuse("invalid", "a query about a member takes neither a cursor nor a limit")
	}
	return indextree.SearchMember(q.Board, q.Member, q.Around), checkName("member", q.Member)
}
