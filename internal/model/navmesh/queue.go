package navmesh

// queue is a heap of numbered things, the cheapest first. Of equals, the lowest number is first.
// Unlike container/heap, it does not allocate for each thing.
type queue []queued

type queued struct {
	cost  float64
	index int32
}

func (a queued) before(b queued) bool {
	return a.cost < b.cost || a.cost == b.cost && a.index < b.index
}

func (q *queue) push(index int32, cost float64) {
	*q = append(*q, queued{cost, index})
	heap := *q
	for i := len(heap) - 1; i > 0 && heap[i].before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (q *queue) pop() int32 {
	heap := *q
	first := heap[0].index
	heap[0] = heap[len(heap)-1]
	heap = heap[:len(heap)-1]
	*q = heap
	for i := 0; ; {
		child := 2*i + 1
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if child >= len(heap) || !heap[child].before(heap[i]) {
			return first
		}
		heap[i], heap[child] = heap[child], heap[i]
		i = child
	}
}
