package pace

import (
	"fmt"
	"iter"
	"runtime/debug"
)

// Worker runs a function that can pause. It is a coroutine: whoever calls Run waits meanwhile, so the two need no locks.
type Worker struct {
	resume func() (finished, alive bool)
	yield  func(finished bool) bool
	stop   func()
}

// unwind is the panic that ends paused work when its worker is stopped.
type unwind struct{}

// NewWorker returns a worker that must be stopped in the end.
func NewWorker(work func()) *Worker {
	w := &Worker{}
	w.resume, w.stop = iter.Pull(func(yield func(bool) bool) {
		defer func() {
			// The panic surfaces in the caller of Run, where this stack would be lost.
			if cause := recover(); cause != nil && cause != (unwind{}) {
				panic(fmt.Sprintf("%v\n\n%s", cause, debug.Stack()))
			}
		}()
		w.yield = yield
		for more := true; more; more = yield(true) {
			work()
		}
	})
	return w
}

// Run goes on with the work if that is paused, and otherwise starts it anew. It reports false if the work has paused.
func (w *Worker) Run() (finished bool) {
	finished, _ = w.resume()
	return finished
}

// Pause is for the work itself. It makes Run return, and returns at the next Run.
func (w *Worker) Pause() {
	if !w.yield(false) {
		panic(unwind{})
	}
}

// Stop ends the worker. Of work that is paused, only the deferred calls run.
func (w *Worker) Stop() { w.stop() }
