// Package loads carries each area's load from its host to the services that need it. A heartbeat says only
// which version the host's [Ledger] has reached. A [Follower] that is behind asks for what has changed, a page at a time.
// So no message grows with the number of areas, and an area that does nothing costs nothing.
package loads

import (
	"container/list"
	"maps"
	"sync"

	"github.com/areamesh/areamesh/internal/model/pb"
)

// pageSize keeps an answer far below NATS's limit.
const pageSize = 500

// Label names the series of metrics that an area counts towards.
type Label struct{ Scene, Area string }

// Ledger holds the latest load of each area of one host. Any task may use it, and the zero value is empty.
//
// Each area has a numbered slot, which goes to another when the area has left. A follower learns that an area
// is gone when its slot changes, so the ledger need not remember the areas that it once had.
type Ledger struct {
	lock sync.Mutex
	// byAge holds every *slot, the one that changed last at the back.
	byAge  list.List
	byArea map[string]*slot
	vacant []*slot
	// version counts the changes.
	version uint64
	totals  map[Label]Totals
}

type slot struct {
	number uint32
	// load is nil while the slot is vacant.
	load    *pb.AreaLoad
	label   Label
	version uint64
	place   *list.Element
}

// Put notes an area's load, which must not be changed afterwards.
func (l *Ledger) Put(load *pb.AreaLoad, label Label) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.byArea == nil {
		l.byArea = map[string]*slot{}
		l.totals = map[Label]Totals{}
	}
	if l.byArea[load.Id] == nil {
		l.byArea[load.Id] = l.takeSlot()
	}
	l.fill(l.byArea[load.Id], load, label)
}

// Remove notes that the host no longer has an area.
func (l *Ledger) Remove(area string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if s := l.byArea[area]; s != nil {
		delete(l.byArea, area)
		l.vacant = append(l.vacant, s)
		l.fill(s, nil, Label{})
	}
}

func (l *Ledger) takeSlot() *slot {
	if last := len(l.vacant) - 1; last >= 0 {
		s := l.vacant[last]
		l.vacant = l.vacant[:last]
		return s
	}
	s := &slot{number: uint32(l.byAge.Len())}
	s.place = l.byAge.PushBack(s)
	return s
}

func (l *Ledger) fill(s *slot, load *pb.AreaLoad, label Label) {
	l.count(s, -1)
	s.load = load
	s.label = label
	l.count(s, 1)
	l.version++
	s.version = l.version
	l.byAge.MoveToBack(s.place)
}

func (l *Ledger) count(s *slot, sign int) {
	totals := l.totals[s.label]
	totals.Add(s.load, sign)
	l.totals[s.label] = totals
	if totals.Running == 0 {
		delete(l.totals, s.label)
	}
}

// Of returns the load of an area under a map's epoch, or nil.
func (l *Ledger) Of(area *pb.MapArea) *pb.AreaLoad {
	l.lock.Lock()
	defer l.lock.Unlock()
	if s := l.byArea[area.Id]; s != nil && s.load.Epoch == area.Epoch {
		return s.load
	}
	return nil
}

// Len counts the areas.
func (l *Ledger) Len() int {
	l.lock.Lock()
	defer l.lock.Unlock()
	return len(l.byArea)
}

// Version returns a number that rises with every change.
func (l *Ledger) Version() uint64 {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.version
}

// Totals returns the sums under each label that has a running area.
func (l *Ledger) Totals() map[Label]Totals {
	l.lock.Lock()
	defer l.lock.Unlock()
	return maps.Clone(l.totals)
}

// Page returns the oldest of the changes since a version.
func (l *Ledger) Page(after uint64) *pb.LoadPage {
	l.lock.Lock()
	defer l.lock.Unlock()
	var next *list.Element
	for e := l.byAge.Back(); e != nil && e.Value.(*slot).version > after; e = e.Prev() {
		next = e
	}
	page := &pb.LoadPage{Version: l.version}
	for ; next != nil && len(page.Slots) < pageSize; next = next.Next() {
		s := next.Value.(*slot)
		page.Slots = append(page.Slots, &pb.LoadSlot{Number: s.number, Load: s.load})
		page.Version = s.version
	}
	page.More = next != nil
	return page
}
