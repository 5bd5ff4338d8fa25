package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/jsonvalue"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

const (
	maxBodyBytes   = 4 << 10
	requestTimeout = 8 * time.Second
	// stopGrace is how long a stopping service waits for the logins under way.
	stopGrace = requestTimeout + 2*time.Second
	// maxLogins bounds the logins and resumes that are worked on at once.
	maxLogins      = 1024
	maxConnections = 8 * maxLogins
)

type loginRequest struct {
	Name          string  `json:"name"`
	Character     *string `json:"character"`
	ClientVersion string  `json:"clientVersion"`
	GuestKey      string  `json:"guestKey"`
	ResumeToken   string  `json:"resumeToken"`

	// authorization is nil only if the header is absent.
	authorization []string
	caller        auth.Caller
	// exact keeps the ids to the names as they were typed, even if no character is stored under those.
	exact bool
}

type loginAnswer struct {
	PlayerID     string `json:"playerId"`
	AccountID    string `json:"accountId"`
	Token        []byte `json:"token"`
	ResumeToken  string `json:"resumeToken"`
	WebsocketURL string `json:"websocketUrl"`
	GuestKey     string `json:"guestKey,omitempty"`
}

var statuses = map[string]int{
	refusal.Invalid:           http.StatusBadRequest,
	refusal.TooLarge:          http.StatusRequestEntityTooLarge,
	refusal.Unauthorized:      http.StatusUnauthorized,
	refusal.SessionExpired:    http.StatusUnauthorized,
	refusal.Forbidden:         http.StatusForbidden,
	refusal.Banned:            http.StatusForbidden,
	refusal.TooManyCharacters: http.StatusForbidden,
	refusal.NotFound:          http.StatusNotFound,
	refusal.Replaced:          http.StatusConflict,
	refusal.RateLimited:       http.StatusTooManyRequests,
}

type loginRoute = func(context.Context, loginRequest) (answer any, err error)

func (s *service) byPattern() map[string]loginRoute {
	return map[string]loginRoute{
		"POST /v1/login":             s.login,
		"POST /v1/resume":            s.resume,
		"POST /v1/characters":        s.characters,
		"POST /v1/characters/delete": s.deleteCharacter,
	}
}

func (s *service) routes(origins httpserver.Origins) http.Handler {
	working := make(chan struct{}, maxLogins)
	route := func(handle loginRoute) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			request, err := readRequest(w, r)
			if err != nil {
				writeAnswer(w, nil, err)
				return
			}
			request.caller = s.limits.proxies.Caller(r)
			select {
			case working <- struct{}{}:
				defer func() { <-working }()
				httpserver.Keep(r)
				ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
				defer cancel()
				answer, err := handle(ctx, request)
				writeAnswer(w, answer, err)
			default:
				writeAnswer(w, nil, refusal.New(refusal.RateLimited, "%d logins are under way already; try again", maxLogins))
			}
		}
	}
	mux := http.NewServeMux()
	for pattern, handle := range s.byPattern() {
		mux.Handle(pattern, route(handle))
	}
	mux.HandleFunc(levelFilePattern, s.serveLevelFile)
	return forPages(origins, mux)
}

// authenticate finds out who asks, within the limits of their address and their account.
func (s *service) authenticate(ctx context.Context, request loginRequest) (identity, error) {
	if err := s.limits.takeForAddress(request.caller, s.Clock.Now()); err != nil {
		return identity{}, err
	}
	who, err := s.identify(ctx, request)
	if err != nil {
		return identity{}, err
	}
	return who, s.limits.takeForAccount(who.Account, s.Clock.Now())
}

func (s *service) login(ctx context.Context, request loginRequest) (any, error) {
	who, err := s.authenticateLogin(ctx, request)
	if err != nil {
		return nil, err
	}
	admission, err := s.logins.Login(ctx, who.Identity)
	if queued, ok := errors.AsType[*loginqueue.Error](err); ok {
		queued.GuestKey = who.guestKey
	}
	if err != nil {
		return nil, err
	}
	answer := answerFor(admission)
	answer.GuestKey = who.guestKey
	return answer, nil
}

func (s *service) resume(ctx context.Context, request loginRequest) (any, error) {
	if err := s.limitResume(request); err != nil {
		return nil, err
	}
	admission, err := s.logins.Resume(ctx, request.ResumeToken)
	if err != nil {
		return nil, err
	}
	return answerFor(admission), nil
}

func answerFor(a *login.Admission) *loginAnswer {
	return &loginAnswer{
		PlayerID: a.Presence.Player, AccountID: a.Presence.Connection.Account,
		Token: a.Token, ResumeToken: a.ResumeToken, WebsocketURL: a.WebsocketURL,
	}
}

// forPages lets the listed pages read answers, and turns the others away before they change anything.
func forPages(origins httpserver.Origins, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		w.Header().Set("Vary", "Origin")
		if origin != "" {
			// Any page may read its own refusal, which says what to set.
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		}
		switch {
		case r.Method == http.MethodOptions:
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
			w.Header().Set("Access-Control-Max-Age", "3600")
			w.WriteHeader(http.StatusNoContent)
		case origins.Allows(origin):
			next.ServeHTTP(w, r)
		default:
			writeAnswer(w, nil, refusal.New(refusal.Forbidden, "AREAMESH_ALLOWED_ORIGINS does not list %.200q", origin))
		}
	}
}

func readRequest(w http.ResponseWriter, r *http.Request) (request loginRequest, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request, refusal.New(refusal.TooLarge, "the body is over %d bytes", maxBodyBytes)
	}
	request.authorization = r.Header.Values("Authorization")
	if err == nil && len(body) == 0 && request.authorization != nil {
		return request, nil
	}
	if err == nil && !utf8.Valid(body) {
		err = errors.New("it is not UTF-8")
	}
	if err == nil {
		err = jsonvalue.Decode(body, &request)
	}
	if err != nil {
		return request, refusal.New(refusal.Invalid, `the body must be a JSON object such as {"name": "Ada"}: %v`, err)
	}
	return request, nil
}

func writeAnswer(w http.ResponseWriter, answer any, err error) {
	if err == nil {
		writeJSON(w, http.StatusOK, answer)
		return
	}
	noteRefusal(w, err)
	why := refusal.From(err)
	status, known := statuses[why.Code]
	if isRefusedByGame(err) {
		status = http.StatusForbidden
	} else if !known {
		status = http.StatusServiceUnavailable
	}
	if status == http.StatusTooManyRequests {
		limited, _ := errors.AsType[tooOftenError](err)
		w.Header().Set("Retry-After", strconv.Itoa(max(1, limited.seconds)))
	}
	if queued, ok := errors.AsType[*loginqueue.Error](err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(queued.RetrySeconds))
		writeJSON(w, status, loginqueue.RefusalOf(queued))
		return
	}
	writeRefusal(w, status, why)
}

func writeRefusal(w http.ResponseWriter, status int, why *refusal.Error) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, status, map[string]string{"error": why.Code, "message": why.Message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func isRefusedByGame(err error) bool {
	_, byGame := errors.AsType[login.RefusedByGameError](err)
	return byGame
}
