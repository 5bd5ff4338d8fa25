package storagetest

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
	"github.com/areamesh/areamesh/tools/internal/run/cluster"
)

const (
	world     = "valley"
	worldFile = `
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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// awaitWords waits until what read returns holds the words.
func awaitWords(t *testing.T, words string, read func() string) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		text := read()
		if strings.Contains(text, words) {
			return
		}
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting for %q in %q", words, text)
		}
	}
}

// service is one run of a service, seen as an operator sees it.
type service struct {
	t      *testing.T
	config proc.Config
	cancel context.CancelFunc
	// err is set before done is closed.
	done chan struct{}
	err  error
}

// launch runs a service with config, of which shared is the embedded part.
func launch[C any](t *testing.T, url string, config *C, shared *proc.Config, run func(context.Context, C) error) *service {
	shared.NatsURL = url
	shared.AdminListen = fmt.Sprint("127.0.0.1:", must(cluster.FreePort()))
	shared.LogFile = filepath.Join(t.TempDir(), "log")
	ctx, cancel := context.WithCancel(t.Context())
	s := &service{t: t, config: *shared, cancel: cancel, done: make(chan struct{})}
	go func() {
		s.err = proc.Run(ctx, *config, run)
		close(s.done)
	}()
	t.Cleanup(s.stop)
	return s
}

func startSceneRoom(t *testing.T, url string, replicas int) *service {
	config := proc.Defaults[sceneroom.Config]()
	config.BuiltIn = []byte(worldFile)
	config.Replicas = replicas
	return launch(t, url, &config, &config.Config, sceneroom.Run)
}

// startRouter starts the service that needs least, to stand for all that do not create the world.
func startRouter(t *testing.T, url string) *service {
	config := proc.Defaults[migrationrouter.Config]()
	return launch(t, url, &config, &config.Config, migrationrouter.Run)
}

func (s *service) stop() {
	s.cancel()
	<-s.done
}

// awaitEnd returns the error with which the service ends by itself.
func (s *service) awaitEnd() error {
	s.t.Helper()
	select {
	case <-s.done:
	case <-time.After(time.Minute):
		s.t.Fatalf("the service runs on, and has logged %q", s.log())
	}
	return s.err
}

func (s *service) log() string {
	text, err := os.ReadFile(s.config.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (s *service) get(path string) string {
	response, err := http.Get("http://" + s.config.AdminListen + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprintf("status %d: %s", response.StatusCode, must(io.ReadAll(response.Body)))
}

func (s *service) awaitPage(path, words string) {
	s.t.Helper()
	awaitWords(s.t, words, func() string { return s.get(path) })
}

func (s *service) awaitReady() *service {
	s.t.Helper()
	s.awaitPage("/readyz", "status 200")
	return s
}

func (s *service) awaitLog(words string) {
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
