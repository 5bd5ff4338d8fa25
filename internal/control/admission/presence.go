package admission

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
	"github.com/areamesh/areamesh/internal/storage/store"
)

// This file has who is still asking, and the end of the places of those who are not.

const (
	// newsEvery is how long news gathers. maxNews bounds it, far above what one copy can answer in that time.
	newsEvery = 250 * time.Millisecond
	maxNews   = 20_000
	// SweepEvery is how often Sweep is to be called.
	SweepEvery = time.Second
	// maxLapses bounds the places that one sweep removes.
	maxLapses = 500
	// longestPause is the longest time between two sweeps in which a copy is taken to have run.
	longestPause = 5 * time.Second
)

// Expect notes that an account's client has asked, and will again within a time. It writes nothing.
func (q *Queue) Expect(account string, within time.Duration) {
	q.lock.Lock()
	defer q.lock.Unlock()
	p := q.line.byAccount[account]
	if p == nil {
		return
	}
	q.line.expect(p.number, q.node.Clock.Uptime()+within)
	if q.news == nil {
		q.news = &pb.QueueNews{}
		q.node.Go(q.sendNewsSoon)
	}
	if len(q.news.Numbers) < maxNews {
		q.news.Numbers = append(q.news.Numbers, p.number)
		q.news.RetryMs = append(q.news.RetryMs, uint32(within.Milliseconds()))
	}
}

func (q *Queue) sendNewsSoon(ctx context.Context) {
	// A copy that is stopping sends it at once.
	_ = task.Sleep(ctx, newsEvery)
	q.lock.Lock()
	news := q.news
	q.news = nil
	q.lock.Unlock()
	bus.Publish(q.node.Bus, q.node.Subjects.Queue(), news)
}

func (q *Queue) receiveNews(m bus.Message) {
	var news pb.QueueNews
	if proto.Unmarshal(m.Data, &news) != nil || len(news.Numbers) != len(news.RetryMs) {
		return
	}
	q.lock.Lock()
	defer q.lock.Unlock()
	now := q.node.Clock.Uptime()
	for i, number := range news.Numbers {
		q.line.expect(number, now+time.Duration(news.RetryMs[i])*time.Millisecond)
	}
}

// Sweep removes the places of clients that have stopped asking, and has the heartbeat say how many wait.
func (q *Queue) Sweep(ctx context.Context) {
	waiting, _ := q.Len()
	q.node.ReportQueued(waiting)
	ctx, cancel := task.WithTimeout(ctx, SweepEvery)
	defer cancel()
	lapsed := q.findLapsed()
	for i := range lapsed {
		// Every copy finds the same places, so each takes them in an order of its own.
		j := i + task.IntN(ctx, len(lapsed)-i)
		lapsed[i], lapsed[j] = lapsed[j], lapsed[i]
		if q.Find(lapsed[i].account).Held && q.remove(ctx, lapsed[i].account, lapsed[i].number) != nil {
			return
		}
	}
}

// findLapsed finds none for a while after this copy was paused or cut off, since clients may have asked another.
func (q *Queue) findLapsed() []place {
	cutOff := q.node.Storage().State >= store.Silent
	q.lock.Lock()
	defer q.lock.Unlock()
	now := q.node.Clock.Uptime()
	if cutOff || now-q.sweptAt > longestPause {
		q.soundSince = now
	}
	q.sweptAt = now
	if now-q.soundSince < loginqueue.Patience {
		return nil
	}
	return q.line.lapsed(now-loginqueue.Patience, maxLapses)
}
