package indextree

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// Sweeps is how many sweeps it takes to forget a removal or a drop. The first may come at once. They are counted, where a
// time would do, so that a world that has stood still for days does not forget before its waiting updates have arrived.
const Sweeps = 4

// update is where a member's updates are put in order. Only those that count go on to move the member's place.
func (s *Step) update(u *Update) {
	h, key := &s.Node.Header, memberPrefix+u.Member
	var old member
	var move Move
	if i, found := s.Node.find(key); found {
		old = decode[member](s.Node.Rows[i])
		if old.SweepsLeft == 0 {
			move.Take = h.placeKey(old.Score, u.Member, cmp.Or(old.Placed, old.Version))
		}
	}
	switch {
	case u.Version < old.Version || u.Version == old.Version && !u.Remove:
		return
	case u.Remove:
		s.set(key, member{Version: u.Version, SweepsLeft: Sweeps})
	case move.Take != "" && u.Score == old.Score && bytes.Equal(u.Data, old.Data):
		s.set(key, member{Version: u.Version, Placed: cmp.Or(old.Placed, old.Version), Score: u.Score, Data: u.Data})
		return
	default:
		s.set(key, member{Version: u.Version, Score: u.Score, Data: u.Data})
		move.Add = h.placeKey(u.Score, u.Member, u.Version)
		move.Data = u.Data
	}
	if s.isRoot() {
		s.move(move)
	} else {
		s.sendMove(move)
	}
}

// move adds before it takes away, so that a member whose score changes is not missing in between.
func (s *Step) move(m Move) {
	if m.Add != "" {
		s.addToPlace(m.Add, place{Count: 1, Data: m.Data})
	}
	isHere := m.Add == "" || s.isRoot() || s.Value(m.Take) != nil
	if m.Take != "" && isHere {
		s.addToPlace(m.Take, place{Count: -1})
	} else {
		s.sendMove(Move{Take: m.Take})
	}
}

func (s *Step) sendMove(m Move) {
	if m.Add != "" || m.Take != "" {
		s.send(Root, Message{Tree: s.Node.Header.Tree, Move: &m})
	}
}

func (s *Step) addToPlace(key string, change place) {
	i, found := s.Node.find(key)
	if found {
		change.Count += decode[place](s.Node.Rows[i]).Count
	}
	if change.Count == 0 {
		s.remove(i, i+1)
	} else {
		s.set(key, change)
	}
}

// drop ends a node. Updates that are newer than the drop may have overtaken it, so those are made again in the board's next tree.
func (s *Step) drop(d *Drop) {
	n := &s.Node
	if s.isRoot() && d.Version <= n.Header.Dropped {
		return
	}
	for _, row := range n.Rows {
		if !n.isLeaf() {
			s.send(decode[child](row).ID, Message{Drop: d})
		} else if name, isMember := strings.CutPrefix(row.Key, memberPrefix); isMember {
			s.updateAgain(name, decode[member](row), d)
		}
	}
	s.end()
	if s.isRoot() {
		n.Header = Header{Dropped: d.Version, SweepsLeft: Sweeps}
	}
}

func (s *Step) updateAgain(name string, m member, d *Drop) {
	if m.Version > d.Version {
		s.send(Root, Message{Update: &Update{Member: name, Version: m.Version, Remove: m.SweepsLeft > 0, Score: m.Score, Data: m.Data}})
	}
}

// Sweep ages what the node remembers of removals and drops. It is due at intervals while Node.NeedsSweep.
func (s *Step) Sweep() {
	h := &s.Node.Header
	s.board = h.Board
	h.SweepsLeft = max(0, h.SweepsLeft-1)
	if h.SweepsLeft == 0 {
		h.Dropped = 0
	}
	for i, row := range slices.Backward(s.Node.Rows) {
		if !row.isRemoval() {
			continue
		}
		removed := decode[member](row)
		removed.SweepsLeft--
		if removed.SweepsLeft == 0 {
			s.remove(i, i+1)
		} else {
			s.set(row.Key, removed)
		}
	}
	s.settle()
}
