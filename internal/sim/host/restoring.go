package host

import "github.com/areamesh/areamesh/internal/model/pb"

// maxRestores bounds the journals that each of a host's two queues reads at once. Thousands at once would
// time each other out, and hold up the appends of the areas that are running.
const maxRestores = 64

// restoreQueues holds the areas that wait for their journals to be read. Clones that come from another
// host may be thousands, and mostly empty. They have a queue of their own, so that no other area waits for them.
type restoreQueues struct {
	movedClones, others restoreQueue
}

func (qs *restoreQueues) of(m *pb.RoomMap, epoch uint64) *restoreQueue {
	// A normal room is named after its scene.
	if m.Room != m.Scene && epoch > 1 {
		return &qs.movedClones
	}
	return &qs.others
}

// restoreQueue is for the loop only.
type restoreQueue struct {
	underWay int
	waiting  []func()
}

// add calls begin when its turn has come. Each call of begin must lead to one of done.
func (q *restoreQueue) add(begin func()) {
	if q.underWay == maxRestores {
		q.waiting = append(q.waiting, begin)
		return
	}
	q.underWay++
	begin()
}

func (q *restoreQueue) done() {
	if len(q.waiting) == 0 {
		q.underWay--
		return
	}
	begin := q.waiting[0]
	q.waiting[0] = nil
	q.waiting = q.waiting[1:]
	begin()
}
