package indextree

import (
	"slices"
	"strings"
)

// childBytes is about the size of a branch's row.
const childBytes = 64

// Build returns the nodes, by id, of a board that has had one update that sets each member. Its nodes are three quarters
// full, as they are on average after random updates. It is for benchmarks, which cannot wait for a million messages.
func Build(shape Shape, descending bool, board string, updates []Update, newID func() string) map[string]*Node {
	nodes := map[string]*Node{}
	top := &Node{Header: Header{Board: board, Tree: newID(), Descending: descending}}
	for _, u := range updates {
		top.Rows = append(top.Rows,
			Row{memberPrefix + u.Member, encode(member{Version: u.Version, Score: u.Score, Data: u.Data})},
			Row{top.Header.placeKey(u.Score, u.Member, u.Version), encode(place{Count: 1, Data: u.Data})})
	}
	slices.SortFunc(top.Rows, func(a, b Row) int { return strings.Compare(a.Key, b.Key) })
	rootLimit, limit := shape.Leaf, shape.Leaf
	for top.Size() > rootLimit {
		parts := top.parts(top.cut(limit * 3 / 4))
		top.Rows = nil
		top.Header.Level++
		for _, part := range parts {
			id := newID()
			if len(parts)*childBytes <= shape.Root {
				id += besideRoot
			}
			part.Header.Told = &Status{Count: countOf(part.Rows)}
			nodes[id] = part
			top.Rows = append(top.Rows, Row{part.Header.Anchor, encode(child{ID: id, Count: countOf(part.Rows)})})
		}
		rootLimit, limit = shape.Root, shape.Branch
	}
	nodes[Root] = top
	return nodes
}
