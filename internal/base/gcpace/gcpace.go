// Package gcpace spaces the garbage collections of a process that is busy, and has a small heap.
//
// Go collects whenever the heap has doubled. A service that keeps 5 MiB and handles thousands of messages a second
// would do so every few milliseconds. So while collections come more often than once a second, the heap may grow further between them.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// usualPercent is Go's own setting, which quiet processes and large heaps keep.
	usualPercent = 100
	// maxGarbage bounds how far the heap may grow between two collections, where that is more than usual.
	maxGarbage = 64 << 20
	// smallestHeap is the size that Go counts a smaller heap as.
	smallestHeap = 4 << 20
)

// Start lasts as long as the process. It does nothing if GOGC is set, and ends if the program sets a percentage of its own.
var Start = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		afterNextCollection(usualPercent, time.Now())
	}
})

func afterNextCollection(percent int, previous time.Time) {
	// Nothing refers to this, so the next collection frees it. It has a pointer, or Go might keep it with other small objects.
	runtime.AddCleanup(new(*int), func(struct{}) {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}}
		metrics.Read(samples)
		if samples[0].Value.Uint64() != uint64(percent) {
			return
		}
		next := nextPercent(percent, time.Since(previous), samples[1].Value.Uint64())
		if next != percent {
			debug.SetGCPercent(next)
		}
		afterNextCollection(next, time.Now())
	}, struct{}{})
}

// nextPercent doubles or halves, so that it settles: each change stops all goroutines for a moment.
func nextPercent(percent int, sincePrevious time.Duration, liveBytes uint64) int {
	switch {
	case sincePrevious < time.Second:
		percent *= 2
	case sincePrevious > 4*time.Second:
		percent /= 2
	}
	for percent > usualPercent && max(liveBytes, smallestHeap)*uint64(percent)/100 > maxGarbage {
		percent /= 2
	}
	return max(percent, usualPercent)
}
