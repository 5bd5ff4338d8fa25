package cluster

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxCPU is the last that the kernel's usual set has room for.
const maxCPU = 1023

// Usage is a process's CPU time so far, in the kernel too, and its resident bytes.
type Usage struct {
	CPU time.Duration
	RSS int64
}

// ParseCPUs reads a list such as 0,2-3. An empty one stands for any.
func ParseCPUs(list string) (cpus []int, err error) {
	if list == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.Atoi(from)
		high, highErr := strconv.Atoi(to)
		if lowErr != nil || highErr != nil || high < low || high > maxCPU {
			return nil, fmt.Errorf("%q is not a list of CPUs such as 0,2-3", list)
		}
		for cpu := low; cpu <= high; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}
