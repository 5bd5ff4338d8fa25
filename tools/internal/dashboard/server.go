package dashboard

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/areamesh/areamesh/internal/front"
	"github.com/areamesh/areamesh/internal/secret"
	"github.com/areamesh/areamesh/tools/internal/pages"
	"github.com/areamesh/areamesh/tools/web"
)

// Path is where the page is served.
const Path = "/dashboard/"

const (
	maxConnections = 256
	policy         = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// Access is where the dashboard is served, and to whom.
type Access struct {
	DashboardListen       string `split_words:"true" default:"127.0.0.1:27023" desc:"The address to serve the dashboard on"`
	DashboardPassword     string `split_words:"true" desc:"The password that viewers give; required away from loopback"`
	DashboardPasswordFile string `split_words:"true" desc:"A file that holds that password"`
	TLSCert               string `split_words:"true" desc:"A PEM file with the certificate to serve the dashboard with"`
	TLSKey                string `split_words:"true" desc:"A PEM file with that certificate's key"`
}

// Password returns "" if none is set.
func (a Access) Password() (string, error) {
	return secret.Read("AREAMESH_DASHBOARD_PASSWORD", a.DashboardPassword, a.DashboardPasswordFile)
}

// Serve serves the board alone until stop, and returns the page's URL.
func (b *Board) Serve(access Access, log *slog.Logger) (url string, stop func(), err error) {
	password, err := access.Password()
	if err != nil {
		return "", nil, err
	}
	host, _, err := net.SplitHostPort(access.DashboardListen)
	if err != nil {
		return "", nil, fmt.Errorf("the dashboard cannot listen on %q: give an address such as 127.0.0.1:27023", access.DashboardListen)
	}
	if password == "" && !isLoopback(host) {
		return "", nil, fmt.Errorf("%s is not a loopback address, so the dashboard needs AREAMESH_DASHBOARD_PASSWORD or AREAMESH_DASHBOARD_PASSWORD_FILE", access.DashboardListen)
	}
	server, err := front.Settings{TLSCert: access.TLSCert, TLSKey: access.TLSKey}.Load()
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", access.DashboardListen)
	if err != nil {
		return "", nil, fmt.Errorf("cannot serve the dashboard: %w", err)
	}
	scheme := "http://"
	if server.Secure() {
		scheme = "https://"
	} else if !isLoopback(host) {
		log.Warn("the dashboard's password crosses the network in the clear, unless a proxy adds TLS; see AREAMESH_TLS_CERT")
	}
	mux := http.NewServeMux()
	mux.Handle("/", b.Handler(password, false))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	return scheme + listener.Addr().String() + Path, server.Serve(mux, log, maxConnections, listener), nil
}

// Handler serves the page and its data. With no password, it answers only on loopback.
// besidePlay says that the same server has the play page.
func (b *Board) Handler(password string, besidePlay bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(web.Dashboard))
	mux.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	mux.HandleFunc("GET "+Path+"stream", b.stream)
	mux.HandleFunc("GET "+Path+"config.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"play":%t}`, besidePlay)
	})
	if b.player != nil {
		mux.HandleFunc("POST "+Path+"playback", b.steer)
	}
	guard := newGuard(password, time.Now)
	return pages.WithPolicy(policy, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if guard.admits(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
}
