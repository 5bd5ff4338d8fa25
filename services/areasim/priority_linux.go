package areasim

import (
	"runtime"
	"syscall"
)

const lowestPriority = 19

// lowerPriority gives the calling goroutine a thread of its own, which the system runs after all others.
// A priority cannot be raised again, so the thread stays locked, and Go ends it with the goroutine.
func lowerPriority() {
	runtime.LockOSThread()
	if syscall.Gettid() == syscall.Getpid() {
		// Go never ends the main thread, whose priority also passes for that of the process.
		// So the run that happens to begin on it keeps the usual one.
		runtime.UnlockOSThread()
		return
	}
	// If the system refuses, the job only runs as any goroutine does.
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), lowestPriority)
}
