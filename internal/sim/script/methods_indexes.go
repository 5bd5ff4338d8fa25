package script

import (
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/pkg/game/index"
)

// indexSteps is what using an index costs.
const indexSteps = 500

// index returns a handle on an index of the game or the world file, or nil if it has failed the hook.
func (c *call) index(name string) *index.Index[json.RawMessage] {
	if kind := c.world().Rules().Types["index."+name]; kind == nil || !kind.Keyed {
		c.Fail(fmt.Errorf("%s: neither the game nor the world file declares an index %.64q", c.method, name))
		return nil
	}
	if !c.ok(charge(c.thread, indexSteps)) {
		return nil
	}
	// A handle sends by name, so one that is declared in an empty game reaches the real boards.
	return index.New[json.RawMessage](game.New(), name, index.Options{})
}

func (c *call) setScore() {
	var name, board, member string
	var given starlark.Value
	var data payload
	if !c.unpack("index", &name, "board", &board, "member", &member, "score", &given, "data?", &data) {
		return
	}
	score, isNumber := starlark.AsFloat(given)
	if !isNumber {
		c.Fail(fmt.Errorf("set_score: got %.32s, want a number as the score", given))
	} else if x := c.index(name); x != nil {
		x.Set(c.Context, board, member, score, json.RawMessage(data))
	}
}

func (c *call) removeScore() {
	var name, board, member string
	if !c.unpack("index", &name, "board", &board, "member", &member) {
		return
	}
	if x := c.index(name); x != nil {
		x.Remove(c.Context, board, member)
	}
}

func (c *call) dropBoard() {
	var name, board string
	if !c.unpack("index", &name, "board", &board) {
		return
	}
	if x := c.index(name); x != nil {
		x.Drop(c.Context, board)
	}
}

// query returns no index if it has failed the hook.
func (c *call) query() (x *index.Index[json.RawMessage], q index.Query) {
	var name string
	if c.unpack("index", &name, "board", &q.Board, "member?", &q.Member, "around?", &q.Around, "after?", &q.After, "limit?", &q.Limit, "tag?", &q.Tag) {
		x = c.index(name)
	}
	return x, q
}

func (c *call) askIndex() {
	if x, q := c.query(); x != nil {
		x.Ask(c.Context, q)
	}
}

func (c *call) passToIndex() {
	if x, q := c.query(); x != nil {
		// Its error has failed the hook already.
		_, _ = x.Pass(c.Context, q)
	}
}
