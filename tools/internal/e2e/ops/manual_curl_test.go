//go:build curl

// This needs sh, curl and jq, which .ci/run installs: go test -tags curl ./tools/internal/e2e/ops -run Manual

package ops

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestTheManualsPurchaseReachesTheInventoryOnce(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startManualsWorld(t)
	ports := strings.NewReplacer("http://127.0.0.1:27022", w.ready["login"], "http://127.0.0.1:27024", w.ready["backend"])
	script, want := ports.Replace(fromManual(t, "purchase.sh")), fromManual(t, "purchase.out")
	for _, ada := range []string{"online", "offline"} {
		shell := exec.CommandContext(worldtest.Patiently(t), "sh", "-eu", "-c", script)
		shell.Dir = w.dir
		shell.Env = append(os.Environ(), "AREAMESH_NATS_URL="+w.ready["nats"], "no_proxy=127.0.0.1",
			"PATH="+worldtest.Binaries()+string(os.PathListSeparator)+os.Getenv("PATH"))
		if output, err := shell.CombinedOutput(); err != nil || string(output) != want {
			t.Fatalf("with Ada %s, the purchase ended with %v, and printed:\n%s\nThe manual shows:\n%s", ada, err, output, want)
		}
		w.ada.Close()
	}
}
