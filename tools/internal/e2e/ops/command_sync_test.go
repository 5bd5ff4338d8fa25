package ops

import (
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
)

// NATS's wrapper warns of a server that keeps its folder and does not sync, so its log tells which kind runs.
func TestKeptDataIsSyncedUnlessThatIsTurnedOff(t *testing.T) {
	testload.Parallel(t, testload.Light)
	for _, args := range [][]string{devArgs(), {"serve", "nats", "--port", "0"}} {
		for _, flags := range [][]string{nil, {"--sync=false"}} {
			s := start(t, slices.Concat(args, []string{"--data", t.TempDir()}, flags)...)
			s.stop(t)
			warned := strings.Contains(s.stderr.String(), "acknowledged before they are on disk")
			if warned != (flags != nil) {
				t.Errorf("%q with %q logged %q", args, flags, &s.stderr)
			}
		}
	}
}

func TestNATSIsTemporaryOnlyOnRequest(t *testing.T) {
	testload.Parallel(t, testload.Light)
	refused(t, 2, "--temporary", "serve", "nats", "--port", "0")
	refused(t, 2, "--temporary", "serve", "nats", "--port", "0", "--data", "")
	refused(t, 2, "cannot be used together", "serve", "nats", "--port", "0", "--temporary", "--data", t.TempDir())
}
