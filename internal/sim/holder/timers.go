package holder

import (
	"cmp"
	"container/heap"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// Timers runs the residents' timer hooks when they are due.
type Timers struct {
	holder *Holder
	heap   timerHeap
	// putOff holds the residents whose timers the scripts' budget has kept from ringing. They need not be in the heap.
	putOff Line
}

// timerHeap holds the residents that have timers, by their earliest.
type timerHeap []*Resident

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].timerDue, h[j].timerDue), cmp.Compare(h[i].ID, h[j].ID)) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timerPlace = i + 1
	h[j].timerPlace = j + 1
}

func (h *timerHeap) Push(item any) {
	r := item.(*Resident)
	*h = append(*h, r)
	r.timerPlace = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	r.timerPlace = 0
	(*h)[last] = nil
	*h = (*h)[:last]
	return r
}

// dueTimer returns the earliest timer that this build of the game handles. Others are kept.
func (r *Resident) dueTimer() (first *pb.Timer) {
	if r.Dormant() || r.woken {
		return nil
	}
	for _, t := range r.Timers {
		if entity.Named(r.Kind.Timers, t.Name) != nil && (first == nil || t.DueUnixMs < first.DueUnixMs) {
			first = t
		}
	}
	return first
}

// schedule puts a resident in its right place in the heap, or takes it out.
func (ts *Timers) schedule(r *Resident) {
	if r.timerPlace != 0 {
		heap.Remove(&ts.heap, r.timerPlace-1)
	}
	if t := r.dueTimer(); t != nil && !r.Gone && !r.Frozen && r.Parcel == nil {
		r.timerDue = t.DueUnixMs
		heap.Push(&ts.heap, r)
	}
}

func (ts *Timers) dueWithin(ms int64) bool {
	return len(ts.heap) > 0 && ts.heap[0].timerDue-ts.holder.Clock.UnixMs() < ms
}

// Ring runs the timers that are due. A hook cannot keep the loop going, since a timer that it sets is due on a later tick.
func (ts *Timers) Ring() {
	h := ts.holder
	h.Budget.BeginPart()
	ts.putOff.Serve(&h.Budget, ts.ringFirst)
	for len(ts.heap) > 0 && ts.heap[0].timerDue <= h.Clock.UnixMs() {
		h.Pace.Item()
		r := ts.heap[0]
		if h.Budget.PutsOff(r) {
			heap.Pop(&ts.heap)
			ts.putOff.Join(r)
		} else {
			ts.ringFirst(r)
		}
	}
}

// ringFirst runs a resident's earliest timer. One that was put off may have been cancelled since.
func (ts *Timers) ringFirst(r *Resident) {
	h := ts.holder
	due := r.dueTimer()
	if due == nil || due.DueUnixMs > h.Clock.UnixMs() {
		ts.schedule(r)
		return
	}
	r.Timers = slices.DeleteFunc(slices.Clone(r.Timers), func(t *pb.Timer) bool { return t == due })
	h.Changed(r, entity.ChangedDurable|entity.ChangedTimers)
	err := h.Hooks.Run(r, "timer", due.Name, entity.Named(r.Kind.Timers, due.Name))
	if errors.Is(err, entity.ErrUnreadable) || errors.Is(err, entity.ErrBacklog) {
		ts.ringLater(r, due)
	}
}

// ringLater sets a timer again after its hook met a stored value that the game's type cannot read.
// The timer so waits for a build of the game that can, and is not lost. It likewise outwaits a backlog.
func (ts *Timers) ringLater(r *Resident, timer *pb.Timer) {
	h := ts.holder
	const retryMs = 5000
	again := proto.CloneOf(timer)
	again.DueUnixMs = h.Clock.UnixMs() + retryMs
	r.Timers = append(slices.Clip(r.Timers), again)
	h.Changed(r, entity.ChangedDurable|entity.ChangedTimers)
}
