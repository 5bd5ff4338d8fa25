package indextree

// settle ends every step. It splits or ends the node if that is due, and tells the parent what is new.
func (s *Step) settle() {
	n, h := &s.Node, &s.Node.Header
	switch {
	case !n.exists() || h.Waiting:
	case s.isRoot() && len(n.Rows) == 0:
		*h = Header{Dropped: h.Dropped, SweepsLeft: h.SweepsLeft}
	case s.isRoot():
		s.deepen()
	case len(n.Rows) == 0:
		s.report()
		s.end()
	default:
		s.split()
		if h.Told == nil || *h.Told != s.status() || len(h.Pieces) > 0 || h.Absorbed != "" {
			s.report()
		}
	}
}

func (s *Step) status() Status {
	n := &s.Node
	return Status{Count: countOf(n.Rows), Small: n.isLeaf() && n.Size() < s.Shape.Leaf/4}
}

func (s *Step) report() {
	h, status := &s.Node.Header, s.status()
	s.send(h.Parent, Message{Tree: h.Tree, Report: &Report{
		ID: s.ID, Level: h.Level, Anchor: h.Anchor, Epoch: h.Epoch, Status: status,
		Direct: h.Parent != Root, Pieces: h.Pieces, Absorbed: h.Absorbed, Gone: len(s.Node.Rows) == 0,
	}})
	h.Told = &status
	h.Waiting = true
	h.Absorbed = ""
}

// takeReport sends it round again if its node is no child of this one: it has another parent, or is a piece that none has heard of yet.
func (s *Step) takeReport(m Message) {
	r := m.Report
	at := s.findChild(r)
	if at < 0 || len(r.Pieces) > 0 && s.isFull() {
		r.Direct = false
		s.startOver(m)
		return
	}
	if r.Absorbed != "" {
		s.removeChild(at + 1)
	}
	if r.Gone {
		s.removeChild(at)
		return
	}
	for _, piece := range r.Pieces {
		s.set(piece.Key, child{ID: piece.ID, Count: piece.Count})
	}
	receipt := &Receipt{From: s.ID}
	// Only pairs are kept together, so that a split always finds somewhere to cut.
	leaving := r.Status.Small && at > 0 && !s.isLeaving(at-1) && !s.isLeaving(at+1)
	if leaving {
		neighbour := decode[child](s.Node.Rows[at-1])
		receipt.MergeInto = neighbour.ID
		receipt.MergeEpoch = neighbour.Epoch
	}
	s.set(s.Node.Rows[at].Key, child{ID: r.ID, Epoch: r.Epoch, Count: r.Status.Count, Leaving: leaving})
	s.send(r.ID, Message{Receipt: receipt})
}

// findChild returns the position of a report's node, or -1. Its anchor may lie in the range of the leaf that it has absorbed.
func (s *Step) findChild(r *Report) int {
	at := s.Node.childFor(r.Anchor, false)
	for i := at; i >= max(0, at-1); i-- {
		if decode[child](s.Node.Rows[i]).ID == r.ID {
			return i
		}
	}
	return -1
}

func (s *Step) isLeaving(at int) bool {
	return at < len(s.Node.Rows) && decode[child](s.Node.Rows[at]).Leaving
}

// removeChild leaves its range to the child before it, or else to the one after. Neither needs to be told.
func (s *Step) removeChild(at int) {
	s.remove(at, at+1)
	if at == len(s.Node.Rows) {
		return
	}
	key, next := s.Node.Rows[at].Key, decode[child](s.Node.Rows[at])
	next.Leaving = false
	if at == 0 {
		s.remove(0, 1)
		key = ""
	}
	s.set(key, next)
}

func (s *Step) takeReceipt(r *Receipt) {
	n, h := &s.Node, &s.Node.Header
	if !n.exists() {
		// It has been dropped.
		return
	}
	h.Waiting = false
	h.Pieces = nil
	h.Parent = r.From
	if r.MergeInto == "" {
		return
	}
	// If the leaf stays, or comes back, its next report tells the parent so.
	h.Told = nil
	if len(n.Rows) > 0 && s.status().Small && h.Absorbed == "" {
		h.Parent = Root
		s.send(r.MergeInto, Message{Epoch: r.MergeEpoch, Merge: &Merge{ID: s.ID, Node: Node{*h, append([]Row(nil), n.Rows...)}}})
		s.end()
	}
}

// absorb takes the rows of the next leaf, unless this one is gone or has split, and so is no longer its neighbour.
func (s *Step) absorb(m *Merge, epoch int) {
	n := &s.Node
	if !n.exists() || n.Header.Epoch != epoch || s.isFull() {
		s.send(m.ID, Message{Create: &m.Node})
		return
	}
	s.putAll(m.Node.Rows)
	n.Header.Absorbed = m.ID
	s.PostponeSweep = m.Node.NeedsSweep()
}
