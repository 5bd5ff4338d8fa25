package areasim

import (
	"runtime"
	"syscall"
)

const lowestPriority = 19

// goAtLowPriority starts work on a thread of its own, which the system runs after all others.
// A priority cannot be raised again, so the thread stays locked, and Go ends it with the goroutine.
func goAtLowPriority(work func()) {
	started := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if syscall.Gettid() == syscall.Getpid() {
			// Go never ends the main thread, whose priority also passes for that of the process.
			// While this goroutine holds it, the next one must start on another.
			goAtLowPriority(work)
			runtime.UnlockOSThread()
			close(started)
			return
		}
		close(started)
		// If the system refuses, the work only runs as any goroutine does.
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), lowestPriority)
		work()
	}()
	<-started
}
