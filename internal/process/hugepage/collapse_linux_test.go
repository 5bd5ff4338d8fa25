package hugepage

import (
	"os"
	"testing"
	"unsafe"
)

var kept []byte

func TestTheMappingFoundIsTheHeap(t *testing.T) {
	kept = make([]byte, 100)
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	start, end, found := mappingAround(maps, uintptr(unsafe.Pointer(&onHeap[0])))
	if other := uintptr(unsafe.Pointer(&kept[0])); !found || other < start || other >= end {
		t.Errorf("found %v, %x-%x, which should hold %x", found, start, end, other)
	}
	if _, _, found := mappingAround(maps, 1); found {
		t.Error("found a mapping at address 1")
	}
}
