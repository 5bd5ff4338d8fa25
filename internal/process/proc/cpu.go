package proc

import "time"

// CPUTime returns the processor time that the process has used since it began.
func CPUTime() time.Duration { return cpuTime() }
