package dashboard

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"
)

func get(t *testing.T, address, origin string) *http.Response {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	if origin != "" {
		r.Header.Set("Origin", origin)
	}
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestWithoutAPasswordAProxyLeadsToNoData(t *testing.T) {
	page, stop, err := newBoard(newState("w", time.Time{})).Serve(Access{DashboardListen: "127.0.0.1:0"}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	own := strings.TrimSuffix(page, Path)
	target, _ := url.Parse(own)
	// Like a plain proxy_pass of nginx, it rewrites Host and adds no header of its own.
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
	defer proxy.Close()
	want := func(address, origin string, status int, allowedOrigin string) {
		t.Helper()
		answer := get(t, address, origin)
		defer answer.Body.Close()
		if answer.StatusCode != status || answer.Header.Get("Access-Control-Allow-Origin") != allowedOrigin {
			t.Fatalf("%s for the page at %q: status %d with %v", address, origin, answer.StatusCode, answer.Header)
		}
	}
	want(proxy.URL+Path+"stream", "", http.StatusForbidden, "")

	answer := get(t, page+"config.json", "")
	defer answer.Body.Close()
	var config struct{ Data string }
	if err := json.NewDecoder(answer.Body).Decode(&config); err != nil {
		t.Fatal(err)
	}
	want(config.Data+"stream", own, http.StatusOK, own)
	for _, other := range []string{proxy.URL, "http://ops.example:" + target.Port(), "null"} {
		want(config.Data+"stream", other, http.StatusForbidden, "")
	}
}

func TestBehindAListedProxyEachViewerHasTheirOwnGuesses(t *testing.T) {
	site, err := Access{DashboardListen: ":27023", DashboardPassword: testPassword, TrustedProxies: "192.0.2.0/24"}.site(false)
	if err != nil {
		t.Fatal(err)
	}
	g := newGuard(site, func() time.Time { return time.Unix(1, 0) })
	admits := func(viewer, password string) bool {
		return g.admits(httptest.NewRecorder(), withPassword(request(t, remote, "ops.example", Path, "X-Forwarded-For", viewer), password))
	}
	for range guessBurst {
		admits("198.51.100.1", "guess")
	}
	// Addresses share allowances at random, so any one other viewer may be unlucky.
	others := admits("198.51.100.2", testPassword) || admits("198.51.100.3", testPassword) || admits("198.51.100.4", testPassword)
	if admits("198.51.100.1", testPassword) || !others {
		t.Error("the guesses did not count against the one viewer who made them")
	}
}
