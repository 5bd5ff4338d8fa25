//go:build !linux

package areasim

// goAtLowPriority starts work as any goroutine, since this system has no priorities for threads.
func goAtLowPriority(work func()) { go work() }
