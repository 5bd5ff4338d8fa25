package session

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/process/tracing"
)

// pageWriteTime is how long a reader has to take a page in.
const pageWriteTime = 20 * time.Second

type commandAnswer struct {
	Data json.RawMessage `json:"data"`
}

type outboxAnswer struct {
	Items  []backend.Item `json:"items"`
	Cursor string         `json:"cursor"`
}

// backendRoutes serves the game's backend over HTTP.
type backendRoutes struct {
	*proc.Process
	logic  *backend.Service
	keys   *auth.BackendKeys
	meters *backendMeters
}

type backendRoute = func(http.ResponseWriter, *http.Request) (answer any, err error)

func (b *backendRoutes) byPattern() map[string]backendRoute {
	return map[string]backendRoute{"POST /v1/commands/{name}": b.command, "GET /v1/outbox/{name}": b.outbox}
}

// handler checks the key before all else. So a stranger uses up none of the backend's limits, and loses the connection first.
func (b *backendRoutes) handler() http.HandlerFunc {
	mux := http.NewServeMux()
	for pattern, route := range b.byPattern() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			answer, err := route(w, r)
			writeBackendAnswer(w, answer, err)
		})
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", method)
			writeRefusal(w, http.StatusMethodNotAllowed, refusal.New(refusal.Invalid, "this route takes %s", method))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeBackendAnswer(w, nil, refusal.New(refusal.NotFound, "the routes on this port are POST /v1/commands/NAME and GET /v1/outbox/NAME"))
	})
	warnings := &rate.Sometimes{Interval: time.Minute}
	return func(w http.ResponseWriter, r *http.Request) {
		if err := b.keys.Check(r.Header.Get("Authorization")); err != nil {
			b.meters.wrongKeys.Add(1)
			warnings.Do(func() { b.Log.Warn("a request to the backend's routes had none of its keys", "address", r.RemoteAddr) })
			writeBackendAnswer(w, nil, err)
			return
		}
		mux.ServeHTTP(w, r)
	}
}

func (b *backendRoutes) command(w http.ResponseWriter, r *http.Request) (any, error) {
	request, err := readCommandRequest(w, r)
	if err != nil {
		b.meters.commandEnded(0, err)
		return nil, err
	}
	httpserver.Keep(r)
	ctx, span := b.traceCommand(r)
	answer, err := b.logic.Command(ctx, request)
	tracing.End(span, err)
	return commandAnswer{answer.GetData()}, err
}

// traceCommand continues the caller's trace, or else begins one.
func (b *backendRoutes) traceCommand(r *http.Request) (context.Context, trace.Span) {
	ctx, span := b.Telemetry.Continue(r.Context(), r.Header.Get(tracing.Header), "command")
	if span.SpanContext().IsValid() {
		return ctx, span
	}
	return b.Telemetry.Trace(r.Context(), "command")
}

func (b *backendRoutes) outbox(w http.ResponseWriter, r *http.Request) (any, error) {
	request, err := readOutboxRequest(r)
	if err != nil {
		b.meters.readEnded(0, err)
		return nil, err
	}
	httpserver.Keep(r)
	// The server's own deadline is shorter than the longest wait. Only a closed connection cannot be given another.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(backend.MaxWait + backend.ReadPatience + pageWriteTime))
	page, err := b.logic.Outbox(r.Context(), request)
	return outboxAnswer{Items: backend.ItemsOf(page), Cursor: page.GetCursor()}, err
}

func writeBackendAnswer(w http.ResponseWriter, answer any, err error) {
	if err == nil {
		writeJSON(w, http.StatusOK, answer)
		return
	}
	why := refusal.From(err)
	if why.Code == refusal.StorageFull || why.Code == refusal.ReceiptsFull || why.Code == refusal.Quarantined {
		// These last until an operator acts.
		w.Header().Set("Retry-After", "30")
	} else if refusal.InvitesRetry(why.Code) {
		w.Header().Set("Retry-After", "1")
	}
	writeRefusal(w, backendStatusOf(err), why)
}

// backendStatusOf gives 429 or 503 to just those refusals after which the same request should be sent again.
func backendStatusOf(err error) int {
	code := refusal.Code(err)
	switch {
	case code == refusal.RateLimited:
		return http.StatusTooManyRequests
	case refusal.InvitesRetry(code):
		return http.StatusServiceUnavailable
	case code == refusal.Invalid:
		return http.StatusBadRequest
	case code == refusal.TooLarge:
		return http.StatusRequestEntityTooLarge
	case code == refusal.NotFound || code == refusal.NoHandler:
		return http.StatusNotFound
	case isOutcome(err):
		// A game may choose any code, but the statuses below are never its word.
		return http.StatusForbidden
	case code == refusal.Unauthorized:
		return http.StatusUnauthorized
	case code == refusal.KeyReused:
		return http.StatusConflict
	case code == refusal.CursorExpired:
		return http.StatusGone
	}
	return http.StatusServiceUnavailable
}

func isOutcome(err error) bool {
	_, is := errors.AsType[backend.OutcomeError](err)
	return is
}
