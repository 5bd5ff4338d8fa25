package worldfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxScriptBytes = 256 << 10
	maxScriptPath  = 1024
	// UTF-16 with CRLF takes up to four bytes for one of the text.
	maxScriptFileBytes = 4*maxScriptBytes + 2
)

var absolutePath = regexp.MustCompile(`^(/|[A-Za-z]:)`)

func readScript(v value) *Script {
	if !v.given() {
		return nil
	}
	s := &Script{File: v.path}
	var valid bool
	switch {
	case v.node.Kind == yaml.MappingNode:
		valid = readInlineScript(v, s)
	case v.isScalar("!!str"):
		valid = readScriptFile(v, s)
	default:
		v.mismatch("a file's path, or {file, source}")
	}
	if !valid {
		return nil
	}
	if len(s.Source) > maxScriptBytes {
		v.fail("the script is larger than the limit of 256 KiB")
		return nil
	}
	v.report.allowance.spendOnScript(v.line, *s)
	// Each use of a script is stored in full.
	v.report.scriptBytes += len(s.Source)
	if v.report.scriptBytes > MaxFileBytes {
		v.fail("with this script, the world is larger than the limit of 16 MiB")
		return nil
	}
	return s
}

func readInlineScript(v value, s *Script) bool {
	o, _ := v.object()
	o.get("file").text(&s.File, maxScriptPath)
	source := o.get("source")
	ok := source.require("give the script's text, or write script: FILE") && source.text(&s.Source, MaxFileBytes)
	s.Source = normaliseText(s.Source)
	o.rejectUnknown()
	return ok
}

func readScriptFile(v value, s *Script) bool {
	if !v.text(&s.File, maxScriptPath) {
		return false
	}
	if s.File == "" || strings.Contains(s.File, "\n") {
		return v.fail("expected a file's path; a script's own text goes under source")
	}
	// One spelling, so that a world is the same on every system.
	s.File = path.Clean(strings.ReplaceAll(s.File, `\`, "/"))
	if absolutePath.MatchString(s.File) {
		return v.fail("%s is absolute; give the path from the world file's folder", quote(s.File))
	}
	if v.report.open == nil {
		return v.fail("this world was not read from a file, so %s cannot be found; give the script as {file, source}, "+
			"or embed the world's folder in the binary and call cli.MainFS", quote(s.File))
	}
	if v.report.allowance.isSpent() {
		return false
	}
	data, err := v.report.open(s.File)
	if !v.report.allowance.spend(v.line, len(data)/textBytesPerValue) {
		return false
	}
	if err != nil {
		return v.fail("cannot read %s: %v", quote(s.File), err)
	}
	var encoding report
	var ok bool
	s.Source, ok = decodeText(&encoding, data)
	if !ok {
		return v.fail("%s, line %d: %s", quote(s.File), encoding.problems[0].Line, encoding.problems[0].Message)
	}
	return true
}

// folder reads the scripts of a world file, and notes the paths that it was asked for.
type folder struct {
	dir   string
	paths []string
}

func (f *folder) open(name string) ([]byte, error) {
	full := filepath.Join(f.dir, filepath.FromSlash(name))
	f.paths = append(f.paths, full)
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(full); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	return checkScriptFile(readAtMost(full, maxScriptFileBytes+1))
}

func readScriptIn(folder fs.FS, name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, errors.New("it is outside the folder of the embedded world file")
	}
	return checkScriptFile(fs.ReadFile(folder, name))
}

// checkScriptFile turns the outcome of reading a script into one whose error does not repeat the path.
func checkScriptFile(data []byte, err error) ([]byte, error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	if len(data) > maxScriptFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", maxScriptBytes>>10)
	}
	return data, err
}
