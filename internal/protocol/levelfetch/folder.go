package levelfetch

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/model/level"
)

const (
	defaultFolderBytes = 1 << 30
	// partMark stands between a file's digest and a random word, until the file is whole.
	partMark = ".part-"
)

// Folder keeps files from one run of a program to the next, each under its digest. Several processes may share it.
// A file that cannot be read or written, or is damaged, is only fetched again.
type Folder struct {
	path     string
	maxBytes int64

	lock sync.Mutex
	// bytes is the size of the files at the last look, and of those written since.
	bytes int64
}

// OpenFolder makes the folder if need be. It holds so many bytes, or 1 GiB if that is 0.
func OpenFolder(path string, maxBytes int64) (*Folder, error) {
	f := &Folder{path: path, maxBytes: cmp.Or(maxBytes, defaultFolderBytes)}
	err := os.MkdirAll(path, 0o755)
	if err == nil {
		err = f.trim(f.maxBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("the folder for levels: %w", err)
	}
	return f, nil
}

func (f *Folder) read(digest level.Digest) (data []byte, found bool) {
	if f == nil {
		return nil, false
	}
	name := filepath.Join(f.path, digest.String())
	data, err := os.ReadFile(name)
	if err != nil || level.DigestOf(data) != digest {
		return nil, false
	}
	// The time of change says when it was last used, for trim.
	_ = os.Chtimes(name, time.Time{}, time.Now())
	return data, true
}

func (f *Folder) write(digest level.Digest, data []byte) {
	if f == nil {
		return
	}
	name := filepath.Join(f.path, digest.String())
	part := name + partMark + rand.Text()
	if os.WriteFile(part, data, 0o644) != nil || os.Rename(part, name) != nil {
		_ = os.Remove(part)
		return
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	f.bytes += int64(len(data))
	if f.bytes > f.maxBytes {
		// It makes some room, so that the next file does not cost another listing.
		_ = f.trim(f.maxBytes - f.maxBytes/8)
	}
}

// trim removes the files that were used longest ago, until the rest fit. It touches none that is not named by a digest.
func (f *Folder) trim(maxBytes int64) error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	f.bytes = 0
	for _, entry := range entries {
		digest, _, _ := strings.Cut(entry.Name(), partMark)
		if _, err := level.ParseDigest(digest); err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
			f.bytes += info.Size()
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		if f.bytes <= maxBytes {
			break
		}
		_ = os.Remove(filepath.Join(f.path, file.Name()))
		f.bytes -= file.Size()
	}
	return nil
}
