package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/testkit/natstest"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/services/sceneroom"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

const (
	valley     = "valley"
	valleyFile = `
name: valley
max_players: 10
start: overworld
scenes:
  overworld:
    kind: normal
    spawn_points: [[0, 0, 0]]
    areas:
      forest: {min: [-200, -10, -200], max: [200, 50, 200]}
`
)

// awaitWords waits until what read returns holds the words.
func awaitWords(t *testing.T, words string, read func() string) {
	t.Helper()
	worldtest.Await(t, func() error {
		text := read()
		return worldtest.Unless(strings.Contains(text, words), "there is no %q in %q", words, text)
	})
}

// serviceRun is one run of a service, seen as an operator sees it.
type serviceRun struct {
	t      *testing.T
	config proc.Config
	cancel context.CancelFunc
	// err is set before done is closed.
	done chan struct{}
	err  error
}

// launch runs a service with config, of which shared is the embedded part.
func launch[C any](t *testing.T, url string, config *C, shared *proc.Config, run func(context.Context, C) error) *serviceRun {
	shared.NatsURL = url
	shared.AdminListen = worldtest.FreeAddress(t)
	shared.LogFile = filepath.Join(t.TempDir(), "log")
	ctx, cancel := context.WithCancel(t.Context())
	s := &serviceRun{t: t, config: *shared, cancel: cancel, done: make(chan struct{})}
	go func() {
		s.err = proc.Run(ctx, *config, run)
		close(s.done)
	}()
	t.Cleanup(s.stop)
	return s
}

func startSceneRoom(t *testing.T, url string, replicas int) *serviceRun {
	config := proc.Defaults[sceneroom.Config]()
	config.BuiltIn = []byte(valleyFile)
	config.Replicas = replicas
	return launch(t, url, &config, &config.Config, sceneroom.Run)
}

// startRouter starts the service that needs least, to stand for all that do not create the world.
func startRouter(t *testing.T, url string) *serviceRun {
	config := proc.Defaults[migrationrouter.Config]()
	return launch(t, url, &config, &config.Config, migrationrouter.Run)
}

func (s *serviceRun) stop() {
	s.cancel()
	<-s.done
}

// awaitEnd returns the error with which the service ends by itself.
func (s *serviceRun) awaitEnd() error {
	s.t.Helper()
	select {
	case <-s.done:
	case <-time.After(time.Minute):
		s.t.Fatalf("the service runs on, and has logged %q", s.log())
	}
	return s.err
}

func (s *serviceRun) log() string {
	text, err := os.ReadFile(s.config.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (s *serviceRun) get(path string) string {
	response, err := http.Get("http://" + s.config.AdminListen + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprintf("status %d: %s", response.StatusCode, worldtest.Must(io.ReadAll(response.Body)))
}

func (s *serviceRun) awaitPage(path, words string) {
	s.t.Helper()
	awaitWords(s.t, words, func() string { return s.get(path) })
}

func (s *serviceRun) awaitReady() *serviceRun {
	s.t.Helper()
	s.awaitPage("/readyz", "status 200")
	return s
}

func (s *serviceRun) awaitLog(words string) {
	s.t.Helper()
	awaitWords(s.t, words, s.log)
}

// formats counts the streams of each format.
func formats(t *testing.T, nc *nats.Conn) string {
	counts := map[string]int{}
	for _, config := range natstest.Streams(t, nc) {
		counts[config.Metadata["areamesh.format"]]++
	}
	return fmt.Sprint(counts)
}

func wantFormats(t *testing.T, nc *nats.Conn, want map[string]int) {
	t.Helper()
	if got := formats(t, nc); got != fmt.Sprint(want) {
		t.Fatalf("the streams' formats are %s, want %v", got, want)
	}
}
