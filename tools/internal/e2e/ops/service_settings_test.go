package ops

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

func TestEachServiceTellsItsVersionAndSettings(t *testing.T) {
	testload.Parallel(t, testload.Light)
	for _, service := range cluster.Services {
		for flag, words := range map[string]string{
			"--version": string(service) + " version " + proc.Version + "\n",
			"--help":    "AREAMESH_NATS_URL=nats://127.0.0.1:27021\n",
		} {
			printed, err := exec.CommandContext(worldtest.Patiently(t), worldtest.Binary(string(service)), flag).CombinedOutput()
			if err != nil || !strings.Contains(string(printed), words) {
				t.Errorf("%s %s printed %q (error: %v), want %q in it", service, flag, printed, err, words)
			}
		}
	}
}

func TestBadSettingGivesOneLine(t *testing.T) {
	testload.Parallel(t, testload.Light)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	worldtest.Check(t, err)
	defer busy.Close()
	busyUDP, err := net.ListenPacket("udp", "127.0.0.1:0")
	worldtest.Check(t, err)
	defer busyUDP.Close()
	missing := filepath.Join(t.TempDir(), "missing", "file")
	shared := []string{"NATS_URL=nats://", "WORLD_NAME=two words", "LOG_LEVEL=loud", "LOG_FILE=" + missing}
	own := map[cluster.Service][]string{
		cluster.Gateway:   {"MAX_CLIENTS=many", "SEND_BUDGET=1", "GATEWAY_LISTEN=no port", "GATEWAY_LISTEN=" + busyUDP.LocalAddr().String()},
		cluster.Session:   {"GUESTS=false", "GUESTS=perhaps", "GRACE=30", "GRACE=2h", "LOGIN_LISTEN=no port", "LOGIN_LISTEN=" + busy.Addr().String()},
		cluster.Host:      {"GRACE=0s"},
		cluster.SceneRoom: {"REPLICAS=9", "WORLD_FILE=" + missing},
	}
	absentNATS := worldtest.NewProcesses(t, worldtest.ProcessOptions{OwnBinaries: true}).NatsURL
	for _, service := range cluster.Services {
		for _, setting := range append(own[service], shared...) {
			p, err := cluster.Launch(cluster.Command{
				Name: string(service), Args: []string{worldtest.Binary(string(service))}, LogFile: filepath.Join(t.TempDir(), "log"),
				Env: []string{
					"AREAMESH_NATS_URL=" + absentNATS, "AREAMESH_GUESTS=true",
					"AREAMESH_LOGIN_LISTEN=127.0.0.1:0", "AREAMESH_GATEWAY_LISTEN=127.0.0.1:0", "AREAMESH_" + setting,
				},
			})
			worldtest.Check(t, err)
			t.Cleanup(p.Kill)
			worldtest.Eventually(t, p.Name+" refuses "+setting, func() bool { return !p.Running() })
			name, _, _ := strings.Cut("AREAMESH_"+setting, "=")
			if status, printed := p.Wait().ExitCode(), worldtest.Lines(t, p); status != 1 || len(printed) != 1 || !strings.Contains(printed[0], name) {
				t.Errorf("%s with %s ended with %d and %q, want 1 and one line that names the variable", service, setting, status, printed)
			}
		}
	}
}

func TestUnreachableNATSGivesOneLine(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.NewProcesses(t, worldtest.ProcessOptions{OwnBinaries: true})
	tries := map[*cluster.Member]*atomic.Int32{}
	for _, service := range cluster.Services {
		// A proxy without a server behind it. Unlike a closed port it can count the tries,
		// and each reset reads differently, since it names the client's port.
		proxy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		worldtest.Check(t, err)
		defer proxy.Close()
		count := new(atomic.Int32)
		go func() {
			for conn, err := proxy.AcceptTCP(); err == nil; conn, err = proxy.AcceptTCP() {
				_ = conn.SetLinger(0)
				_ = conn.Close()
				count.Add(1)
			}
		}()
		tries[w.Begin(service, "AREAMESH_NATS_URL=nats://ada:secret-w9Qk27xLp4vT@"+proxy.Addr().String())] = count
	}
	for m, count := range tries {
		worldtest.Eventually(t, m.Name+" has tried ten times", func() bool { return count.Load() >= 10 })
		worldtest.Check(t, m.Terminate(worldtest.Patiently(t)))
		printed := worldtest.Lines(t, m.Process)
		if len(printed) != 1 || !strings.Contains(printed[0], "cannot reach NATS at nats://127.0.0.1:") || strings.Contains(printed[0], "secret") {
			t.Errorf("%s printed %q, want one line with NATS's address and no password", m.Name, printed)
		}
	}
}
