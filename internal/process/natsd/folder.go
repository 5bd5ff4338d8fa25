package natsd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/areamesh/areamesh/internal/base/disk"
)

const (
	folderFormat = 1
	formatFile   = "areamesh.format"
	draftFile    = "areamesh.format.new"
	lockFile     = "areamesh.lock"
	probeFile    = "areamesh.probe"
	probeBytes   = 256 << 10
)

// leftovers do not make a folder someone else's: an interrupted first start or
// the operating system puts them there.
var leftovers = []string{lockFile, draftFile, probeFile, "lost+found", ".DS_Store"}

// folder is a data folder that this process has locked.
type folder struct {
	path      string
	lock      *flock.Flock
	temporary bool
	// wasFull is set if the disk had no room for the format file when the folder was opened.
	wasFull bool
}

func openFolder(path string) (*folder, error) {
	f := &folder{path: path, temporary: path == ""}
	if f.temporary {
		var err error
		f.path, err = os.MkdirTemp("", "areamesh-nats-")
		if err != nil {
			return nil, fmt.Errorf("cannot create a temporary data folder: %w", err)
		}
	}
	f.lock = flock.New(filepath.Join(f.path, lockFile))
	if err := f.lockAndCheck(); err != nil {
		f.close()
		return nil, fmt.Errorf("data folder %q %w", f.path, err)
	}
	return f, nil
}

// lockAndCheck makes the folder this process's. Its errors continue a sentence that starts with the folder's name.
func (f *folder) lockAndCheck() error {
	if err := disk.MakeFolder(f.path, 0o700); err != nil {
		return fmt.Errorf("is not writable: %w", err)
	}
	// Locking creates a file, so look first.
	if err := f.checkFormat(); err != nil {
		return err
	}
	locked, err := f.lock.TryLock()
	if err != nil {
		return fmt.Errorf("is not writable: %w", err)
	}
	if !locked {
		return errors.New("is in use by another process")
	}
	// The lock's previous holder may have upgraded the folder meanwhile.
	if err := f.checkFormat(); err != nil {
		return err
	}
	err = f.writeFormat()
	f.wasFull = disk.IsFull(err)
	if err != nil && !f.wasFull {
		return fmt.Errorf("is not writable: %w", err)
	}
	return nil
}

func (f *folder) checkFormat() error {
	text, err := os.ReadFile(filepath.Join(f.path, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return f.checkEmpty()
	}
	if err != nil {
		return fmt.Errorf("is not readable: %w", err)
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || format < 1 {
		return fmt.Errorf("has a damaged %s file", formatFile)
	}
	if format > folderFormat {
		return fmt.Errorf("has format %d, but this release reads up to format %d; upgrade areamesh", format, folderFormat)
	}
	return nil
}

func (f *folder) checkEmpty() error {
	files, err := os.ReadDir(f.path)
	if err != nil {
		return fmt.Errorf("is not readable: %w", err)
	}
	for _, file := range files {
		if !slices.Contains(leftovers, file.Name()) {
			return fmt.Errorf("is not empty and was not made by areamesh (it holds %q); choose an empty or new folder", file.Name())
		}
	}
	return nil
}

// writeFormat replaces the format file atomically. Doing so on every start
// also proves that the folder is writable.
func (f *folder) writeFormat() error {
	draft, err := os.Create(filepath.Join(f.path, draftFile))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(draft, folderFormat)
	for _, failure := range []error{err, draft.Sync(), draft.Close()} {
		if failure != nil {
			_ = os.Remove(draft.Name())
			return failure
		}
	}
	if err := os.Rename(draft.Name(), filepath.Join(f.path, formatFile)); err != nil {
		return err
	}
	// A folder that came back from a power cut with NATS's files but without this one would be refused.
	return f.sync()
}

// tryWriting fails unless the disk takes a write. Free space alone does not show a quota, a lack of inodes or a broken disk.
func (f *folder) tryWriting() error {
	probe, err := os.Create(filepath.Join(f.path, probeFile))
	if err != nil {
		return err
	}
	_, err = probe.Write(make([]byte, probeBytes))
	if err := cmp.Or(err, probe.Sync(), probe.Close(), os.Remove(probe.Name())); err != nil {
		return err
	}
	// A folder that was opened on a full disk may not have this yet.
	return f.writeFormat()
}

// sync puts the names of the folder's files on disk, unless the folder is temporary.
func (f *folder) sync() error {
	if f.temporary {
		return nil
	}
	return disk.SyncFolder(f.path)
}

func (f *folder) close() {
	_ = f.lock.Unlock()
	if f.temporary {
		_ = os.RemoveAll(f.path)
	}
}
