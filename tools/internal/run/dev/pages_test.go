package dev

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/areamesh/areamesh/internal/process/natsd"
)

func TestAwayFromLoopbackTheDashboardGetsAPassword(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	server, err := natsd.Start(natsd.Options{Log: log})
	if err != nil {
		t.Fatal(err)
	}
	w := &World{Name: "w", NatsURL: server.URL(), nats: server, log: log}
	defer func() { _ = w.Close() }()
	if err := w.servePages(&plan{pages: "127.0.0.1:0", dashboard: true, onLoopback: false}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		url, password string
		want          int
	}{{w.PagesURL, "", 200}, {w.DashboardURL, "", 401}, {w.DashboardURL, w.GeneratedPassword, 200}} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, c.url, nil)
		request.SetBasicAuth("anyone", c.password)
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = answer.Body.Close()
		if answer.StatusCode != c.want {
			t.Errorf("%+v: status %d", c, answer.StatusCode)
		}
	}
}
