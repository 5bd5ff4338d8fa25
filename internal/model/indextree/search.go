package indextree

import (
	"encoding/json"
	"slices"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// pageBytes leaves room in a message for the rest of a search.
	pageBytes = 6656
	// A call is passed on at most 32 times. A search goes on to no further leaf after enoughHops, and gives up at maxHops.
	enoughHops     = 20
	enoughHopsBack = 15
	maxHops        = 28
)

// Entry is a member in an answer.
type Entry struct {
	Rank   int             `json:"rank,omitempty"`
	Member string          `json:"member"`
	Score  float64         `json:"score"`
	Data   json.RawMessage `json:"data,omitempty"`
}

// Page is an answer.
type Page struct {
	Entries []Entry
	Total   int
	Next    string
}

// stage is what a search is doing.
type stage int

const (
	readingForward stage = iota
	findingMember
	readingBack
)

// Search is a query on its way from node to node, with what it has found so far.
type Search struct {
	Board string `json:"board"`
	Stage stage  `json:"stage,omitempty"`
	// Key is where the search goes on from. Resume is where it will read forward from, once it has read back.
	Key    string `json:"key"`
	Resume string `json:"resume,omitempty"`
	// Member is whom it is about, if anybody. Back and Forward are the entries that it has yet to read on either side.
	Member  string `json:"member,omitempty"`
	Back    int    `json:"back,omitempty"`
	Forward int    `json:"forward,omitempty"`
	Hops    int    `json:"hops,omitempty"`
	Way     Way    `json:"way"`

	Entries []Entry `json:"entries,omitempty"`
	Bytes   int     `json:"bytes,omitempty"`
	// First is the rank of the first entry, or 0 until a leaf of places has been reached.
	First int `json:"first,omitempty"`
	Total int `json:"total,omitempty"`
}

// Way is what a search has learnt since it last left the root.
type Way struct {
	// Epoch is the next node's, as in a message. Low and High bound keys that are certainly in its range; an empty High is no bound.
	Epoch int    `json:"epoch,omitempty"`
	Low   string `json:"low,omitempty"`
	High  string `json:"high,omitempty"`
	// Before counts the places before that range.
	Before int `json:"before,omitempty"`
}

func (w *Way) endAt(key string) {
	if w.isBelowHigh(key) {
		w.High = key
	}
}

func (w *Way) isBelowHigh(key string) bool { return w.High == "" || key < w.High }

// SearchPage starts a search for entries from a cursor, or with "" from the top.
func SearchPage(board, cursor string, limit int) (Search, error) {
	key, ok := parseCursor(cursor)
	if cursor == "" {
		key = placePrefix
	} else if !ok {
		return Search{}, refusal.New(refusal.Invalid, "%.40q is not a cursor that a page gave", cursor)
	}
	return Search{Board: board, Key: key, Forward: limit}, nil
}

// SearchMember starts a search for a member, and for some entries on each side of them.
func SearchMember(board, name string, around int) Search {
	return Search{Board: board, Stage: findingMember, Key: memberPrefix + name, Member: name, Back: around, Forward: around}
}

// Search takes a search as far as this node can, and changes nothing else. It returns the answer, or else the node that comes next.
func (s *Step) Search(q *Search) (answer *Page, next string, err error) {
	q.Hops++
	if s.isRoot() {
		q.Way = Way{}
		q.Total = countOf(s.Node.Rows)
	}
	next, arrived := s.lead(q)
	if arrived {
		answer = s.read(q)
	}
	switch {
	case answer != nil || q.Hops < maxHops:
		return answer, next, nil
	case q.First != 0:
		return q.finish(true), Root, nil
	}
	return nil, Root, refusal.New(refusal.Busy, "this part of the board is being rearranged; ask again")
}

// lead reports whether this is the leaf that a search wants, and else chooses the next node.
func (s *Step) lead(q *Search) (next string, arrived bool) {
	n, way, justBelow := &s.Node, &q.Way, q.Stage == readingBack
	pieces := n.Header.Pieces
	piece, lost := s.pieceFor(q.Key, justBelow, way.Epoch)
	if lost {
		return Root, false
	}
	if way.Epoch != n.Header.Epoch && piece+1 < len(pieces) {
		way.endAt(pieces[piece+1].Key)
	}
	switch {
	case piece >= 0:
		way.Epoch = 0
		way.Low = pieces[piece].Key
		way.Before += countOf(n.Rows)
		for _, passed := range pieces[:piece] {
			way.Before += passed.Count
		}
		return pieces[piece].ID, false
	case n.isLeaf():
		return Root, true
	}
	at := n.childFor(q.Key, justBelow)
	chosen := decode[child](n.Rows[at])
	way.Epoch = chosen.Epoch
	way.Low = max(way.Low, n.Rows[at].Key)
	way.Before += countOf(n.Rows[:at])
	if at+1 < len(n.Rows) {
		way.endAt(n.Rows[at+1].Key)
	}
	return chosen.ID, false
}

