package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

// hangingVariable makes the test binary the command of HangingGame.
const hangingVariable = "FAULTS_HANGING"

func TestDevComesBackFromAHookThatHangs(t *testing.T) {
	testload.Parallel(t, testload.Light)
	dev, err := cluster.Launch(cluster.Command{
		Name: "dev", Args: []string{worldtest.Must(os.Executable()), "dev", "--bots", "0", "--port", "0"},
		Env: []string{hangingVariable + "=true"}, LogFile: filepath.Join(t.TempDir(), "dev.log"),
	})
	worldtest.Check(t, err)
	t.Cleanup(dev.Kill)
	ready, err := dev.ReadyLine(worldtest.Patiently(t))
	worldtest.Check(t, err)
	command := func(args ...string) string {
		out, err := exec.Command(worldtest.Binary("areamesh"), append(args, "--nats", ready["nats"])...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
		return strings.Join(strings.Fields(string(out)), " ")
	}
	printed := func() string { return strings.Join(worldtest.Lines(t, dev), "\n") }
	wantAll := func(text string, parts ...string) error {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("%q is not in:\n%s", part, text)
			}
		}
		return nil
	}

	ada, err := connect(t, client.Options{URL: ready["login"], Reconnect: client.Reconnect{Off: true}})
	worldtest.Check(t, err)
	worldtest.Check(t, ada.add("coins", 5, 5))
	worldtest.Check(t, ada.Call(t.Context(), "hang", false, nil))
	worldtest.Await(t, func() error {
		return wantAll(printed(), "The hook timer prowl of wolf", "The hook timer prowl of bear", "fixture/hanging.go:", "fails at once on every wolf, bear")
	})
	worldtest.Check(t, ada.add("coins", 1, 6))
	ada.walkNorth(1)
	worldtest.Await(t, func() error {
		return wantAll(command("world", "status"), "areas 2 of 2 online", "area-sim 2 running", "quarantined 1 hook")
	})
	worldtest.Check(t, wantAll(command("quarantine", "list"), "fails on every wolf, bear", "time.Sleep", "fixture/hanging.go:"))
	if hangs := strings.Count(printed(), "Its host is restarting"); hangs != 2 {
		t.Errorf("%d hosts have ended:\n%s", hangs, printed())
	}
	worldtest.Check(t, wantAll(command("quarantine", "clear", "all"), "cleared 1 quarantine"))
	worldtest.Check(t, dev.Terminate(worldtest.Patiently(t)))
}

// BenchmarkHang has a hook spin for ever in real processes, and restarts hosts as systemd would.
// It reports how many ended, and how long it took until a player was served again.
func BenchmarkHang(b *testing.B) {
	for _, hosts := range []int{3, 1} {
		b.Run(fmt.Sprintf("hosts=%d", hosts), func(b *testing.B) {
			for b.Loop() {
				hangOnce(b, hosts)
			}
		})
	}
}

func hangOnce(b *testing.B, hosts int) {
	w := &coinWorld{t: b, Processes: worldtest.StartProcesses(b, worldtest.ProcessOptions{
		File: fixture.PurseFile, Command: worldtest.Must(os.Executable()),
		Copies: map[cluster.Service]int{cluster.Host: hosts}, Env: []string{hangingVariable + "=true"},
	})}
	ada := w.join(client.Options{Reconnect: client.Reconnect{Off: true}})
	worldtest.Check(b, ada.add("coins", 5, 5))
	worldtest.Check(b, ada.Call(b.Context(), "hang", true, nil))
	began, ended := time.Now(), 0
	supervise := func() {
		for _, m := range w.Members(cluster.Host) {
			if !m.Running() {
				ended++
				time.Sleep(time.Second)
				worldtest.Must(w.Restart(m))
			}
		}
	}
	var list []*schemas.Quarantine
	w.Await(func() (err error) {
		supervise()
		list, err = w.Console.Quarantines(b.Context())
		return worldtest.Unless(err == nil && ended >= 2 && len(list) == 1 && list[0].WholeType, "%d hosts have ended, and the quarantines are %v (%v)", ended, list, err)
	})
	worldtest.Check(b, ada.add("coins", 1, 6))
	b.ReportMetric(time.Since(began).Seconds(), "recovery_s")
	// That is long enough for a third host to hang.
	ada.walkNorth(40)
	supervise()
	w.AwaitReady()
	b.ReportMetric(float64(ended), "hosts_ended")
	if hang := list[0].Hangs[0]; ended != 2 || !hang.Spinning || !strings.Contains(hang.Stack, "hanging.go") {
		b.Errorf("%d hosts have ended, the first for %v", ended, hang)
	}
}
