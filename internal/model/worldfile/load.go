package worldfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const (
	// MaxFileBytes bounds a world file in every form.
	MaxFileBytes = 16 << 20
	maxProblems  = 1000
)

// Load reads the world file at path with its scripts, and imports its levels. An invalid file gives Problems;
// one that cannot be read gives the system's error.
func Load(path string) (*World, error) {
	w, _, err := LoadWithPaths(path)
	return w, err
}

// LargeFileAdvice ends the problem with which `areamesh check` gives up.
const LargeFileAdvice = "if the file is meant to be that large, check it with --large"

// LoadQuickly is Load in bounded time and memory, for `areamesh check`. It gives up on a file of too many values, valid or not.
// Levels have limits of their own, and take the time that they need.
func LoadQuickly(path string) (*World, error) {
	r := &report{file: path, allowance: &allowance{left: quickValues, compiled: map[Script]bool{}}}
	w, _, err := load(r)
	if r.allowance.isSpent() {
		tooLarge := fmt.Sprintf("the check stops here, at its limit of about %d values; %s", quickValues, LargeFileAdvice)
		return nil, append(r.sorted(), Problem{File: path, Line: r.allowance.spentAt, Message: tooLarge})
	}
	return w, err
}

// LoadWithPaths is Load that also returns the paths of the scripts and level files that it looked for, even if it fails.
func LoadWithPaths(path string) (w *World, paths []string, err error) {
	return load(&report{file: path})
}

func load(r *report) (w *World, paths []string, err error) {
	data, err := readAtMost(r.file, MaxFileBytes+1)
	if err != nil {
		return nil, nil, fmt.Errorf("read world file: %w", err)
	}
	beside := &folder{dir: filepath.Dir(r.file)}
	r.open = beside.open
	r.importLevels = func(w *World) { beside.importLevels(r, w) }
	w, err = parseAll(r, data)
	slices.Sort(beside.paths)
	return w, slices.Compact(beside.paths), err
}

func readAtMost(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// LoadFS is [Load] for a world file in a file system, such as one that is embedded.
func LoadFS(files fs.FS, name string) (*World, error) {
	data, folder, err := ReadFS(files, name)
	if err != nil {
		return nil, err
	}
	return ParseIn(folder, name, data)
}

// ReadFS returns the text of a world file in a file system, and the folder that its paths start from.
func ReadFS(files fs.FS, name string) (data []byte, folder fs.FS, err error) {
	data, err = fs.ReadFile(files, name)
	if err != nil {
		return nil, nil, fmt.Errorf("read world file: %w", err)
	}
	folder, err = fs.Sub(files, path.Dir(name))
	return data, folder, err
}

// ParseIn is [Parse] for a world file whose scripts and levels are in a folder. With a nil folder, it may name no files.
func ParseIn(folder fs.FS, filename string, data []byte) (*World, error) {
	r := &report{file: filename}
	if folder != nil {
		r.open = func(name string) ([]byte, error) { return readScriptIn(folder, name) }
	}
	r.importLevels = func(w *World) { importLevels(r, w, folder) }
	return parseAll(r, data)
}

// Parse reads a world file in YAML or JSON, whose scripts must be inline and whose levels must have their digests, as in
// the stored form. Its error is always Problems, in which filename names the file.
func Parse(filename string, data []byte) (*World, error) {
	return parseAll(&report{file: filename}, data)
}

func parseAll(r *report, data []byte) (*World, error) {
	if w := parse(r, data); len(r.problems) == 0 {
		return w, nil
	}
	return nil, r.sorted()
}

func parse(r *report, data []byte) *World {
	if len(data) > MaxFileBytes {
		r.add(1, "", "the file is larger than the limit of 16 MiB")
		return nil
	}
	text, ok := decodeText(r, data)
	if !ok {
		return nil
	}
	root := parseDocument(r, text)
	if root == nil || !checkExpansion(r, root) {
		return nil
	}
	w := readWorld(value{report: r, node: root, line: root.Line})
	if len(r.problems) == 0 && !r.allowance.isSpent() {
		if r.importLevels != nil {
			r.importLevels(w)
		} else {
			requireStored(r)
		}
	}
	// The stored form is read back by Parse, so it has to meet the limit too.
	if len(r.problems) == 0 && !r.allowance.isSpent() && len(w.JSON()) > MaxFileBytes {
		r.add(1, "", "with its defaults filled in, the world is larger than the limit of 16 MiB")
	}
	return w
}
