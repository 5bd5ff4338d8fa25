//go:build amd64 || arm64

package prefetch

import "unsafe"

// fetch covers every cache line of the range. It never faults.
//
//go:noescape
func fetch(from unsafe.Pointer, bytes uintptr)
