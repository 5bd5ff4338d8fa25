//go:build unix

package proc

import (
	"syscall"
	"time"
)

// cpuTime returns the CPU time that the process has used since it began.
func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
