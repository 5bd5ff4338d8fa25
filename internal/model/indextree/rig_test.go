package indextree

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	testBoard = "b"
	// These are the limits of a value and of an entity's unshared half.
	maxMessageBytes = 8 << 10
	maxNodeBytes    = 128 << 10
)

// tiny gives a few hundred members four levels.
var tiny = Shape{Leaf: 600, Branch: 250, Root: 250, Piece: 320, Full: 900}

// rig is a board whose messages arrive in a seeded order, and a plain model of what it should come to.
type rig struct {
	t          *testing.T
	random     *rand.Rand
	shape      Shape
	descending bool
	nodes      map[string]*Node
	// underWay holds what can arrive next, and held what is being kept back.
	underWay, held []Envelope
	version        uint64
	model          map[string]Update
	// hops is how many the latest search took.
	hops int
	// seen counts the kinds of things that have happened, for tests to show that they reach them.
	seen map[string]int
}

func newRig(t *testing.T, seed uint64, shape Shape) *rig {
	return &rig{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), shape: shape, descending: seed%2 == 1,
		nodes: map[string]*Node{}, model: map[string]Update{}, seen: map[string]int{},
	}
}

func (r *rig) newID() string { return RandomID(r.random) }

func (r *rig) set(name string, score float64, data string) {
	r.version++
	u := Update{Member: name, Version: r.version, Score: score, Data: encode(data)}
	r.model[name] = u
	r.post(Envelope{Root, Message{Board: testBoard, Update: &u}})
}

func (r *rig) remove(name string) {
	r.version++
	delete(r.model, name)
	r.post(Envelope{Root, Message{Board: testBoard, Update: &Update{Member: name, Version: r.version, Remove: true}}})
}

func (r *rig) drop() {
	r.version++
	clear(r.model)
	r.post(Envelope{Root, Message{Board: testBoard, Drop: &Drop{r.version}}})
}

// post holds some messages back for long.
func (r *rig) post(e Envelope) {
	e.Message = throughJSON(r.t, e.Message)
	if r.random.IntN(30) == 0 {
		r.held = append(r.held, e)
	} else {
		r.underWay = append(r.underWay, e)
	}
}

func throughJSON[T any](t *testing.T, value T) (copied T) {
	data := encode(value)
	if err := json.Unmarshal(data, &copied); err != nil || len(data) > maxMessageBytes {
		t.Fatalf("a %T has %d bytes, and reading it gives %v", value, len(data), err)
	}
	return copied
}

func (r *rig) takeAny(from *[]Envelope) Envelope {
	all, i := *from, r.random.IntN(len(*from))
	e := all[i]
	all[i] = all[len(all)-1]
	*from = all[:len(all)-1]
	return e
}

// deliver handles up to a number of messages.
func (r *rig) deliver(count int) {
	for ; count > 0 && len(r.underWay)+len(r.held) > 0; count-- {
		from := &r.underWay
		if len(r.underWay) == 0 || len(r.held) > 0 && r.random.IntN(25) == 0 {
			from = &r.held
		}
		e := r.takeAny(from)
		r.note(e)
		r.run(e.To, func(s *Step) { s.Handle(e.Message) })
	}
}

func (r *rig) note(e Envelope) {
	switch m := e.Message; {
	case m.Report != nil && m.Report.Absorbed != "":
		r.seen["a merge"]++
	case m.Report != nil && m.Report.Gone && m.Report.Level > 0:
		r.seen["the end of a branch"]++
	case m.Report != nil && len(m.Report.Pieces) > 1:
		r.seen["a split in several"]++
	case m.Create != nil && m.Create.Header.Level > 1:
		r.seen["four levels"]++
	case m.Merge != nil && r.nodes[e.To] == nil:
		r.seen["a merge into a leaf that is gone"]++
	case m.Update != nil && r.nodes[e.To] != nil && r.nodes[e.To].Size() > r.shape.Full:
		r.seen["a full leaf"]++
	}
}

func (r *rig) step(id string) *Step {
	s := &Step{Shape: r.shape, Descending: r.descending, NewID: r.newID, ID: id, Refit: func(d json.RawMessage) json.RawMessage { return d }}
	if n := r.nodes[id]; n != nil {
		s.Node = Node{n.Header, slices.Clone(n.Rows)}
	}
	return s
}

