package dev

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/process/proc"
)

// errNothingNew means that the files are as they were at the last attempt, or are still being saved.
var errNothingNew = errors.New("nothing new has been saved")

// watchedFiles is a world file, with the scripts and level files that it names.
type watchedFiles struct {
	// paths begins with the world file's.
	paths []string
	// seen is the files at the last look, and tried at the last attempt to apply them. Nothing counts as
	// tried at first, since they may have been saved while the world started.
	seen, tried []fileVersion
	// load is worldfile.LoadWithPaths, but for tests.
	load func(path string) (*worldfile.World, []string, error)
}

// fileVersion changes when a file is saved. It is zero for one that is missing.
type fileVersion struct{ size, modified int64 }

func (f *watchedFiles) versions() []fileVersion {
	versions := make([]fileVersion, len(f.paths))
	for i, path := range f.paths {
		if info, err := os.Stat(path); err == nil {
			versions[i] = fileVersion{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return versions
}

// next loads the world if it has been saved. An editor may save in several steps, and the first half of an OBJ file
// is a valid level. So the files must hold still from the previous call until the end of the import.
func (f *watchedFiles) next(ctx context.Context) (*worldfile.World, error) {
	before := f.seen
	f.seen = f.versions()
	if !slices.Equal(f.seen, before) || slices.Equal(f.seen, f.tried) {
		return nil, errNothingNew
	}
	path := f.paths[0]
	var named []string
	file, err := proc.Interruptible(ctx, func() (file *worldfile.World, err error) {
		file, named, err = f.load(path)
		return file, err
	})
	if ctx.Err() != nil || !slices.Equal(f.versions(), f.seen) {
		return nil, errNothingNew
	}
	f.paths = append([]string{path}, named...)
	f.tried = f.seen
	return file, err
}
