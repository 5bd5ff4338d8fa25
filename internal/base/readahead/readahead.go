// Package readahead brings a value into the processor's cache by reading it. That changes no result.
//
// Long code that meets a cold value waits for each of its cache lines in turn. A short loop that reads
// a group of such values first waits for many lines at once.
package readahead

import (
	"reflect"
	"unsafe"
)

// Group is how many values to read before working on them. So many of a few kilobytes fit in the cache.
const Group = 16

const lineBytes = 64

// Value reads all of a value, and nothing that it points to.
func Value[T any](value *T) { read(unsafe.Pointer(value), unsafe.Sizeof(*value)) }

// Fields reads from one field of a struct to a later one of the same struct.
func Fields[F, L any](first *F, last *L) {
	read(unsafe.Pointer(first), uintptr(unsafe.Pointer(last))-uintptr(unsafe.Pointer(first))+unsafe.Sizeof(*last))
}

// Slice reads the elements of a slice.
func Slice[T any](values []T) {
	if len(values) > 0 {
		Fields(&values[0], &values[len(values)-1])
	}
}

// Referent reads the first byte of what a pointer of a hidden type points to.
func Referent(pointer any) { read(reflect.ValueOf(pointer).UnsafePointer(), 1) }

// read returns a sum and is never inlined, or the compiler would leave the reads out.
//
//go:noinline
func read(start unsafe.Pointer, size uintptr) (sum byte) {
	if size == 0 {
		return 0
	}
	for offset := uintptr(0); offset < size; offset += lineBytes {
		sum += *(*byte)(unsafe.Add(start, offset))
	}
	return sum + *(*byte)(unsafe.Add(start, size-1))
}
