package apitest

import (
	"errors"
	"flag"
	"go/importer"
	"go/token"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "bring schemas/api.txt up to date")

const (
	module  = "github.com/areamesh/areamesh/"
	root    = "../../../.."
	listing = root + "/schemas/api.txt"
	header  = "# The exported Go API. A released line goes only if CHANGELOG.md gives the step. To update: go test ./tools/internal/compat/apitest -update\n"
)

// The listing only has to be current. .ci/released compares it with the last release's.
func TestTheListingIsTheAPI(t *testing.T) {
	current := exported(t)
	if *update {
		check(t, os.WriteFile(listing, []byte(header+strings.Join(current, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(listing)
	check(t, err)
	var listed []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			listed = append(listed, line)
		}
	}
	if gone := without(listed, current); len(gone) > 0 {
		t.Errorf("programs may rely on these, which are gone or changed; if users gain by that, "+
			"give the step in CHANGELOG.md and run with -update:\n%s", strings.Join(gone, "\n"))
	}
	if added := without(current, listed); len(added) > 0 {
		t.Errorf("these are new; if programs are to rely on them, run with -update:\n%s", strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// exported describes every package that another module can import, from the compiler's export data.
func exported(t *testing.T) (lines []string) {
	const format = `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Export}}{{end}}`
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", format}, publicFolders(t)...)...)
	list.Dir = root
	out, err := list.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("go list: %s", exit.Stderr)
	}
	check(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if path, file, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			files[path] = file
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for path := range files {
		pkg, err := packages.Import(path)
		check(t, err)
		lines = append(lines, describe(pkg)...)
	}
	lines = slices.DeleteFunc(lines, isServiceWiring)
	slices.Sort(lines)
	return lines
}

// isServiceWiring reports whether a line is for the areamesh command alone. Programs start a service with Main.
func isServiceWiring(line string) bool {
	words := strings.Fields(line)
	return strings.HasPrefix(words[0], "services/") && words[1] != "Main"
}

// publicFolders walks the module itself, internal folders too: go test reuses a result until
// something that the test has read changes, and does not see what go list reads.
func publicFolders(t *testing.T) (folders []string) {
	check(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := entry.Name()
		if entry.IsDir() {
			_, err := os.Stat(filepath.Join(root, path, "go.mod"))
			if err == nil || name[0] == '.' || name[0] == '_' || name == "node_modules" || name == "testdata" {
				return fs.SkipDir
			}
		} else if folder := "./" + strings.TrimSuffix(path, name); strings.HasSuffix(name, ".go") && !isInternal(folder) {
			folders = append(folders, folder)
		}
		return nil
	}))
	slices.Sort(folders)
	return slices.Compact(folders)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