// read goes through the stages for as long as their keys are in this leaf. It returns nil if another leaf is needed.
func (s *Step) read(q *Search) *Page {
	way := &q.Way
	if q.Stage == findingMember {
		if !s.findMember(q) {
			return &Page{Total: q.Total}
		}
		if q.Key <= way.Low || !way.isBelowHigh(q.Key) {
			return nil
		}
	}
	if q.First == 0 {
		at, _ := s.Node.find(q.Key)
		q.First = way.Before + countOf(s.Node.Rows[:at]) + 1
	}
	if q.Stage == readingBack {
		if !s.readBack(q) {
			return nil
		}
		if q.Forward == 0 {
			return q.finish(false)
		}
		q.Stage = readingForward
		q.Key = q.Resume
		if !way.isBelowHigh(q.Key) {
			return nil
		}
	}
	return s.readForward(q)
}

func (s *Step) findMember(q *Search) bool {
	i, found := s.Node.find(q.Key)
	if !found || s.Node.Rows[i].isRemoval() {
		return false
	}
	m := decode[member](s.Node.Rows[i])
	q.take(Entry{Member: q.Member, Score: m.Score, Data: s.Refit(m.Data)}, 0, pageBytes)
	position := s.Node.Header.position(m.Score, q.Member)
	q.Stage = readingBack
	q.Key = position + atPlace
	q.Resume = position + pastPlace
	return true
}

// readBack reports whether it has finished. It leaves half of the page for reading forward.
func (s *Step) readBack(q *Search) bool {
	from, _ := s.Node.find(q.Way.Low)
	to, _ := s.Node.find(q.Key)
	for _, row := range slices.Backward(s.Node.Rows[from:to]) {
		entry, isNew := s.entryOf(row, q)
		if !isNew {
			continue
		}
		if q.Back == 0 || !q.take(entry, 0, pageBytes/2) {
			return true
		}
		q.Back--
		q.First--
	}
	q.Key = q.Way.Low
	return q.Back == 0 || q.Key <= placePrefix || q.Hops >= enoughHopsBack
}

func (s *Step) readForward(q *Search) *Page {
	from, _ := s.Node.find(q.Key)
	for _, row := range s.Node.Rows[from:] {
		if !q.Way.isBelowHigh(row.Key) {
			break
		}
		entry, isNew := s.entryOf(row, q)
		if !isNew {
			continue
		}
		if q.Forward == 0 || !q.take(entry, len(q.Entries), pageBytes) {
			return q.finish(true)
		}
		q.Forward--
		q.Key = s.Node.Header.position(entry.Score, entry.Member) + pastPlace
	}
	if q.Way.High == "" {
		return q.finish(false)
	}
	if q.Forward == 0 {
		return q.finish(true)
	}
	q.Key = max(q.Key, q.Way.High)
	if q.Hops >= enoughHops {
		return q.finish(true)
	}
	return nil
}

// entryOf reports whether a row is the place of a member whom the search does not have. One who is moving has two for a moment.
func (s *Step) entryOf(row Row, q *Search) (entry Entry, isNew bool) {
	if row.count() == 0 {
		return entry, false
	}
	entry.Score, entry.Member = s.Node.Header.parsePlace(row.Key)
	entry.Data = s.Refit(decode[place](row).Data)
	return entry, !slices.ContainsFunc(q.Entries, func(had Entry) bool { return had.Member == entry.Member })
}

// take inserts an entry, unless the page has one and would then be over a size.
func (q *Search) take(entry Entry, at, maxBytes int) bool {
	size := len(encode(entry)) + len(`"rank":1000000000,,`)
	if len(q.Entries) > 0 && q.Bytes+size > maxBytes {
		return false
	}
	q.Bytes += size
	q.Entries = slices.Insert(q.Entries, at, entry)
	return true
}

// finish numbers the entries. The counts that it goes by may lag behind them, so it keeps ranks between 1 and the total.
func (q *Search) finish(mayHaveMore bool) *Page {
	page := &Page{Entries: q.Entries, Total: q.Total}
	for i := range page.Entries {
		page.Entries[i].Rank = max(1, q.First) + i
		page.Total = max(page.Total, page.Entries[i].Rank)
	}
	if mayHaveMore && q.Stage == readingBack {
		page.Next = formatCursor(q.Resume)
	} else if mayHaveMore {
		page.Next = formatCursor(q.Key)
	}
	return page
}
