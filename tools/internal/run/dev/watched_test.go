package dev

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
)

func TestALevelThatGrowsDuringItsImportIsNotApplied(t *testing.T) {
	level := filepath.Join(t.TempDir(), "keep.obj")
	loads := 0
	files := &watchedFiles{paths: []string{"world.yaml", level}}
	files.load = func(string) (*worldfile.World, []string, error) {
		loads++
		if loads == 1 {
			return &worldfile.World{Name: "half"}, []string{level}, os.WriteFile(level, []byte("the rest"), 0o600)
		}
		return &worldfile.World{Name: "whole"}, []string{level}, nil
	}
	applied := ""
	for range 6 {
		if file, err := files.next(t.Context()); err == nil {
			applied += file.Name
		} else if !errors.Is(err, errNothingNew) {
			t.Fatal(err)
		}
	}
	if applied != "whole" {
		t.Errorf("%q was applied, want only the whole level, once", applied)
	}
}

func TestAnImportDoesNotHoldUpTheEnd(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	files := &watchedFiles{paths: []string{"world.yaml"}, seen: []fileVersion{{}}}
	files.load = func(string) (*worldfile.World, []string, error) {
		interrupt()
		<-t.Context().Done()
		return nil, nil, nil
	}
	if _, err := files.next(ctx); !errors.Is(err, errNothingNew) || ctx.Err() == nil {
		t.Errorf("got %v", err)
	}
}
