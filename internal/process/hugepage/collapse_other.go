//go:build !linux

package hugepage

func collapseHeap(uint64) {}
