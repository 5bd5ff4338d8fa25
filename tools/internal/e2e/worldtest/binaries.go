package worldtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

// Main is the TestMain of a package that runs worlds. It builds the binaries first, since a
// compiler would starve the tests that had begun.
func Main(m *testing.M) {
	Binaries()
	testload.SideBySide()
	m.Run()
}

// Binaries returns a folder with the command, the six services and nats-server, built from this checkout.
func Binaries() string { return binaries() }

// Binary returns the path of one of the Binaries.
func Binary(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(Binaries(), name)
}

// binaries keeps its folder between runs, since go build links only what is out of date there.
var binaries = sync.OnceValue(func() string {
	checkout := filepath.Dir(strings.TrimSpace(string(Must(exec.Command("go", "env", "GOMOD").Output()))))
	folder := filepath.Join(checkout, "bin", "test")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		panic(err)
	}
	// Another test package may be building too.
	lock := flock.New(filepath.Join(folder, "build.lock"))
	if err := lock.Lock(); err != nil {
		panic(err)
	}
	defer lock.Close()

	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", folder,
		"./tools/areamesh", "./services/cmd/...", "github.com/nats-io/nats-server/v2")
	build.Dir = checkout
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the binaries: %v\n%s", err, output))
	}
	return folder
})
