package index

import (
	"encoding/json"
	"fmt"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/indextree"
	"github.com/areamesh/areamesh/pkg/game"
)

// This file runs each node of a tree as a keyed entity: a step of the tree is one hook.

const sweepTimer = "sweep"

func (x *Index[Data]) declare(g *game.Game, name string) {
	x.rowsName = name + ".rows"
	x.header = game.NewTrait(g, name+".header", indextree.Header{}, game.ServerOnly)
	x.rows = game.NewRecord[json.RawMessage](g, x.rowsName, game.ServerOnly)
	x.boards = g.Type(name, x.header, x.rows).Keyed()
	x.nodes = g.Type(name+entity.IndexNodeSuffix, x.header, x.rows).Keyed()
	x.change = game.NewMessage[indextree.Message](g, name+".change")
	x.search = game.NewCall[indextree.Search, Page[Data]](g, name+".search")
	x.query = game.NewCall[Query, Page[Data]](g, name+".query").On(x.boards, x.onQuery)
	for _, kind := range []*game.Type{x.boards, x.nodes} {
		x.change.On(kind, x.onChange)
		x.search.On(kind, x.onSearch)
		kind.OnTimer(sweepTimer, x.onSweep)
	}
}

func (x *Index[Data]) address(board, id string) game.Address {
	if id == indextree.Root {
		return x.boards.Key(board)
	}
	return x.nodes.Key(indextree.Key(board, id))
}

// load reads the rows as they are stored. The tree decodes only the few that a step needs.
func (x *Index[Data]) load(c *game.Context) *indextree.Step {
	s := &indextree.Step{
		Shape: indextree.Standard, Descending: x.options.Descending, Refit: refit[Data],
		NewID: func() string { return indextree.RandomID(c.Rand()) },
	}
	self := turnOf(c).Self()
	if self.Type == x.nodes.Name() {
		s.ID = indextree.IDOf(c.Key())
	}
	s.Node.Header = x.header.Get(c)
	stored := self.Record(x.rowsName).Rows
	s.Node.Rows = make([]indextree.Row, 0, stored.Len()+2)
	for row := range stored.All() {
		s.Node.Rows = append(s.Node.Rows, indextree.Row{Key: row.Key, Value: row.Value})
	}
	return s
}

func (x *Index[Data]) save(c *game.Context, s *indextree.Step) {
	x.header.Set(c, s.Node.Header)
	for _, key := range s.Changed {
		if value := s.Value(key); value != nil {
			x.rows.Set(c, key, value)
		} else {
			x.rows.Remove(c, key)
		}
	}
	for _, sent := range s.Sent {
		x.change.SendTo(c, x.address(sent.Message.Board, sent.To), sent.Message)
	}
	if !s.Node.NeedsSweep() {
		c.Cancel(sweepTimer)
	} else if s.PostponeSweep || !c.Waiting(sweepTimer) {
		c.After(sweepTimer, x.options.Remember/(indextree.Sweeps-1))
	}
}

func (x *Index[Data]) onChange(c *game.Context, _ game.Sender, m indextree.Message) error {
	s := x.load(c)
	s.Handle(m)
	x.save(c, s)
	if err := turnOf(c).Failure(); err != nil {
		// A refusal, such as that of a full shard, would send the message back. After any other failure it is offered again.
		turnOf(c).Explain(fmt.Errorf("the change must wait: %s", err.Error()))
	}
	return nil
}

func (x *Index[Data]) onSweep(c *game.Context) {
	s := x.load(c)
	s.Sweep()
	x.save(c, s)
}

func (x *Index[Data]) onQuery(c *game.Context, from game.Sender, q Query) (page Page[Data], err error) {
	search, err := q.start()
	if err != nil {
		return page, err
	}
	return x.onSearch(c, from, search)
}

func (x *Index[Data]) onSearch(c *game.Context, _ game.Sender, search indextree.Search) (page Page[Data], err error) {
	found, next, err := x.load(c).Search(&search)
	if err != nil {
		return page, err
	}
	if found == nil {
		return x.search.Pass(c, x.address(search.Board, next), search)
	}
	page = Page[Data]{Entries: make([]Entry[Data], 0, len(found.Entries)), Total: found.Total, Next: found.Next}
	for _, e := range found.Entries {
		page.Entries = append(page.Entries, Entry[Data]{Rank: e.Rank, Member: e.Member, Score: e.Score, Data: decodeData[Data](e.Data)})
	}
	return page, nil
}

// decodeData takes what fits of data that was set under an earlier type. What is stored stays whole.
func decodeData[Data any](stored json.RawMessage) (data Data) {
	_ = json.Unmarshal(stored, &data)
	return data
}

// refit gives stored data the size that it will have in a page.
func refit[Data any](stored json.RawMessage) json.RawMessage {
	encoded, err := jsonvalue.Encode(decodeData[Data](stored))
	if err != nil {
		return stored
	}
	return encoded
}
