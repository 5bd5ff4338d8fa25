package readahead

import (
	"syscall"
	"testing"
)

// A read beyond the value would hit one of the forbidden pages around it, and end the test.
func TestNothingBeyondAValueIsRead(t *testing.T) {
	page := syscall.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 3*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Munmap(memory) }()
	allowed := memory[page : 2*page]
	if err := syscall.Mprotect(allowed, syscall.PROT_READ); err != nil {
		t.Fatal(err)
	}
	for size := range 200 {
		Slice(allowed[:size])
		Slice(allowed[page-size:])
	}
	Value((*[100]byte)(allowed[page-100:]))
	Fields(&allowed[0], &allowed[page-1])
}
