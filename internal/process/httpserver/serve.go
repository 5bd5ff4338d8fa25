package httpserver

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// firstRequestWait is how long a stopping server waits for a request on a connection that it has just accepted.
const firstRequestWait = time.Second

// connectionKey finds a request's *connection in its context.
type connectionKey struct{}

// Serve serves at most that many connections, until stop. A new one never waits for a place: another is
// closed for it, but none whose handler has called [Keep]. Those that a handler has taken over are the handler's to end.
func (s Server) Serve(handler http.Handler, log *slog.Logger, connections int, listeners ...net.Listener) (stop func()) {
	warnings := rate.Sometimes{Interval: time.Minute}
	places := newPlaces(connections, func(from netip.Prefix) {
		if s.Evicted != nil {
			s.Evicted()
		}
		warnings.Do(func() {
			log.Warn("the server is out of connections, and closes quiet ones of the source that has the most",
				"address", listeners[0].Addr().String(), "limit", connections, "source", from.String())
		})
	})
	server := &http.Server{
		Handler: notingRequests(handler), ConnContext: withConnection,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug), MaxHeaderBytes: 16 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second, IdleTimeout: 30 * time.Second,
	}
	var serving sync.WaitGroup
	for _, listener := range listeners {
		listener = placedListener{listener, places}
		if s.Secure() {
			listener = tls.NewListener(listener, s.tlsConfig(log))
		}
		serving.Go(func() { _ = server.Serve(listener) })
	}
	return func() {
		if s.Grace > 0 {
			for _, listener := range listeners {
				_ = listener.Close()
			}
			serving.Wait()
			finishRequests(server, places, s.Grace)
		}
		_ = server.Close()
		serving.Wait()
	}
}

// Keep says that a request has earned its connection, which is not closed to make room until the handler returns.
// Call it only when the client can no longer stall the request or has proved who it is, and for fewer
// requests at once than the server has connections.
func Keep(r *http.Request) {
	if c, served := r.Context().Value(connectionKey{}).(*connection); served {
		c.places.keep(c)
	}
}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

func notingRequests(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connectionKey{}).(*connection)
		c.places.noteRequest(c)
		defer c.places.noteRequest(c)
		next.ServeHTTP(w, r)
	}
}

// finishRequests waits for the requests under way at a server that accepts no more connections.
func finishRequests(server *http.Server, places *places, grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	// This closes the idle connections now, and each of the others after its answer.
	server.SetKeepAlivesEnabled(false)
	// Shutdown would drop a request that has not been read yet, and would wait 5 s for a connection that sends none.
	for began := time.Now(); !places.isEmpty() && time.Since(began) < min(firstRequestWait, grace); {
		time.Sleep(5 * time.Millisecond)
	}
	for _, c := range places.silent() {
		_ = c.Close()
	}
	_ = server.Shutdown(ctx)
}
