package ops

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// command prepares a run that is killed when the test ends or has hung.
// Leading arguments of the form AREAMESH_NAME=VALUE are its only such variables.
func command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	isSetting := func(text string) bool { return strings.HasPrefix(text, "AREAMESH_") }
	env := slices.DeleteFunc(os.Environ(), isSetting)
	for len(args) > 0 && isSetting(args[0]) {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.CommandContext(ctx, worldtest.Binary("areamesh"), args...)
	// A killed process cannot remove its temporary data.
	cmd.Env = append(env, "TMPDIR="+t.TempDir())
	return cmd
}

func run(t *testing.T, wantStatus int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := command(t, args...)
	cmd.Stdout = &out
	cmd.Stderr = &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantStatus {
		t.Fatalf("%q ended with %v, want status %d\n%s%s", args, err, wantStatus, &out, &errs)
	}
	return out.String(), errs.String()
}

// refused expects a run to print nothing but one line of error that holds the given words.
func refused(t *testing.T, wantStatus int, words string, args ...string) {
	t.Helper()
	stdout, stderr := run(t, wantStatus, args...)
	if stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, words) {
		t.Errorf("%q printed %q and %q, want one line of error with %q", args, stdout, stderr, words)
	}
}

func runJSON[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	stdout, _ := run(t, 0, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &value); err != nil {
		t.Fatalf("%q: %v in %s", args, err, stdout)
	}
	return value
}

// server is a run that has printed its ready line.
type server struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	// ready holds that line's NAME=VALUE fields.
	ready map[string]string
}

func start(t *testing.T, args ...string) *server {
	t.Helper()
	s := &server{cmd: command(t, args...), ready: map[string]string{}}
	s.cmd.Stderr = &s.stderr
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.kill)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(line, "ready ") {
		s.kill()
		t.Fatalf("%q printed %q and %s", args, line, &s.stderr)
	}
	for field := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(field, "=")
		s.ready[name] = value
	}
	return s
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// stop expects an orderly end.
func (s *server) stop(t *testing.T) {
	t.Helper()
	// Windows cannot send an interrupt to one process.
	if runtime.GOOS == "windows" {
		s.kill()
		return
	}
	_ = s.cmd.Process.Signal(os.Interrupt)
	if err := s.cmd.Wait(); err != nil {
		t.Errorf("stopping gave %v: %s", err, &s.stderr)
	}
}

// freePorts returns the first of four free ports, below those that systems hand out by themselves.
func freePorts(t *testing.T) int {
	t.Helper()
	for range 100 {
		first := 10000 + 4*rand.N(4000)
		if !slices.ContainsFunc([]int{first, first + 1, first + 2, first + 3}, isBusy) {
			return first
		}
	}
	t.Fatal("no free ports")
	return 0
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func isBusy(port int) bool {
	tcp, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return true
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", loopback(port))
	return err != nil || udp.Close() != nil
}

// contents returns every file under a folder, by path.
func contents(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
