package bots

import (
	"sync"
	"time"
)

const (
	bucketWidth = 100 * time.Microsecond
	buckets     = int(10 * time.Second / bucketWidth)
)

// Percentiles are milliseconds, rounded up to a tenth. One beyond 10 s is given as the longest
// time seen. Both are 0 if nothing was measured.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

// Histogram holds any number of durations in a fixed space. It is safe for concurrent use.
type Histogram struct {
	lock    sync.Mutex
	counts  [buckets + 1]uint64
	total   uint64
	highest int
}

// Add notes one duration.
func (h *Histogram) Add(d time.Duration) {
	bucket := int((max(d, 0) + bucketWidth - 1) / bucketWidth)
	h.lock.Lock()
	defer h.lock.Unlock()
	h.total++
	h.highest = max(h.highest, bucket)
	if bucket <= buckets {
		h.counts[bucket]++
	}
}

// Percentiles covers all that was added.
func (h *Histogram) Percentiles() Percentiles {
	h.lock.Lock()
	defer h.lock.Unlock()
	return Percentiles{P50: h.percentile(50), P99: h.percentile(99)}
}

// percentile uses the nearest rank.
func (h *Histogram) percentile(percent uint64) float64 {
	found, seen := h.highest, uint64(0)
	for bucket, count := range &h.counts {
		seen += count
		if seen*100 >= h.total*percent {
			found = bucket
			break
		}
	}
	return float64(found) / float64(time.Millisecond/bucketWidth)
}
