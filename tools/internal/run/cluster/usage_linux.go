package cluster

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// CanMeasure reports why Measure and pinning cannot work here.
func CanMeasure() error { return nil }

// Measure reads a running process's usage.
func Measure(pid int) (Usage, error) {
	// This is the id that clock_getcpuclockid gives.
	var spent unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &spent); err != nil {
		return Usage{}, fmt.Errorf("the CPU time of process %d: %w", pid, err)
	}
	var size, resident int64
	pages, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err == nil {
		_, err = fmt.Sscan(string(pages), &size, &resident)
	}
	return Usage{CPU: time.Duration(spent.Nano()), RSS: resident * int64(os.Getpagesize())}, err
}

// pin confines a thread, 0 being the caller's, and whatever it starts.
func pin(thread int, cpus []int) error {
	var set, granted unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	err := unix.SchedSetaffinity(thread, &set)
	if err == nil {
		err = unix.SchedGetaffinity(thread, &granted)
	}
	if errors.Is(err, unix.EINVAL) || err == nil && granted != set {
		return fmt.Errorf("this machine does not offer all of the CPUs %v", cpus)
	}
	return err
}

// PinSelf confines this process, unless cpus is empty.
func PinSelf(cpus []int) error {
	if len(cpus) == 0 {
		return nil
	}
	// The second pass finds threads that were started during the first.
	for range 2 {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		for _, entry := range threads {
			thread, _ := strconv.Atoi(entry.Name())
			if err := pin(thread, cpus); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	runtime.GOMAXPROCS(len(cpus))
	return nil
}
