package entity

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
)

// Table holds the rows of a record, in the order of their keys. It is never changed: setting a row makes
// a new table, which shares all but one path of nodes with the old. So a copy is a snapshot, and costs nothing.
//
// It is a treap: a search tree by key, and a heap by a hash of the key. The keys alone decide its shape,
// so two tables can be compared without looking into the branches that they share. The zero value is empty.
type Table struct{ root *node }

type node struct {
	Row
	left, right *node
	rank        uint64
	// These describe the whole branch: its latest version, its rows, and the bytes of their keys and values.
	newest      uint64
	rows, bytes int32
}

// rankSeed keeps players from choosing keys that make a tree deep. A tree's shape reaches no result.
var rankSeed = maphash.MakeSeed()

func newNode(row Row) node { return node{Row: row, rank: maphash.String(rankSeed, row.Key)} }

// isAbove reports whether n is nearer the root than other, in any tree that has both keys.
func (n *node) isAbove(other *node) bool {
	return n.rank > other.rank || n.rank == other.rank && n.Key < other.Key
}

// over returns a copy of the node with other children.
func (n node) over(left, right *node) *node {
	n.left = left
	n.right = right
	n.newest = n.version
	n.rows = 1
	n.bytes = int32(len(n.Key) + len(n.Value))
	for _, child := range [...]*node{left, right} {
		if child != nil {
			n.newest = max(n.newest, child.newest)
			n.rows += child.rows
			n.bytes += child.bytes
		}
	}
	return &n
}

// tableOf makes a table of nodes that are sorted by key, each key once.
func tableOf(sorted []node) Table {
	if len(sorted) == 0 {
		return Table{}
	}
	top := 0
	for i := range sorted {
		if sorted[i].isAbove(&sorted[top]) {
			top = i
		}
	}
	return Table{sorted[top].over(tableOf(sorted[:top]).root, tableOf(sorted[top+1:]).root)}
}

// Len returns the number of rows.
func (t Table) Len() int {
	if t.root == nil {
		return 0
	}
	return int(t.root.rows)
}

// contentBytes is the size of all keys and values.
func (t Table) contentBytes() int {
	if t.root == nil {
		return 0
	}
	return int(t.root.bytes)
}

func (t Table) find(key string) *node {
	n := t.root
	for n != nil && n.Key != key {
		if key < n.Key {
			n = n.left
		} else {
			n = n.right
		}
	}
	return n
}

// All yields the rows in the order of their keys.
func (t Table) All() iter.Seq[Row] { return t.From("") }

// From yields the rows whose keys are not below a key, in order.
func (t Table) From(key string) iter.Seq[Row] {
	return func(yield func(Row) bool) { t.root.walk(key, 0, func(row *Row) bool { return yield(*row) }) }
}

// InPlace is All for a reader who sets the rows' memos.
func (t Table) InPlace(yield func(*Row) bool) { t.root.walk("", 0, yield) }

// changedAfter yields the rows that were set after a version, in order.
func (t Table) changedAfter(version uint64) iter.Seq[*Row] {
	return func(yield func(*Row) bool) { t.root.walk("", version+1, yield) }
}

// Slice returns the rows in a new slice.
func (t Table) Slice() []Row { return slices.AppendSeq(make([]Row, 0, t.Len()), t.All()) }

// walk yields the rows that have at least a key and a version. It reports false once yield has.
func (n *node) walk(key string, version uint64, yield func(*Row) bool) bool {
	if n == nil || n.newest < version {
		return true
	}
	if n.Key >= key && (!n.left.walk(key, version, yield) || n.version >= version && !yield(&n.Row)) {
		return false
	}
	return n.right.walk(key, version, yield)
}

// with returns the table with a row added or replaced.
func (t Table) with(row Row) Table {
	added := newNode(row)
	return Table{t.root.with(&added)}
}

func (n *node) with(added *node) *node {
	switch {
	case n == nil || added.isAbove(n):
		return added.over(n.split(added.Key))
	case added.Key < n.Key:
		return n.over(n.left.with(added), n.right)
	case added.Key > n.Key:
		return n.over(n.left, n.right.with(added))
	}
	return added.over(n.left, n.right)
}

// split returns the rows before and after a key that the branch does not have.
func (n *node) split(key string) (before, after *node) {
	switch {
	case n == nil:
		return nil, nil
	case key < n.Key:
		before, after = n.left.split(key)
		if before == nil {
			return nil, n
		}
		return before, n.over(after, n.right)
	}
	before, after = n.right.split(key)
	if after == nil {
		return n, nil
	}
	return n.over(n.left, before), after
}

// without returns the table less a key that it has.
func (t Table) without(key string) Table { return Table{t.root.without(key)} }

func (n *node) without(key string) *node {
	switch {
	case key < n.Key:
		return n.over(n.left.without(key), n.right)
	case key > n.Key:
		return n.over(n.left, n.right.without(key))
	}
	return join(n.left, n.right)
}

// join needs all keys of before to be below those of after.
func join(before, after *node) *node {
	switch {
	case before == nil:
		return after
	case after == nil:
		return before
	case before.isAbove(after):
		return before.over(before.left, join(before.right, after))
	}
	return after.over(join(before, after.left), after.right)
}

// compare reports, in the order of their keys, the rows that are new or different in now, and the keys that it has lost.
func compare(was, now *node, set func(Row), removed func(key string)) {
	switch {
	case was == now:
	case now == nil || was != nil && was.isAbove(now):
		// If now had this key, that would be its root.
		before, after := now.split(was.Key)
		compare(was.left, before, set, removed)
		removed(was.Key)
		compare(was.right, after, set, removed)
	case was == nil || now.isAbove(was):
		before, after := was.split(now.Key)
		compare(before, now.left, set, removed)
		set(now.Row)
		compare(after, now.right, set, removed)
	default:
		compare(was.left, now.left, set, removed)
		if was.version != now.version || !bytes.Equal(was.Value, now.Value) {
			set(now.Row)
		}
		compare(was.right, now.right, set, removed)
	}
}
