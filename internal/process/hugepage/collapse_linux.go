package hugepage

import (
	"bytes"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// onHeap is made at run time: the linker would put a small variable among the globals.
var onHeap = bytes.Repeat([]byte{1}, 64)

// collapseHeap covers the heap's first bytes, since Go fills it from the start and returns memory
// from the end. A kernel before 6.1 refuses, and nothing changes.
func collapseHeap(size uint64) {
	// With "always" the kernel does this by itself, and "never" is the operator's choice.
	if mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); !bytes.Contains(mode, []byte("[madvise]")) {
		return
	}
	maps, _ := os.ReadFile("/proc/self/maps")
	if start, end, found := mappingAround(maps, uintptr(unsafe.Pointer(&onHeap[0]))); found {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, min(end-start, uintptr(size+growth)), unix.MADV_COLLAPSE)
	}
}

func mappingAround(maps []byte, address uintptr) (start, end uintptr, found bool) {
	for line := range bytes.Lines(maps) {
		if _, err := fmt.Sscanf(string(line), "%x-%x", &start, &end); err == nil && start <= address && address < end {
			return start, end, true
		}
	}
	return 0, 0, false
}
