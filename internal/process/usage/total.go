package usage

import "time"

// TotalCPU returns the CPU time that the process has used since it began.
func TotalCPU() time.Duration { return cpuTime() }
