package ops

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/areamesh/areamesh/internal/process/natsd"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/game"
	"github.com/areamesh/areamesh/services/migrationrouter"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func awaitAnswer(t *testing.T, address, path string, status int, words string) {
	t.Helper()
	worldtest.Await(t, func() error {
		got, body := get(address, path)
		return worldtest.Unless(got == status && strings.Contains(body, words), "%s gives %d %q, want %d with %q", path, got, body, status, words)
	})
}

func TestAServiceThatWaitsIsHealthyButNotReady(t *testing.T) {
	testload.Parallel(t, testload.Light)
	server, err := natsd.Start(natsd.Options{})
	worldtest.Check(t, err)
	stopNATS := sync.OnceFunc(server.Close)
	defer stopNATS()
	config := proc.Defaults[migrationrouter.Config]()
	config.NatsURL = server.URL()
	config.AdminListen = worldtest.FreeAddress(t)
	config.Pprof = true
	config.LogFormat = "json"
	config.LogFile = filepath.Join(t.TempDir(), "log")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- migrationrouter.Run(ctx, config) }()

	// This NATS holds no world.
	awaitAnswer(t, config.AdminListen, "/readyz", http.StatusServiceUnavailable, "starting")
	stopNATS()
	awaitAnswer(t, config.AdminListen, "/readyz", http.StatusServiceUnavailable, "not connected to NATS")
	awaitAnswer(t, config.AdminListen, "/healthz", http.StatusOK, "ok")
	awaitAnswer(t, config.AdminListen, "/debug/pprof/goroutine?debug=1", http.StatusOK, "goroutine profile")
	cancel()
	_ = worldtest.Receive(t, "the service's end", done)

	log, err := os.ReadFile(config.LogFile)
	worldtest.Check(t, err)
	for line := range strings.SplitSeq(strings.TrimSpace(string(log)), "\n") {
		var entry struct{ Level, Msg, Process string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Msg == "" || !strings.HasPrefix(entry.Process, "migration-router-") {
			t.Errorf("the log holds %q (%v)", line, err)
		}
	}
}

func TestAServiceIsNotReadyOnceToldToStop(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, observedValley(telemetry.Outputs{}))
	config := proc.Defaults[proc.Config]()
	config.NatsURL = w.NatsURL
	config.AdminListen = worldtest.FreeAddress(t)
	config.LogLevel = "error"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, err := proc.Start(ctx, "probe", config, natsstore.Open)
	worldtest.Check(t, err)
	defer p.Close()
	worldtest.Check(t, p.Ready(ctx, ""))
	awaitAnswer(t, config.AdminListen, "/readyz", http.StatusOK, "ok")
	awaitAnswer(t, config.AdminListen, "/debug/pprof/", http.StatusNotFound, "")
	cancel()
	awaitAnswer(t, config.AdminListen, "/readyz", http.StatusServiceUnavailable, "stopping")
	awaitAnswer(t, config.AdminListen, "/healthz", http.StatusOK, "ok")
}

func TestADrainedHostIsHealthyButNotReady(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w, address := worldtest.Start(t, observedValley(telemetry.Outputs{})), worldtest.FreeAddress(t)
	host := w.Launch("area-sim", func(c *dev.Configs) { c.Host.AdminListen = address })
	awaitAnswer(t, address, "/readyz", http.StatusOK, "ok")
	w.Await(func() error { return w.Console.Drain(t.Context(), host.ID) })
	awaitAnswer(t, address, "/readyz", http.StatusServiceUnavailable, host.ID+": draining")
	awaitAnswer(t, address, "/healthz", http.StatusOK, "ok")
}

func TestAHookThatHangsFailsItsHostsHealth(t *testing.T) {
	testload.Parallel(t, testload.Light)
	address, released := worldtest.FreeAddress(t), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	options := observedValley(telemetry.Outputs{AdminListen: address})
	options.Hosts = 1
	game.OnRequest(options.Game, "hang", func(*game.Context, int) (int, error) {
		<-released
		return 0, nil
	})
	w := worldtest.Start(t, options)
	ada := w.Join("Ada")
	awaitAnswer(t, address, "/healthz", http.StatusOK, "ok")
	go func() { _ = ada.Call(t.Context(), "hang", 0, nil) }()
	awaitAnswer(t, address, "/healthz", http.StatusServiceUnavailable, w.Services("area-sim")[0].ID+": the tick loop is stuck")
	w.Await(func() error {
		offline := scrapeOf(t, address).sum(`areamesh_world_areas{state="offline"}`)
		return worldtest.Unless(offline == 2, "%v areas count as offline, want 2", offline)
	})
	release()
	awaitAnswer(t, address, "/healthz", http.StatusOK, "ok")
}
