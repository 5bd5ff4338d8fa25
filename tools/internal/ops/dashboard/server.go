package dashboard

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/process/secret"
	"github.com/areamesh/areamesh/tools/internal/run/pages"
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
	DashboardPassword     string `split_words:"true" desc:"The password that viewers give; required away from loopback, and behind a proxy"`
	DashboardPasswordFile string `split_words:"true" desc:"A file that holds that password"`
	TLSCert               string `split_words:"true" desc:"A PEM file with the certificate to serve the dashboard with"`
	TLSKey                string `split_words:"true" desc:"A PEM file with that certificate's key"`
	TrustedProxies        string `split_words:"true" desc:"The addresses and networks whose X-Forwarded-For is believed, separated by commas"`
	httpserver.Exposure
}

// Password returns "" if none is set.
func (a Access) Password() (string, error) {
	return secret.Read("AREAMESH_DASHBOARD_PASSWORD", a.DashboardPassword, a.DashboardPasswordFile)
}

// Serve serves the board alone until stop, and returns the page's URL.
func (b *Board) Serve(access Access, log *slog.Logger) (url string, stop func(), err error) {
	server, err := httpserver.Settings{TLSCert: access.TLSCert, TLSKey: access.TLSKey}.Load()
	if err != nil {
		return "", nil, err
	}
	site, err := access.site(server.Secure())
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", access.DashboardListen)
	if err != nil {
		return "", nil, fmt.Errorf("cannot serve the dashboard: %w", err)
	}
	site.Address = listener.Addr().String()
	page, stopData, err := b.Open(site, log)
	if err != nil {
		_ = listener.Close()
		return "", nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", page)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	stopPage := server.Serve(mux, log, maxConnections, listener)
	stop = func() {
		stopPage()
		stopData()
	}
	scheme := "http://"
	if server.Secure() {
		scheme = "https://"
	}
	return scheme + site.Address + Path, stop, nil
}

// site refuses settings under which strangers could read the dashboard, or its password.
func (a Access) site(withTLS bool) (Site, error) {
	password, err := a.Password()
	if err != nil {
		return Site{}, err
	}
	proxies, err := auth.ParseProxies(a.TrustedProxies)
	if err != nil {
		return Site{}, fmt.Errorf("AREAMESH_TRUSTED_PROXIES: %w", err)
	}
	host, _, err := net.SplitHostPort(a.DashboardListen)
	switch {
	case err != nil:
		err = fmt.Errorf("the dashboard cannot listen on %q: give an address such as 127.0.0.1:27023", a.DashboardListen)
	case password == "" && !httpserver.IsLoopback(host):
		err = fmt.Errorf("%s is not a loopback address, so the dashboard needs AREAMESH_DASHBOARD_PASSWORD or AREAMESH_DASHBOARD_PASSWORD_FILE", a.DashboardListen)
	case !withTLS && len(proxies) == 0:
		err = a.CheckPlaintext("AREAMESH_TRUSTED_PROXIES", host)
	}
	return Site{Password: password, Proxies: proxies}, err
}

// Site describes the server that has the page.
type Site struct {
	// Address is the host:port that it listens on.
	Address  string
	Password string
	Proxies  auth.Proxies
	// BesidePlay says that it has the play page too.
	BesidePlay bool
}

// Open returns the handler of the page, which works until stop.
//
// A proxy on this machine can make a stranger's request look exactly like a local one. So without a
// password, the site serves only the page's files. The data has a loopback port of its own, picked
// anew at each start, to which no proxy leads and which only a browser on this machine can reach.
func (b *Board) Open(site Site, log *slog.Logger) (page http.Handler, stop func(), err error) {
	if site.Password != "" {
		return b.pageHandler(site, ""), func() {}, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot serve the dashboard's data: %w", err)
	}
	stop = httpserver.Server{}.Serve(b.localDataHandler(site), log, maxConnections, listener)
	return b.pageHandler(site, "http://"+listener.Addr().String()+Path), stop, nil
}

// pageHandler also serves the data, unless that is at dataURL.
func (b *Board) pageHandler(site Site, dataURL string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(web.Dashboard))
	mux.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	mux.HandleFunc("GET "+Path+"config.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"play": site.BesidePlay, "data": dataURL})
	})
	pagePolicy := policy
	if dataURL == "" {
		b.routeData(mux)
	} else {
		// An open page follows its server to the port that it has after a restart.
		pagePolicy += "; connect-src 'self' http://127.0.0.1:*"
		mux.HandleFunc("GET "+Path+"stream", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "without AREAMESH_DASHBOARD_PASSWORD, the data is only at the address that config.json gives", http.StatusForbidden)
		})
	}
	return pages.WithPolicy(pagePolicy, newGuard(site, time.Now).protect(mux))
}

// localDataHandler serves the data to this machine, and among its pages only to the site's.
func (b *Board) localDataHandler(site Site) http.Handler {
	mux := http.NewServeMux()
	b.routeData(mux)
	guard := newGuard(site, time.Now)
	_, guard.pagePort, _ = net.SplitHostPort(site.Address)
	return pages.WithPolicy(policy, guard.protect(mux))
}

func (b *Board) routeData(mux *http.ServeMux) {
	mux.HandleFunc("GET "+Path+"stream", b.stream)
	if b.player != nil {
		mux.HandleFunc("POST "+Path+"playback", b.controlPlayback)
	}
}
