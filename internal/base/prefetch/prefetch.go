// Package prefetch asks the processor for memory before it is needed. It changes no result.
//
// Between two ticks a player's state leaves the cache, and each pointer followed then costs more
// than the work done with it. Requests overlap, though. So a loop over players takes them in
// groups, and first makes one short pass over a group for each level of pointers.
package prefetch

import (
	"reflect"
	"unsafe"
)

// Group is large enough to hide a miss, and small enough that its state fits the nearest cache.
const Group = 16

// maxBytes bounds one request. The processor follows a longer run by itself.
const maxBytes = 4096

// Value fetches all of *p. p may be nil.
func Value[T any](p *T) {
	if p != nil {
		fetch(unsafe.Pointer(p), min(unsafe.Sizeof(*p), maxBytes))
	}
}

// Span fetches the fields of one struct from *first to *last. Test the struct's pointer for nil first:
// otherwise the compiler tests it by reading through it, and the processor waits for that very memory.
func Span[A, B any](first *A, last *B) {
	fetch(unsafe.Pointer(first), min(uintptr(unsafe.Pointer(last))-uintptr(unsafe.Pointer(first))+unsafe.Sizeof(*last), maxBytes))
}

// Slice fetches the elements of s, and room for that many more if it has any.
func Slice[T any](s []T, more int) {
	if n := min(len(s)+more, cap(s)); n > 0 {
		fetch(unsafe.Pointer(unsafe.SliceData(s)), min(uintptr(n)*unsafe.Sizeof(s[0]), maxBytes))
	}
}

// Opaque fetches the start of what an interface points to, if it holds a pointer.
func Opaque(v any) {
	if value := reflect.ValueOf(v); value.Kind() == reflect.Pointer {
		fetch(value.UnsafePointer(), 1)
	}
}
