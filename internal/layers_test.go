package internal

import (
	"go/build"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/areamesh/areamesh/"

// layers may import only themselves and those after them, also by way of pkg or schemas.
var layers = []string{
	"tools", "services", "internal/testkit", "internal/sim", "internal/edge", "internal/control",
	"internal/protocol", "internal/process", "internal/storage", "internal/model", "internal/base",
}

// apart says what else the packages under a folder may not reach, by any chain of imports.
var apart = map[string][]string{
	"internal/sim":     {"github.com/nats-io", "github.com/prometheus"},
	"internal/edge":    {"github.com/nats-io", "github.com/prometheus"},
	"internal/control": {"github.com/nats-io", "github.com/prometheus"},
	"services/gateway": {"internal/sim"},
	"services/session": {"internal/sim"},
	"pkg":              {"tools", "services", "internal/testkit"},
	"pkg/client":       {"go.yaml.in", "github.com/nats-io"},
	"pkg/motion":       {"internal"},
	"schemas":          {"internal"},
}

// pure holds the folders whose packages do no I/O of their own.
var pure = []string{"internal/sim", "internal/control", "internal/edge/clients", "internal/edge/view", "internal/model/entity", "internal/model/feed", "pkg/game", "pkg/motion", "pkg/arena", "pkg/social"}

func TestImportsRunDownTheLayers(t *testing.T) {
	imports := readImports(t)
	for from, direct := range imports {
		var banned []string
		if layer := slices.IndexFunc(layers, func(layer string) bool { return under(from, layer) }); layer >= 0 {
			banned = slices.Clone(layers[:layer])
		}
		for folder, others := range apart {
			if under(from, folder) {
				banned = append(banned, others...)
			}
		}
		// Services share nothing but NATS.
		if under(from, "services") && !under(from, "services/cmd") {
			banned = append(banned, "services")
		}
		if chain := chainTo(banned, from, imports, map[string]bool{}); chain != "" {
			t.Errorf("%s → %s", from, chain)
		}
		for _, to := range direct {
			// The stock game has only what any game has.
			if under(from, pure...) && under(to, "net", "os", "crypto/rand") || under(from, "pkg/arena") && under(to, "internal") {
				t.Errorf("%s → %s", from, to)
			}
		}
	}
}

// Studios copy the kit's packages into their own modules, where nothing internal can be imported.
func TestTheSocialKitImportsOnlyThePublicAPI(t *testing.T) {
	imports := readImports(t)
	if len(imports["pkg/social"]) == 0 {
		t.Fatal("the kit was not found")
	}
	for from, direct := range imports {
		for _, to := range direct {
			standard := !strings.Contains(to, ".") && !under(to, "internal", "pkg", "schemas", "services", "tools")
			if under(from, "pkg/social") && !under(from, "pkg/social/internal/goodstest") && !standard && !under(to, "pkg/game", "pkg/social", "pkg/motion", "golang.org/x/text") {
				t.Errorf("%s → %s", from, to)
			}
		}
	}
}

func TestACopyOfTheSocialKitCanRunItsTests(t *testing.T) {
	for folder := range readImports(t) {
		if !under(folder, "pkg/social") {
			continue
		}
		pkg, err := build.ImportDir("../"+folder, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, to := range slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports) {
			if under(to, module+"internal", module+"tools") {
				t.Errorf("%s → %s", folder, to)
			}
		}
	}
}

// chainTo returns some chain of imports that leads to a banned folder, or "".
func chainTo(banned []string, from string, imports map[string][]string, seen map[string]bool) string {
	for _, to := range imports[from] {
		if under(to, banned...) {
			return to
		}
		if !seen[to] {
			seen[to] = true
			if rest := chainTo(banned, to, imports, seen); rest != "" {
				return to + " → " + rest
			}
		}
	}
	return ""
}

func under(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// readImports returns each package's imports, less those of its tests. The module's own are named by their folders.
func readImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	for _, top := range []string{"internal", "pkg", "schemas", "services", "tools/internal"} {
		err := fs.WalkDir(os.DirFS(".."), top, func(folder string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			pkg, err := build.ImportDir("../"+folder, 0)
			if _, empty := err.(*build.NoGoError); empty { //nolint:errorlint // ImportDir does not wrap it.
				return nil
			}
			for _, path := range pkg.Imports {
				imports[folder] = append(imports[folder], strings.TrimPrefix(path, module))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return imports
}
