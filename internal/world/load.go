package world

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	maxFileBytes = 16 << 20
	maxProblems  = 1000
)

// Load reads the world file at path. An invalid file gives Problems; one that
// cannot be read gives the system's error.
func Load(path string) (*World, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read world file: %w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read world file: %w", err)
	}
	return Parse(path, data)
}

// Parse reads a world file in YAML or JSON. Its error is always Problems, in
// which filename names the file.
func Parse(filename string, data []byte) (*World, error) {
	r := &report{file: filename}
	if w := parse(r, data); len(r.problems) == 0 {
		return w, nil
	}
	return nil, r.sorted()
}

func parse(r *report, data []byte) *World {
	if len(data) > maxFileBytes {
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
	// The stored form is read back by Parse, so it has to meet the limit too.
	if len(r.problems) == 0 && len(w.JSON()) > maxFileBytes {
		r.add(1, "", "with its defaults filled in, the world is larger than the limit of 16 MiB")
	}
	return w
}

// report collects the mistakes of one file.
type report struct {
	file     string
	problems Problems
	omitted  int
}

func (r *report) add(line int, key, format string, args ...any) {
	if len(r.problems) == maxProblems {
		r.omitted++
		return
	}
	r.problems = append(r.problems, Problem{r.file, line, key, fmt.Sprintf(format, args...)})
}

func (r *report) sorted() Problems {
	ps := r.problems
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if r.omitted > 0 {
		ps = append(ps, Problem{r.file, ps[len(ps)-1].Line, "", fmt.Sprintf("%d more mistakes are not listed", r.omitted)})
	}
	return ps
}
