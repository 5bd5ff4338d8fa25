package areasim

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

// Go has no priorities: it runs goroutines on one thread for each core, in turns of 10 ms. So beside 16 jobs that
// compute, each step of a tick would wait for most of them. Instead a job's thread has a low priority with the
// system, and while goroutines queue, Go is allowed one more thread for each job.

const (
	queueLookEvery = 10 * time.Millisecond
	// queuedLooks is how many looks in a row must find goroutines queueing. A tick's own burst is over sooner.
	queuedLooks = 3
	// keepThreadsFor spaces the taking back of threads, since each change stops all goroutines for a moment.
	keepThreadsFor = time.Second
)

// jobThreads is the process's, as Go's number of threads is.
var jobThreads threadLender

// placeJob is the host's PlaceJob.
func placeJob(run func()) {
	jobThreads.begin()
	goAtLowPriority(func() {
		defer jobThreads.end()
		run()
	})
}

// threadLender raises GOMAXPROCS while jobs keep other goroutines waiting.
type threadLender struct {
	lock     sync.Mutex
	running  int
	watching bool
}

func (l *threadLender) begin() {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.running++
	if !l.watching {
		l.watching = true
		go l.watch()
	}
}

func (l *threadLender) end() {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.running--
}

// watch lasts while jobs run, or threads are lent.
func (l *threadLender) watch() {
	queued := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	var lent, looks int
	var changedAt time.Time
	lend := func(threads int) {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + threads - lent)
		lent = threads
		changedAt = time.Now()
	}
	for {
		time.Sleep(queueLookEvery)
		running, goOn := l.count(lent > 0)
		if !goOn {
			return
		}
		metrics.Read(queued)
		waiting := int(queued[0].Value.Uint64())
		looks++
		if waiting == 0 {
			looks = 0
		}
		switch {
		case looks >= queuedLooks && running > lent:
			lend(running)
		case running < lent && time.Since(changedAt) > keepThreadsFor:
			lend(running)
		}
	}
}

// count returns how many jobs run. If it finds nothing to watch, the next job starts another watcher.
func (l *threadLender) count(hasLent bool) (running int, goOn bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.watching = l.running > 0 || hasLent
	return l.running, l.watching
}
