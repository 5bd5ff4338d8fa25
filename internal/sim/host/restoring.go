package host

import (
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/sim/area"
)

// maxRestores bounds the journals that each of a host's queues reads at once. Thousands at once would
// time each other out, and hold up the appends of the areas that are running.
const maxRestores = 64

// restoreQueues holds the areas that wait for their journals to be read. Clones that come from another
// host may be thousands, and mostly empty. They have a queue of their own, so that no other area waits for them.
type restoreQueues struct {
	movedClones, others restoreQueue
	// withPlayers is for the areas that get inputs while they wait in one of those.
	withPlayers restoreQueue
}

// restoreInTurn restores an area at once, or has it wait. Only its journal could tell whether it has players,
// but their gateways go on sending it inputs, and the first of those takes it past the empty ones.
func (h *Host) restoreInTurn(a *hostedArea, config area.Config) {
	begun, stopListening := false, func() {}
	joinQueue := func(queue *restoreQueue) {
		queue.add(func() {
			if begun {
				queue.done()
				return
			}
			begun = true
			stopListening()
			h.restoreAndStart(a, config, queue)
		})
	}
	joinQueue(h.restores.of(config.Map, a.epoch > 1 && !a.reopened))
	if begun || a.epoch == 1 {
		return
	}
	cancel, err := h.inputInbox.Subscribe(h.Subjects.Input(a.id), func(bus.Message) {
		stopListening()
		stopListening = func() {}
		joinQueue(&h.restores.withPlayers)
	})
	// After an error the area just waits for its turn.
	if err == nil {
		stopListening = cancel
	}
}

func (qs *restoreQueues) of(m *pb.RoomMap, moved bool) *restoreQueue {
	// A normal room is named after its scene.
	if m.Room != m.Scene && moved {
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
