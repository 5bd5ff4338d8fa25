package indextree

import (
	"slices"
	"strings"
)

// maxPieces keeps a split's report within a message. A node that needs more splits again.
const maxPieces = 12

// split moves the end of a node that is too large to new ones. It makes several at once, to keep up with a burst.
func (s *Step) split() {
	n, h := &s.Node, &s.Node.Header
	starts := s.cutIfOver(s.Shape.Branch)
	if len(starts) < 2 {
		return
	}
	starts = starts[max(1, len(starts)-maxPieces):]
	h.Pieces = s.makePieces(starts)
	h.Epoch++
	s.remove(starts[0], len(n.Rows))
	// A branch's first key says nothing of its range.
	h.Anchor = n.Rows[1].Key
}

// deepen moves all rows of a root that is too large to new nodes, which become its children.
func (s *Step) deepen() {
	starts := s.cutIfOver(s.Shape.Root)
	if len(starts) < 2 {
		return
	}
	pieces := s.makePieces(starts)
	s.remove(0, len(s.Node.Rows))
	s.Node.Header.Level++
	for _, piece := range pieces {
		s.set(piece.Key, child{ID: piece.ID, Count: piece.Count})
	}
}

// cutIfOver returns nil unless the node is too large.
func (s *Step) cutIfOver(branchLimit int) (starts []int) {
	n, limit := &s.Node, branchLimit
	if n.isLeaf() {
		limit = s.Shape.Leaf
	}
	if n.Size() <= limit {
		return nil
	}
	return n.cut(s.Shape.Piece)
}

// cut divides the rows into even runs of about a size or less, as a message holds them, and returns where each starts.
// The first run has two rows or more.
func (n *Node) cut(size int) (starts []int) {
	sizes, total := make([]int, len(n.Rows)), 0
	for i, row := range n.Rows {
		sizes[i] = len(encode(row.Key)) + len(row.Value) + len(`{"k":,"v":},`)
		total += sizes[i]
	}
	even := total / max(2, (total+size-1)/size)
	starts = []int{0}
	filled := 0
	for i, row := range n.Rows {
		if filled >= even && i >= starts[len(starts)-1]+2 && (n.isLeaf() || !decode[child](row).Leaving) {
			starts = append(starts, i)
			filled = 0
		}
		filled += sizes[i]
	}
	return starts
}

func (s *Step) makePieces(starts []int) (pieces []Piece) {
	for _, part := range s.Node.parts(starts) {
		piece := Piece{Key: part.Header.Anchor, ID: s.NewID(), Count: countOf(part.Rows)}
		if s.makesChildrenOfRoot() {
			piece.ID += besideRoot
		}
		pieces = append(pieces, piece)
		s.send(piece.ID, Message{Create: part})
	}
	return pieces
}

// makesChildrenOfRoot goes by the node's latest receipt. A node that has had none yet is as its maker judged it.
func (s *Step) makesChildrenOfRoot() bool {
	return s.isRoot() || s.Node.Header.Parent == Root && strings.HasSuffix(s.ID, besideRoot)
}

// parts returns a new node for each run of rows, with the start of its range as its anchor.
func (n *Node) parts(starts []int) (parts []*Node) {
	h := &n.Header
	for i, start := range starts {
		end := len(n.Rows)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		part := &Node{Header{Board: h.Board, Tree: h.Tree, Descending: h.Descending, Level: h.Level}, slices.Clone(n.Rows[start:end])}
		if !n.isLeaf() {
			part.Header.Anchor = part.Rows[0].Key
			part.Rows[0].Key = ""
		} else if start > 0 {
			part.Header.Anchor = separator(n.Rows[start-1].Key, n.Rows[start].Key)
		}
		parts = append(parts, part)
	}
	return parts
}
