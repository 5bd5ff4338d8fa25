package badlink

import (
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sort"
	"sync"
	"time"
)

// maxQueued bounds the datagrams under way in one direction. More are dropped, as by a router.
const maxQueued = 1024

type packet struct {
	due  time.Time
	data []byte
}

// queue is one direction of the link.
type queue struct {
	options Options
	changed chan struct{}
	// taking admits one taker, so that a signal on changed reaches the one that waits.
	taking sync.Mutex

	lock     sync.Mutex
	random   *rand.Rand
	packets  []packet // soonest first
	deadline time.Time
}

func newQueue(o Options, direction uint64) *queue {
	return &queue{options: o, changed: make(chan struct{}, 1), random: rand.New(rand.NewPCG(o.Seed, direction))}
}

func (q *queue) put(data []byte) {
	q.lock.Lock()
	defer q.lock.Unlock()
	lost := q.random.Float64()*100 < q.options.LossPercent
	jitter := time.Duration((2*q.random.Float64() - 1) * float64(q.options.Jitter))
	if lost || len(q.packets) == maxQueued {
		return
	}
	due := time.Now().Add(max(0, q.options.Delay+jitter))
	at := sort.Search(len(q.packets), func(i int) bool { return q.packets[i].due.After(due) })
	q.packets = slices.Insert(q.packets, at, packet{due, data})
	if at == 0 {
		offer(q.changed, struct{}{})
	}
}

// take waits for the next datagram to fall due.
func (q *queue) take(closed <-chan struct{}, failed <-chan error) ([]byte, error) {
	q.taking.Lock()
	defer q.taking.Unlock()
	for {
		select {
		case <-closed:
			return nil, net.ErrClosed
		default:
		}
		data, wait, err := q.poll(time.Now())
		if wait == 0 {
			return data, err
		}
		select {
		case <-closed:
		case <-q.changed:
		case <-time.After(wait):
		case err := <-failed:
			return nil, err
		}
	}
}

// poll returns a datagram that is due, or an error past the deadline, or else how long to wait.
func (q *queue) poll(now time.Time) (data []byte, wait time.Duration, err error) {
	q.lock.Lock()
	defer q.lock.Unlock()
	wait = time.Hour
	if len(q.packets) > 0 {
		wait = q.packets[0].due.Sub(now)
		if wait <= 0 {
			data = q.packets[0].data
			q.packets = slices.Delete(q.packets, 0, 1)
			return data, 0, nil
		}
	}
	if !q.deadline.IsZero() {
		wait = min(wait, q.deadline.Sub(now))
		if wait <= 0 {
			return nil, 0, os.ErrDeadlineExceeded
		}
	}
	return nil, wait, nil
}

func (q *queue) setDeadline(t time.Time) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.deadline = t
	offer(q.changed, struct{}{})
}

func (q *queue) drain() (packets []packet) {
	q.lock.Lock()
	defer q.lock.Unlock()
	packets, q.packets = q.packets, nil
	return packets
}
