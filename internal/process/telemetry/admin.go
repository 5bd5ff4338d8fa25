package telemetry

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/areamesh/areamesh/internal/process/httpserver"
)

const (
	maxAdminConnections = 256
	maxScrapes          = 4
)

// admins holds the endpoints by address. A port belongs to the whole process, so the services in
// it that name the same address are served together.
var admins = struct {
	sync.Mutex
	byAddress map[string]*admin
}{byAddress: map[string]*admin{}}

// admin is the HTTP server of health, metrics and profiles on one address.
type admin struct {
	address net.Addr
	stop    func()
	// members is guarded by admins.
	members []*Telemetry
}

// joinAdmin adds the service to the server on its admin address, and starts that if it is the first.
func (t *Telemetry) joinAdmin(outputs Outputs) error {
	admins.Lock()
	defer admins.Unlock()
	a := admins.byAddress[outputs.AdminListen]
	if a == nil {
		listener, err := net.Listen("tcp", outputs.AdminListen)
		if err != nil {
			return fmt.Errorf("cannot serve health and metrics on %s (AREAMESH_ADMIN_LISTEN): %w", outputs.AdminListen, err)
		}
		a = &admin{address: listener.Addr()}
		a.stop = httpserver.Server{}.Serve(a.routes(outputs.Pprof), t.service.Log, maxAdminConnections, listener)
		admins.byAddress[outputs.AdminListen] = a
		t.service.Log.Info("serving health and metrics", "admin", a.address.String(), "pprof", outputs.Pprof)
	}
	a.members = append(a.members, t)
	t.leaveAdmin = sync.OnceFunc(func() {
		admins.Lock()
		defer admins.Unlock()
		a.members = slices.DeleteFunc(a.members, func(member *Telemetry) bool { return member == t })
		if len(a.members) == 0 {
			delete(admins.byAddress, outputs.AdminListen)
			a.stop()
		}
	})
	return nil
}

func (a *admin) currentMembers() []*Telemetry {
	admins.Lock()
	defer admins.Unlock()
	return slices.Clone(a.members)
}

func (a *admin) routes(withPprof bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", a.probe(func(s Service) error { return s.Healthy() }))
	mux.HandleFunc("GET /readyz", a.serveReadiness)
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.GathererFunc(a.gather), promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	if withPprof {
		// Not cmdline, which may hold a NATS password.
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}

func (a *admin) gather() ([]*dto.MetricFamily, error) {
	var all prometheus.Gatherers
	for _, member := range a.currentMembers() {
		all = append(all, member.registry)
	}
	return all.Gather()
}

// serveReadiness lets a load balancer ask with ?exclude=storage. Trouble with storage strikes every copy of a
// service at once, and taking them all away would leave players without even a refusal.
func (a *admin) serveReadiness(w http.ResponseWriter, r *http.Request) {
	exclude := r.URL.Query().Get("exclude")
	if exclude != "" && exclude != "storage" {
		http.Error(w, "only storage can be excluded", http.StatusBadRequest)
		return
	}
	a.probe(func(s Service) error {
		if s.Storage == nil || exclude != "" {
			return s.Ready()
		}
		return errors.Join(s.Ready(), s.Storage())
	})(w, r)
}

// probe answers 200 if every service passes, and otherwise 503 with a line for each that does not.
func (a *admin) probe(check func(Service) error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var reasons []string
		for _, member := range a.currentMembers() {
			if err := check(member.service); err != nil {
				reasons = append(reasons, member.service.ID+": "+strings.ReplaceAll(err.Error(), "\n", "; "))
			}
		}
		if len(reasons) > 0 {
			http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
