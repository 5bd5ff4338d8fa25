package levelbuild

import (
	"encoding/json"
	"io/fs"
	"slices"
	"sync"

	"github.com/areamesh/areamesh/internal/model/level"
)

// These bound what the process remembers. The newest level is kept whatever its size.
const (
	maxRemembered      = 64
	maxRememberedBytes = 256 << 20
)

// remembered is a level that was built, with all that it was built from.
type remembered struct {
	input   level.Digest
	sources map[string]level.Digest
	level   *Level
}

// recent holds the latest levels, oldest first, since dev loads the world file again whenever a script is saved.
// Its lock is held throughout an import, so that a process needs the memory for only one.
var recent struct {
	sync.Mutex
	levels []remembered
}

// Build imports a scene's level from the files in a folder. The same input and files always give the same level.
// If this process has built that lately, the files are only compared. The result is shared, and must not be changed.
func Build(folder fs.FS, in Input) (*Level, error) {
	described, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	input := level.DigestOf(described)
	recent.Lock()
	defer recent.Unlock()
	if at := slices.IndexFunc(recent.levels, func(r remembered) bool { return r.input == input }); at >= 0 {
		known := recent.levels[at]
		recent.levels = slices.Delete(recent.levels, at, at+1)
		if known.isCurrent(folder) {
			remember(known)
			return known.level, nil
		}
	}
	files := newSources(folder)
	built, err := build(files, in)
	if err != nil {
		return nil, err
	}
	remember(remembered{input, files.digests, built})
	return built, nil
}

func (r remembered) isCurrent(folder fs.FS) bool {
	for name, digest := range r.sources {
		files := newSources(folder)
		if _, err := files.read(name); err != nil || files.digests[name] != digest {
			return false
		}
	}
	return true
}

func remember(newest remembered) {
	recent.levels = append(recent.levels, newest)
	bytes := 0
	for _, r := range recent.levels {
		bytes += r.level.Bytes
	}
	for len(recent.levels) > maxRemembered || len(recent.levels) > 1 && bytes > maxRememberedBytes {
		bytes -= recent.levels[0].level.Bytes
		recent.levels = slices.Delete(recent.levels, 0, 1)
	}
}
