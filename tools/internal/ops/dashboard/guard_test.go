package dashboard

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const (
	testPassword = "k3Jq8vXw2mZr7TbN5c"
	local        = "127.0.0.1:5000"
	remote       = "192.0.2.7:5000"
)

// request is handed straight to a handler: its addresses are only labels.
func request(t *testing.T, peer, host, path string, headers ...string) *http.Request {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	r.RemoteAddr = peer
	r.Host = host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func withPassword(r *http.Request, password string) *http.Request {
	r.SetBasicAuth("anyone", password)
	return r
}

func TestWhoMayRead(t *testing.T) {
	const data, here, there = Path + "config.json", "127.0.0.1:27023", "ops.example"
	for name, c := range map[string]struct {
		password string
		request  *http.Request
		want     int
	}{
		"loopback":            {"", request(t, local, here, data), 200},
		"localhost":           {"", request(t, "[::1]:5000", "localhost:1", data), 200},
		"its own page":        {"", request(t, local, here, data, "Sec-Fetch-Site", "same-origin"), 200},
		"a link to the page":  {"", request(t, local, here, Path, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"), 200},
		"a frame":             {"", request(t, local, here, Path, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"), 403},
		"a link to the data":  {"", request(t, local, here, data, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"), 403},
		"another port's page": {"", request(t, local, here, data, "Sec-Fetch-Site", "same-site"), 403},
		"another origin":      {"", request(t, local, here, data, "Origin", "http://other.example"), 403},
		"a rebound name":      {"", request(t, local, "localhost.other.example", data, "Sec-Fetch-Site", "same-origin"), 403},
		"another machine":     {"", request(t, remote, here, data), 403},
		"a proxy":             {"", request(t, local, here, data, "X-Forwarded-For", "192.0.2.7"), 403},
		"a wildcard room":     {"", request(t, local, here, Path+"stream?room=%3E"), 400},
		"no password":         {testPassword, request(t, local, here, Path+"stream"), 401},
		"a wrong password":    {testPassword, withPassword(request(t, remote, there, data), "guess"), 401},
		"the password":        {testPassword, withPassword(request(t, remote, there, data), testPassword), 200},
		"a borrowed password": {testPassword, withPassword(request(t, remote, there, data, "Origin", "null"), testPassword), 403},
	} {
		w := httptest.NewRecorder()
		newBoard(newState("w", time.Time{})).pageHandler(Site{Password: c.password}, "").ServeHTTP(w, c.request)
		if w.Code != c.want || w.Header().Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s: status %d with %v, want %d and no CORS", name, w.Code, w.Header(), c.want)
		}
	}
}

func TestGuessesAreLimited(t *testing.T) {
	now := time.Now()
	g := newGuard(Site{Password: testPassword}, func() time.Time { return now })
	expect := func(password string, want int) {
		t.Helper()
		w := httptest.NewRecorder()
		g.admits(w, withPassword(request(t, remote, "ops.example", Path), password))
		if w.Code != want {
			t.Fatalf("status %d, want %d", w.Code, want)
		}
	}
	for range guessBurst {
		expect(testPassword, 200)
		expect("guess", 401)
	}
	expect("guess", 429)
	expect(testPassword, 429)
	forwarded := httptest.NewRecorder()
	g.admits(forwarded, withPassword(request(t, remote, "ops.example", Path, "X-Forwarded-For", "198.51.100.1"), testPassword))
	if forwarded.Code != 429 || !strings.Contains(forwarded.Body.String(), "AREAMESH_TRUSTED_PROXIES") {
		t.Errorf("through a proxy that is not listed, got %d %s", forwarded.Code, forwarded.Body)
	}
	now = now.Add(guessInterval)
	expect(testPassword, 200)
}

func TestServeNeedsAPasswordAwayFromLoopback(t *testing.T) {
	board, log := newBoard(newState("w", time.Time{})), slog.New(slog.DiscardHandler)
	for _, access := range []Access{{DashboardListen: ":0"}, {DashboardListen: "0.0.0.0:0"}, {DashboardListen: "127.0.0.1:0", DashboardPassword: "short"}} {
		if _, _, err := board.Serve(access, log); err == nil || !strings.Contains(err.Error(), "AREAMESH_DASHBOARD_PASSWORD") {
			t.Errorf("%+v: %v", access, err)
		}
	}
	url, stop, err := board.Serve(Access{DashboardListen: "127.0.0.1:0", DashboardPassword: testPassword}, log)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	for path, want := range map[string]int{"/healthz": 200, Path: 401} {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(url, Path)+path, nil)
		answer, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		_ = answer.Body.Close()
		if answer.StatusCode != want {
			t.Errorf("%s: status %d, want %d", path, answer.StatusCode, want)
		}
	}
}
