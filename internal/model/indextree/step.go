package indextree

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Step is one node handling one thing. Its changes to Node and all that it sends must take effect together.
type Step struct {
	Shape Shape
	// Descending is the order that a board gets when it is made.
	Descending bool
	// NewID returns an id that no node or tree has had.
	NewID func() string
	// Refit converts a member's stored data to what an answer should show.
	Refit func(json.RawMessage) json.RawMessage

	ID   string
	Node Node

	// Changed lists the keys of the rows that were set or removed.
	Changed []string
	Sent    []Envelope
	// PostponeSweep says that the node has gained removals from another, whose next sweep may have been further off.
	PostponeSweep bool

	board string
}

// Handle takes a message.
func (s *Step) Handle(m Message) {
	s.board = m.Board
	switch {
	case m.Create != nil:
		s.Node.Header = m.Create.Header
		s.putAll(m.Create.Rows)
	case m.Receipt != nil:
		s.takeReceipt(m.Receipt)
	case m.Merge != nil:
		s.absorb(m.Merge, m.Epoch)
	case m.Drop != nil:
		s.drop(m.Drop)
	case m.Report != nil && m.Report.Direct:
		s.takeReport(m)
	case !s.isRoot() || s.admit(m):
		s.descend(m)
	}
	s.settle()
}

// Value returns a row's value, or nil if there is no such row.
func (s *Step) Value(key string) json.RawMessage {
	if i, found := s.Node.find(key); found {
		return s.Node.Rows[i].Value
	}
	return nil
}

func (s *Step) isRoot() bool { return s.ID == Root }

// admit is the root's check of what is about to go down the tree.
func (s *Step) admit(m Message) bool {
	h := &s.Node.Header
	switch {
	case m.Update == nil:
		if m.Tree != h.Tree && m.Report != nil {
			// The drop may have missed a node that was just being made.
			s.send(m.Report.ID, Message{Drop: &Drop{Version: h.Dropped}})
		}
		return m.Tree == h.Tree
	case m.Update.Version <= h.Dropped:
		return false
	case !s.Node.exists():
		h.Board = m.Board
		h.Tree = s.NewID()
		h.Descending = s.Descending
	}
	return true
}

// destination returns the key and level of the node that a message is for.
func (m *Message) destination() (key string, level int) {
	switch {
	case m.Update != nil:
		return memberPrefix + m.Update.Member, 0
	case m.Move != nil:
		return cmp.Or(m.Move.Add, m.Move.Take), 0
	}
	return m.Report.Anchor, m.Report.Level + 1
}

// descend takes a message one node further, or handles it if it has arrived.
func (s *Step) descend(m Message) {
	n := &s.Node
	key, level := m.destination()
	piece, lost := s.pieceFor(key, false, m.Epoch)
	switch {
	case lost:
		s.startOver(m)
	case piece >= 0:
		m.Epoch = 0
		s.send(n.Header.Pieces[piece].ID, m)
	case n.Header.Level > level:
		next := decode[child](n.Rows[n.childFor(key, false)])
		m.Epoch = next.Epoch
		s.send(next.ID, m)
	case m.Report != nil:
		s.takeReport(m)
	case s.isFull():
		s.startOver(m)
	case m.Update != nil:
		s.update(m.Update)
	default:
		s.move(*m.Move)
	}
}

// pieceFor checks what was sent here under an epoch. It returns the position of the piece that has had the key since, or -1 if this
// node has it. If that cannot be told, the thing is lost. A node's range shrinks only when it splits, so the epoch is all that it needs to know.
func (s *Step) pieceFor(key string, justBelow bool, epoch int) (piece int, lost bool) {
	n := &s.Node
	pieces := n.Header.Pieces
	switch {
	case s.isRoot():
		return -1, false
	case epoch == n.Header.Epoch-1 && len(pieces) > 0:
		piece = len(pieces) - 1
		for piece >= 0 && (pieces[piece].Key > key || justBelow && pieces[piece].Key == key) {
			piece--
		}
	case epoch == n.Header.Epoch && n.exists():
		piece = -1
	default:
		return -1, true
	}
	return piece, piece < 0 && !n.isLeaf() && len(n.Rows) == 0
}

func (s *Step) isFull() bool { return s.Node.Size() > s.Shape.Full }

// startOver is for a message that met a node which is not yet made, is gone, or is too far behind with its splits.
func (s *Step) startOver(m Message) {
	m.Epoch = 0
	s.send(Root, m)
}

func (s *Step) send(to string, m Message) {
	m.Board = s.board
	s.Sent = append(s.Sent, Envelope{to, m})
}

func (s *Step) set(key string, value any) { s.put(Row{key, encode(value)}) }

func (s *Step) put(row Row) {
	s.Changed = append(s.Changed, row.Key)
	if i, found := s.Node.find(row.Key); found {
		s.Node.Rows[i] = row
	} else {
		s.Node.Rows = slices.Insert(s.Node.Rows, i, row)
	}
}

func (s *Step) putAll(rows []Row) {
	for _, row := range rows {
		s.put(row)
	}
}

// remove takes out the rows from one position up to another.
func (s *Step) remove(from, to int) {
	for _, row := range s.Node.Rows[from:to] {
		s.Changed = append(s.Changed, row.Key)
	}
	s.Node.Rows = slices.Delete(s.Node.Rows, from, to)
}

// end leaves nothing of the node.
func (s *Step) end() {
	s.remove(0, len(s.Node.Rows))
	s.Node.Header = Header{}
}
