// Package indextree is the logic of an index: a B+ tree whose nodes share nothing, and exchange messages that arrive
// exactly once, in any order. pkg/game/index makes each node a keyed entity. docs/architecture.md says why the order does not matter.
//
// A board is one tree with two kinds of rows in its leaves. A member's row holds their latest update, and decides which
// updates count. A place is keyed by score, and is what pages are read from. A branch's rows are its children, each with the number of places under it.
package indextree

import (
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
)

// Root is the id of a board's first node.
const Root = ""

// RandomID returns an id for a node or a tree. It has 96 bits, so that none comes twice.
func RandomID(random *rand.Rand) string {
	bits := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, random.Uint64()), random.Uint32())
	return base64.RawURLEncoding.EncodeToString(bits)
}

// besideRoot ends the id of a node that was made as a child of the root. No random id has that character.
const besideRoot = "/"

// Key returns the key of the entity that holds a node other than the root. That of a root's child names the board,
// which puts it on the root's shard. A root has a bounded number of children, and the rest of a large tree is spread.
func Key(board, id string) string {
	if strings.HasSuffix(id, besideRoot) {
		return id + board
	}
	return id
}

// IDOf is the inverse of Key.
func IDOf(key string) string { return strings.SplitAfterN(key, besideRoot, 2)[0] }

// Shape gives the sizes of nodes, in bytes.
type Shape struct {
	// Leaf, Branch and Root are the sizes past which each splits. A root without children counts as a leaf.
	Leaf, Branch, Root int
	// Piece is about the most that a split moves to one new node. It must fit in a message.
	Piece int
	// Full is the size past which a node takes nothing more until it has split.
	Full int
}

// Standard keeps a million members within three levels, and every message under 8 KiB.
var Standard = Shape{Leaf: 11 << 10, Branch: 24 << 10, Root: 48 << 10, Piece: 6 << 10, Full: 80 << 10}

// Header is all of a node but its rows. It is zero for a node that does not exist.
type Header struct {
	Board string `json:"board,omitempty"`
	// Tree tells a board's present nodes from those that it had before it was dropped.
	Tree       string `json:"tree,omitempty"`
	Descending bool   `json:"descending,omitempty"`
	// Level is 0 for a leaf.
	Level int `json:"level,omitempty"`
	// Epoch counts the node's splits.
	Epoch int `json:"epoch,omitempty"`
	// Anchor is some key in the node's range, by which a report finds its parent.
	Anchor string `json:"anchor,omitempty"`
	// Parent is where the latest receipt came from. The node may have another by now.
	Parent string `json:"parent,omitempty"`
	// Told is what the node has last reported, or nil if it must report whatever its status is.
	Told *Status `json:"told,omitempty"`
	// Waiting is set from a report until its receipt.
	Waiting bool `json:"waiting,omitempty"`
	// Pieces holds the nodes of the latest split, until the parent is known to have them.
	Pieces []Piece `json:"pieces,omitempty"`
	// Absorbed is a leaf that has merged into this one, until that is reported.
	Absorbed string `json:"absorbed,omitempty"`
	// Dropped is the version of a board's latest drop, which its root remembers for SweepsLeft more sweeps.
	Dropped    uint64 `json:"dropped,omitempty"`
	SweepsLeft int    `json:"sweeps_left,omitempty"`
}

// Status is what a parent must know of a child.
type Status struct {
	// Count is the number of places under it.
	Count int `json:"count,omitempty"`
	// Small is set for a leaf that should merge into its neighbour.
	Small bool `json:"small,omitempty"`
}

// Piece is a node that a split has made. Its range starts at Key.
type Piece struct {
	Key   string `json:"key"`
	ID    string `json:"id"`
	Count int    `json:"count,omitempty"`
}

// Node is one node of a tree.
type Node struct {
	Header Header `json:"header"`
	// Rows is sorted by key.
	Rows []Row `json:"rows"`
}

func (n *Node) exists() bool { return n.Header.Tree != "" }
func (n *Node) isLeaf() bool { return n.Header.Level == 0 }

// find returns the position of the first row whose key is not below a key, and whether it has that key.
func (n *Node) find(key string) (int, bool) {
	return slices.BinarySearchFunc(n.Rows, key, func(row Row, key string) int { return strings.Compare(row.Key, key) })
}

// childFor returns the position of the child whose range holds a key, or with justBelow what comes just before that key.
// A branch's first row has the key "", so there always is one.
func (n *Node) childFor(key string, justBelow bool) int {
	i, found := n.find(key)
	if found && !justBelow {
		return i
	}
	return i - 1
}

// Size is what the rows count for in an entity.
func (n *Node) Size() (size int) {
	for _, row := range n.Rows {
		size += row.size()
	}
	return size
}

// NeedsSweep reports whether the node remembers a removal or a drop.
func (n *Node) NeedsSweep() bool {
	return n.Header.SweepsLeft > 0 || slices.ContainsFunc(n.Rows, Row.isRemoval)
}
