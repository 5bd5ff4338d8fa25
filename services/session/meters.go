package session

import (
	"errors"
	"net/http"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/telemetry"
	"github.com/areamesh/areamesh/internal/process/tracing"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

// watchedAnswer learns from writeAnswer why a login was refused.
type watchedAnswer struct {
	http.ResponseWriter
	refused error
}

func noteRefusal(w http.ResponseWriter, err error) {
	if watched, ok := w.(*watchedAnswer); ok {
		watched.refused = err
	}
}

// observeLimits gives the limits their log and their metric.
func (s *service) observeLimits() {
	limited := s.Telemetry.Counter(telemetry.Metric{Name: "logins.limited", Help: "Logins and resumes that a rate limit refused.", Labels: []string{"cause"}})
	limited.With(causeAccount)
	for cause := range adviceByCause {
		limited.With(cause)
	}
	s.limits.log = s.Log
	s.limits.refused = func(cause string) {
		limited.With(cause).Add(1)
		s.Count("logins_limited", 1)
	}
}

// observe counts, times and traces the login routes. It takes no trace context from players,
// who could otherwise decide what is sampled.
func (s *service) observe(routes http.Handler) http.HandlerFunc {
	t := s.Telemetry
	logins := t.Counter(telemetry.Metric{Name: "logins", Help: "Logins and resumes: ok, queued or with the code of their refusal.", Labels: []string{"kind", "outcome"}})
	took := t.Histogram("login", "Time to answer a login or resume that succeeds.")
	t.Gauge(telemetry.Metric{Name: "sessions", Help: "The world's accounts that are logged in."}, func(report telemetry.Report) {
		report(float64(s.logins.SessionCount()))
	})
	s.Expect("logins", "resumes", "joins", "leaves", "connections_evicted", "level_files", "level_files_refused")
	kinds := map[string]string{"/v1/login": "login", "/v1/resume": "resume"}
	for _, kind := range kinds {
		for _, outcome := range []string{"ok", refusal.Invalid, refusal.Unauthorized, refusal.RateLimited, refusal.WorldFull, refusal.Unavailable} {
			logins.With(kind, outcome)
		}
	}
	logins.With("login", "queued")
	return func(w http.ResponseWriter, r *http.Request) {
		kind := kinds[r.URL.Path]
		if kind == "" || r.Method != http.MethodPost {
			routes.ServeHTTP(w, r)
			return
		}
		began := time.Now()
		answer := &watchedAnswer{ResponseWriter: w}
		ctx, span := t.Trace(r.Context(), kind)
		routes.ServeHTTP(answer, r.WithContext(ctx))
		tracing.End(span, answer.refused)
		if isRefusedByGame(answer.refused) {
			// A game's own codes could be any number of labels.
			logins.With(kind, "refused_by_game").Add(1)
			return
		}
		if _, queued := errors.AsType[*loginqueue.Error](answer.refused); queued {
			logins.With(kind, "queued").Add(1)
			return
		}
		if answer.refused != nil {
			logins.With(kind, refusal.Code(answer.refused)).Add(1)
			return
		}
		logins.With(kind, "ok").Add(1)
		took.Since(began)
	}
}
