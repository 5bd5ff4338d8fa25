//go:build unix

package proc

import (
	"syscall"
	"time"
)

// CPUTime returns the CPU time that the process has used since it began.
func CPUTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
