// Package index orders members by a score, for leaderboards and listings. One [Index] serves any number of boards,
// each of any size. Updates are durable messages and queries are calls, so any hook can make either.
//
// An index is eventually consistent: an update shows a moment after its hook, and is never lost, whatever crashes.
package index

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/indextree"
	"github.com/areamesh/areamesh/pkg/game"
)

// Limits of an index. Going past one refuses the hook.
const (
	// MaxNameBytes bounds the name of a board or of a member.
	MaxNameBytes = 64
	// MaxDataBytes bounds a member's data, as JSON.
	MaxDataBytes = 256
	// MaxScore bounds a score and its negative. Every whole number up to it is exact.
	MaxScore = 1<<53 - 1
)

const (
	// maxIndexName leaves room for what the names of an index's types and calls add to it.
	maxIndexName    = 32
	defaultRemember = 24 * time.Hour
)

// Options describes an index.
type Options struct {
	// Descending puts the highest score first. A board keeps the order that it was made with, until it is dropped.
	Descending bool
	// Remember is how long a removal or a drop outweighs the older updates that are still on their way. It is a day by
	// default, and at least a minute. A removed member takes storage for that long.
	Remember time.Duration
}

// Index is a handle on a set of boards, whose members each have a score and some Data. Use struct{} for none.
type Index[Data any] struct {
	options Options
	// A board is a tree, whose root is a keyed entity of the type boards. Its other nodes are of the type nodes.
	boards, nodes *game.Type
	header        *game.Trait[indextree.Header]
	rows          *game.Record[json.RawMessage]
	rowsName      string
	change        *game.Message[indextree.Message]
	query         *game.Call[Query, Page[Data]]
	search        *game.Call[indextree.Search, Page[Data]]
}

// New declares an index. Its boards are stored under the name, as keyed entities of the types index.NAME and index.NAME.node, so keep it.
func New[Data any](g *game.Game, name string, options Options) *Index[Data] {
	options.Remember = cmp.Or(options.Remember, defaultRemember)
	if name == "" || len(name) > maxIndexName {
		panic(fmt.Sprintf("index: the name %q does not have 1 to %d characters", name, maxIndexName))
	}
	if options.Remember < time.Minute {
		panic(fmt.Sprintf("index: %s is to remember for %v, which is less than a minute", name, options.Remember))
	}
	x := &Index[Data]{options: options}
	x.declare(g, entity.IndexPrefix+name)
	return x
}

// Set puts a member on a board, or gives them a new score and new data. The first member makes the board.
//
// Updates may overtake each other, and the one that was made last counts all the same. That is exact for
// those of one entity. Between entities it goes by the world's clock, and within a tick either may count.
func (x *Index[Data]) Set(c *game.Context, board, member string, score float64, data Data) {
	encoded, err := encodeData(data)
	if err = cmp.Or(checkScore(score), err); err != nil {
		c.Fail(err)
		return
	}
	if score == 0 {
		// JSON would keep the sign of -0.
		score = 0
	}
	x.update(c, board, &indextree.Update{Member: member, Score: score, Data: encoded})
}

// Remove takes a member off a board, if they are on it.
func (x *Index[Data]) Remove(c *game.Context, board, member string) {
	x.update(c, board, &indextree.Update{Member: member, Remove: true})
}

// Drop removes all of a board's members, and frees its storage. Updates that are made afterwards start it again.
func (x *Index[Data]) Drop(c *game.Context, board string) {
	x.send(c, indextree.Message{Board: board, Drop: &indextree.Drop{Version: nextVersion(c)}})
}

func (x *Index[Data]) update(c *game.Context, board string, u *indextree.Update) {
	if err := checkName("member", u.Member); err != nil {
		c.Fail(err)
		return
	}
	u.Version = nextVersion(c)
	x.send(c, indextree.Message{Board: board, Update: u})
}

func (x *Index[Data]) send(c *game.Context, m indextree.Message) {
	if err := checkName("board", m.Board); err != nil {
		c.Fail(err)
		return
	}
	x.change.SendTo(c, x.boards.Key(m.Board), m)
}

func turnOf(c *game.Context) *entity.Turn { return (*entity.Turn)(c) }

// nextVersion goes by the clock, and never goes back for one entity, even if that moves to a host whose clock is behind.
func nextVersion(c *game.Context) uint64 {
	return turnOf(c).Edit(entity.ChangedDurable).NextNumber(c.Now().UnixMilli())
}

func checkName(what, name string) error {
	switch {
	case name == "":
		return game.Refuse("invalid", "the name of a %s is empty", what)
	case len(name) > MaxNameBytes:
		return game.Refuse("invalid", "the name of a %s has %d bytes; the limit is %d", what, len(name), MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return game.Refuse("invalid", "the name of a %s must be UTF-8 without control characters", what)
	}
	return nil
}

func checkScore(score float64) error {
	if math.IsNaN(score) || math.Abs(score) > MaxScore {
		return game.Refuse("invalid", "the score %v is not a number within ±%d", score, int64(MaxScore))
	}
	return nil
}

// encodeData refuses what no client could be sent, since that would spoil every page with the member on it.
func encodeData(data any) ([]byte, error) {
	const what = "a member's data"
	encoded, err := jsonvalue.Encode(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", what, err)
	case len(encoded) > MaxDataBytes:
		return nil, game.Refuse("too_large", "%s is %d bytes; the limit is %d", what, len(encoded), MaxDataBytes)
	}
	return encoded, entity.CheckForClients(what, encoded)
}
