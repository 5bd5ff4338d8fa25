package bots

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	concurrentLogins = 48
	// A queue has stalled if it lets in less than one bot in stalledOneIn within stallSpan.
	stallSpan    = 10 * time.Second
	stalledOneIn = 50
	settleEvery  = 10 * time.Millisecond
)

var errStillQueued = refusal.New(refusal.WorldFull, "the world is full or too busy, and the run ended before their turn in its queue")

// entrance logs a run's bots in. Those that are queued go on waiting while the others play.
type entrance struct {
	run  *run
	stop context.CancelFunc
	work sync.WaitGroup

	lock sync.Mutex
	bots []*bot
	// failed counts the bots that will not get in, and waited those that have been queued.
	failed, waited int
	// queued says of each waiting bot, by its number, whether it was told that the world is full.
	queued map[int]bool
}

func (r *run) startLogins(ctx context.Context) *entrance {
	ctx, stop := context.WithCancel(ctx)
	e := &entrance{run: r, stop: stop, queued: map[int]bool{}}
	e.work.Go(func() {
		underWay := make(chan struct{}, concurrentLogins)
		for number := 1; number <= r.Count && ctx.Err() == nil; number++ {
			underWay <- struct{}{}
			e.work.Go(func() { e.logIn(ctx, number, sync.OnceFunc(func() { <-underWay })) })
		}
	})
	return e
}

// logIn calls makeWay once the bot is in, has failed or is queued.
func (e *entrance) logIn(ctx context.Context, number int, makeWay func()) {
	defer makeWay()
	b, err := e.run.connect(ctx, number, func(full bool) {
		e.noteQueued(number, full)
		makeWay()
	})
	if err != nil && ctx.Err() != nil {
		return
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	delete(e.queued, number)
	if err != nil {
		e.failed++
		e.run.loginFailures.add(err)
		return
	}
	e.bots = append(e.bots, b)
}

func (e *entrance) noteQueued(number int, full bool) {
	e.lock.Lock()
	defer e.lock.Unlock()
	if _, known := e.queued[number]; !known {
		e.waited++
	}
	e.queued[number] = full
}

// admitted returns the bots that have got in, in that order.
func (e *entrance) admitted() []*bot {
	e.lock.Lock()
	defer e.lock.Unlock()
	return slices.Clip(e.bots)
}

// count says how many bots are in, have yet to be answered, are queued, and of those wait for a world that is only busy.
func (e *entrance) count() (in, unanswered, queued, forBusy int) {
	e.lock.Lock()
	defer e.lock.Unlock()
	for _, full := range e.queued {
		if !full {
			forBusy++
		}
	}
	return len(e.bots), e.run.Count - len(e.bots) - e.failed - len(e.queued), len(e.queued), forBusy
}

// settle returns once every bot is in or has failed, but for those in the queue of a world that is full or has stalled.
func (e *entrance) settle(ctx context.Context) {
	spanBegan := time.Now()
	inBefore := 0
	for task.Sleep(ctx, settleEvery) == nil {
		in, unanswered, queued, forBusy := e.count()
		if unanswered+forBusy == 0 {
			return
		}
		if time.Since(spanBegan) < stallSpan {
			continue
		}
		if unanswered == 0 && (in-inBefore)*stalledOneIn < e.run.Count {
			return
		}
		if queued > 0 {
			e.run.progress("%d bots are in, and %d wait in the queue", in, queued)
		}
		spanBegan = time.Now()
		inBefore = in
	}
}

// close ends the logins. A bot that is still queued counts as having failed.
func (e *entrance) close() {
	e.stop()
	e.work.Wait()
	for range e.queued {
		e.run.loginFailures.add(errStillQueued)
	}
}