// run keeps only the rows that a step says it has changed, as an entity does.
func (r *rig) run(id string, do func(*Step)) {
	s, stored := r.step(id), r.step(id)
	do(s)
	stored.Node.Header = s.Node.Header
	for _, key := range s.Changed {
		if value := s.Value(key); value != nil {
			stored.put(Row{key, value})
		} else if i, found := stored.Node.find(key); found {
			stored.remove(i, i+1)
		}
	}
	r.nodes[id] = &stored.Node
	if len(stored.Node.Rows) == 0 && reflect.DeepEqual(stored.Node.Header, Header{}) {
		delete(r.nodes, id)
	}
	if size := s.Node.Size(); size > maxNodeBytes || len(s.Node.Header.Pieces) > 0 && len(encode(s.Node.Header)) > maxMessageBytes {
		r.t.Fatalf("a node has %d bytes of rows, and the header %s", size, encode(s.Node.Header))
	}
	for _, e := range s.Sent {
		r.post(e)
	}
}

func (r *rig) settle() {
	r.t.Helper()
	r.deliver(2_000_000)
	if left := append(r.underWay, r.held...); len(left) > 0 {
		r.t.Fatalf("%d messages never come to rest, such as %s", len(left), encode(left[0]))
	}
}

func (r *rig) sweep() {
	for _, id := range slices.Sorted(maps.Keys(r.nodes)) {
		if r.nodes[id].NeedsSweep() {
			r.run(id, (*Step).Sweep)
		}
	}
	r.settle()
}

// ask calls between before each hop, and asks again while the board is busy.
func (r *rig) ask(start Search, between func()) Page {
	for q, at := start, Root; ; {
		between()
		page, next, err := r.step(at).Search(&q)
		switch {
		case page != nil:
			r.hops = q.Hops
			return throughJSON(r.t, *page)
		case refusal.Code(err) == refusal.Busy && len(r.underWay)+len(r.held) > 0:
			q, at = start, Root
		case err != nil:
			r.t.Fatal(err)
		default:
			q, at = throughJSON(r.t, q), next
		}
	}
}

// list pages through the whole board.
func (r *rig) list(limit int, between func()) (all []Entry) {
	for cursor := ""; ; {
		q, err := SearchPage(testBoard, cursor, limit)
		if err != nil {
			r.t.Fatal(err)
		}
		page := r.ask(q, between)
		if len(page.Entries) > limit {
			r.t.Fatalf("a page of %d has %d entries", limit, len(page.Entries))
		}
		all = append(all, page.Entries...)
		cursor = page.Next
		if cursor == "" {
			return all
		}
	}
}

// sorted is the model's order.
func (r *rig) sorted() (entries []Entry) {
	for _, u := range r.model {
		entries = append(entries, Entry{Member: u.Member, Score: u.Score, Data: u.Data})
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		byScore := cmp.Compare(a.Score, b.Score)
		if r.descending {
			byScore = -byScore
		}
		return cmp.Or(byScore, strings.Compare(a.Member, b.Member))
	})
	for i := range entries {
		entries[i].Rank = i + 1
	}
	return entries
}

func nothing() {}

// check lets all messages arrive, and compares every kind of answer with the model.
func (r *rig) check() {
	r.t.Helper()
	r.settle()
	want := r.sorted()
	r.same("the board", r.list(1+r.random.IntN(40), nothing), want)
	for i := 0; i < len(want); i += 1 + r.random.IntN(1+len(want)/10) {
		around := r.random.IntN(3)
		page := r.ask(SearchMember(testBoard, want[i].Member, around), nothing)
		from, to := max(0, i-around), min(len(want), i+around+1)
		if around > 0 && r.hops >= enoughHopsBack {
			// So tall a tree may cut the page short.
			from = min(i, page.Entries[0].Rank-1)
			to = max(i+1, from+len(page.Entries))
		}
		r.same(fmt.Sprintf("%d around %s", around, want[i].Member), page.Entries, want[from:to])
		if page.Total != len(want) {
			r.t.Fatalf("the total is %d, want %d", page.Total, len(want))
		}
	}
	if page := r.ask(SearchMember(testBoard, "nobody", 2), nothing); len(page.Entries) > 0 || page.Total != len(want) {
		r.t.Fatalf("a stranger got %+v", page)
	}
	if reached := r.countUnder(Root); reached != len(r.nodes) {
		r.t.Fatalf("%d nodes are stored, and %d are in the tree", len(r.nodes), reached)
	}
}

func (r *rig) same(what string, got, want []Entry) {
	r.t.Helper()
	if !slices.EqualFunc(got, want, func(a, b Entry) bool { return reflect.DeepEqual(a, b) }) {
		r.t.Fatalf("%s:\n got %s\nwant %s", what, encode(got), encode(want))
	}
}

func (r *rig) countUnder(id string) int {
	n := r.nodes[id]
	if n == nil {
		return 0
	}
	count := 1
	for i := 0; !n.isLeaf() && i < len(n.Rows); i++ {
		count += r.countUnder(decode[child](n.Rows[i]).ID)
	}
	return count
}
