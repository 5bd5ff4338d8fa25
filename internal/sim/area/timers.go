package area

import (
	"cmp"
	"container/heap"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
)

// alarms is a heap of the residents that have timers, by their earliest.
type alarms []*resident

func (h alarms) Len() int { return len(h) }

func (h alarms) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].alarmAt, h[j].alarmAt), cmp.Compare(h[i].ID, h[j].ID)) < 0
}

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].alarm, h[j].alarm = i+1, j+1
}

func (h *alarms) Push(r any) {
	*h = append(*h, r.(*resident))
	r.(*resident).alarm = len(*h)
}

func (h *alarms) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h, r.alarm = nil, (*h)[:last], 0
	return r
}

// dueTimer returns the earliest timer that this build of the game handles. Others are kept.
func (r *resident) dueTimer() (first *pb.Timer) {
	if r.dormant() {
		return nil
	}
	for _, t := range r.Timers {
		if entity.Named(r.kind.Timers, t.Name) != nil && (first == nil || t.DueUnixMs < first.DueUnixMs) {
			first = t
		}
	}
	return first
}

func (a *Area) setAlarm(r *resident) {
	if r.alarm != 0 {
		heap.Remove(&a.alarms, r.alarm-1)
	}
	if t := r.dueTimer(); t != nil && !r.gone && !r.frozen && r != a.desk {
		r.alarmAt = t.DueUnixMs
		heap.Push(&a.alarms, r)
	}
}

// ringAlarms ends because a timer that a hook sets is due on a later tick.
func (a *Area) ringAlarms() {
	for len(a.alarms) > 0 && a.alarms[0].alarmAt <= a.time() {
		r := a.alarms[0]
		due := r.dueTimer()
		r.Timers = slices.DeleteFunc(slices.Clone(r.Timers), func(t *pb.Timer) bool { return t == due })
		a.changed(r, entity.ChangedDurable|entity.ChangedTimers)
		err := a.runHook(r, "timer", due.Name, entity.Named(r.kind.Timers, due.Name))
		if errors.Is(err, entity.ErrUnreadable) {
			a.ringLater(r, due)
		}
	}
}

// ringLater sets a timer again whose hook met a value that no longer fits, so that it outlasts the wait for an upgrade.
func (a *Area) ringLater(r *resident, timer *pb.Timer) {
	const retryMs = 5000
	again := proto.CloneOf(timer)
	again.DueUnixMs = a.time() + retryMs
	r.Timers = append(slices.Clip(r.Timers), again)
	a.changed(r, entity.ChangedDurable|entity.ChangedTimers)
}
