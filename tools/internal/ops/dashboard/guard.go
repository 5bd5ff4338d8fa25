package dashboard

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"hash/maphash"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/process/httpserver"
)

// An address may give this many wrong passwords at once, and then one in each interval.
const (
	guessBurst    = 10
	guessInterval = 2 * time.Second
)

// guard decides who may read the dashboard.
type guard struct {
	open    bool
	digest  [sha256.Size]byte
	now     func() time.Time
	proxies auth.Proxies
	// pagePort, if set, is another port of this machine whose page may read what is guarded.
	pagePort string

	lock sync.Mutex
	seed maphash.Seed
	// Addresses are hashed to a fixed number of limiters, so that a flood of them costs no memory and gains no guesses.
	guesses [1024]*rate.Limiter
}

func newGuard(site Site, now func() time.Time) *guard {
	return &guard{open: site.Password == "", digest: sha256.Sum256([]byte(site.Password)), proxies: site.Proxies, now: now, seed: maphash.MakeSeed()}
}

// protect passes on only the requests that are admitted.
func (g *guard) protect(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if g.fromOwnPage(r) {
			w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		}
		if g.admits(w, r) {
			next.ServeHTTP(w, r)
		}
	}
}

// admits answers the request itself if it may not go on.
func (g *guard) admits(w http.ResponseWriter, r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	switch {
	case crossSite(r) && !g.fromOwnPage(r):
		http.Error(w, "the dashboard does not answer other sites", http.StatusForbidden)
	case !g.open:
		return g.checkPassword(w, r)
	// The host's name is checked too: another site can point its own at 127.0.0.1, and the browser then sees one origin.
	case !peer.Addr().IsLoopback() || !httpserver.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "without AREAMESH_DASHBOARD_PASSWORD, the dashboard answers only on localhost", http.StatusForbidden)
	case r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "":
		http.Error(w, "behind a proxy, the dashboard needs AREAMESH_DASHBOARD_PASSWORD", http.StatusForbidden)
	default:
		return true
	}
	return false
}

func (g *guard) fromOwnPage(r *http.Request) bool {
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || g.pagePort == "" || !httpserver.IsLoopback(origin.Hostname()) {
		return false
	}
	// A browser leaves out the usual port of a scheme.
	usualPorts := map[string]string{"http": "80", "https": "443"}
	return cmp.Or(origin.Port(), usualPorts[origin.Scheme]) == g.pagePort
}

// crossSite reports whether another site made a request. A link to the page, which holds no data, does not count.
func crossSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin := r.Header.Get("Origin")
		return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
	}
	isPage := r.URL.Path == Path || r.URL.Path == "/"
	return !isPage || r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (g *guard) checkPassword(w http.ResponseWriter, r *http.Request) bool {
	if _, password, given := r.BasicAuth(); given {
		caller := g.proxies.Caller(r)
		right, limited := g.try(password, caller.Address)
		if right {
			return true
		}
		if limited {
			w.Header().Set("Retry-After", "2")
			message := "too many wrong passwords; wait a moment"
			if caller.Sharing != "" {
				message += " (" + caller.Sharing.Explain() + ")"
			}
			http.Error(w, message, http.StatusTooManyRequests)
			return false
		}
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="areamesh dashboard", charset="UTF-8"`)
	http.Error(w, "give any user name and the dashboard's password", http.StatusUnauthorized)
	return false
}

// try checks a password. Past the limit it refuses even the right one, since the answer would still tell a guesser.
func (g *guard) try(password, client string) (right, limited bool) {
	digest := sha256.Sum256([]byte(password))
	g.lock.Lock()
	defer g.lock.Unlock()
	allowance := &g.guesses[maphash.String(g.seed, client)%uint64(len(g.guesses))]
	if *allowance == nil {
		*allowance = rate.NewLimiter(rate.Every(guessInterval), guessBurst)
	}
	if (*allowance).TokensAt(g.now()) < 1 {
		return false, true
	}
	if subtle.ConstantTimeCompare(digest[:], g.digest[:]) == 1 {
		return true, false
	}
	(*allowance).AllowN(g.now(), 1)
	return false, false
}
