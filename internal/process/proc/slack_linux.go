package proc

import (
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// CalmTimers lets the timers of a process that has one core fire up to a millisecond late. Go's
// monitor thread would otherwise interrupt each tick every 70 µs. With cgo it does nothing.
func CalmTimers() {
	if runtime.NumCPU() == 1 {
		_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
	}
}
