// Package pages serves the play page and the SDK.
package pages

import (
	"encoding/json"
	"net/http"
	"path"

	"github.com/areamesh/areamesh/tools/web"
)

// Config is what the play page needs to know of its world.
type Config struct {
	World    string `json:"world"`
	LoginURL string `json:"loginUrl"`
}

// Some systems' own tables give these wrong types, under which browsers refuse a module.
var contentTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}

// Handler serves pages that can load nothing from another host.
func Handler(config Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(web.Files))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		play := *r.URL
		play.Path = "/play/"
		http.Redirect(w, r, play.RequestURI(), http.StatusFound)
	})
	mux.HandleFunc("GET /config.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(config)
	})
	// A login may name any gateway.
	policy := "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; connect-src 'self' ws: wss: " + config.LoginURL
	return WithPolicy(policy, mux)
}

// WithPolicy gives a handler's answers a content security policy, and the other headers that pages need.
func WithPolicy(policy string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		if kind, known := contentTypes[path.Ext(r.URL.Path)]; known {
			w.Header().Set("Content-Type", kind)
		}
		next.ServeHTTP(w, r)
	})
}
