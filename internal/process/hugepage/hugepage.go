// Package hugepage keeps a large Go heap on huge pages. It changes no result.
//
// A tick touches every player's state once, which on small pages misses the TLB each time, and in a
// virtual machine each miss walks two page tables. Go leaves huge pages to the kernel, and many
// kernels give them only to a program that asks.
package hugepage

import (
	"context"
	"runtime/metrics"
	"time"
)

const (
	// leastHeap leaves a small process as it is, with its memory returned to the system page by page.
	leastHeap = 16 << 20
	lookEvery = time.Second
	// askEvery also mends the huge pages that Go broke up by returning parts of them.
	askEvery = 30 * time.Second
	growth   = 4 << 20
)

// Keep asks for huge pages whenever the heap has grown, until ctx ends.
func Keep(ctx context.Context) {
	looks := time.NewTicker(lookEvery)
	defer looks.Stop()
	var askedFor uint64
	var askedAt time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-looks.C:
			if size := heapGoal(); size >= leastHeap && (size >= askedFor+growth || now.Sub(askedAt) >= askEvery) {
				askedFor, askedAt = size, now
				collapseHeap(size)
			}
		}
	}
}

func heapGoal() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
