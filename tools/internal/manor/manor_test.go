package main

import (
	"bytes"
	"io/fs"
	"testing"

	"github.com/areamesh/areamesh/pkg/arena"
)

func TestTheCommittedManorIsCurrent(t *testing.T) {
	committed, err := fs.ReadFile(arena.Files(), "manor.obj")
	if err != nil {
		t.Fatal(err)
	}
	// Git may check the file out with other line ends.
	if !bytes.Equal(bytes.ReplaceAll(committed, []byte("\r\n"), []byte("\n")), generate()) {
		t.Error("pkg/arena/manor.obj is not what the generator writes; run go generate ./pkg/arena")
	}
}
