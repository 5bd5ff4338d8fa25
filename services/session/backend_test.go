package session

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/areamesh/areamesh/internal/control/backend"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/httpserver"
)

func TestTheOpenAPIDescriptionHasJustTheRoutesThatAreServed(t *testing.T) {
	text, err := os.ReadFile("../../schemas/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var description struct{ Paths map[string]map[string]any }
	if err := yaml.Unmarshal(text, &description); err != nil {
		t.Fatal(err)
	}
	var described []string
	for path, methods := range description.Paths {
		delete(methods, "servers")
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	served := slices.Collect(maps.Keys(new(service).byPattern()))
	served = slices.AppendSeq(served, maps.Keys(new(backendRoutes).byPattern()))
	served = append(served, levelFilePattern)
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("%q are served, and %q described", served, described)
	}
}

func TestTheStatusAloneSaysWhetherToSendAgain(t *testing.T) {
	for _, c := range []struct {
		code string
		// isOutcome says that the code is the game's choice.
		isOutcome bool
		status    int
	}{
		{refusal.RateLimited, false, 429}, {refusal.Timeout, false, 503}, {refusal.Internal, false, 503}, {refusal.ReceiptsFull, false, 503},
		{refusal.Unauthorized, false, 401}, {refusal.KeyReused, false, 409}, {refusal.CursorExpired, false, 410},
		{refusal.Unauthorized, true, 403}, {refusal.KeyReused, true, 403}, {refusal.WorldFull, true, 403}, {"sold_out", true, 403},
		{refusal.Invalid, true, 400}, {refusal.NotFound, true, 404},
	} {
		var err error = refusal.New(c.code, "no")
		if c.isOutcome {
			err = backend.OutcomeError{Refusal: refusal.From(err)}
		}
		answer := httptest.NewRecorder()
		writeBackendAnswer(answer, nil, err)
		invitesRetry := c.status == http.StatusTooManyRequests || c.status == http.StatusServiceUnavailable
		if retryAfter := answer.Header().Get("Retry-After"); answer.Code != c.status || invitesRetry != (retryAfter != "") {
			t.Errorf("%+v gives %d, with Retry-After %q", c, answer.Code, retryAfter)
		}
	}
}

func TestAMistakenRouteIsRefusedLikeAnyOtherMistake(t *testing.T) {
	const key = "K7QXW2MZ5TRB3NVH6JDC4FGY"
	keys, err := auth.NewBackendKeys(key, "", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	handler := (&backendRoutes{keys: keys}).handler()
	for route, status := range map[string]int{
		"GET /v1/commands/grant": 405, "POST /v1/outbox/sales": 405, "POST /v1/commands/": 404, "GET /v1/outbox/a/b": 404, "POST /v1/login": 404,
	} {
		method, path, _ := strings.Cut(route, " ")
		request, answer := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+key)
		handler(answer, request)
		var why struct{ Error, Message string }
		if err := json.Unmarshal(answer.Body.Bytes(), &why); err != nil || answer.Code != status || why.Error == "" || why.Message == "" {
			t.Errorf("%s gives %d %s, want %d and a refusal", route, answer.Code, answer.Body, status)
		}
	}
}

// Each of these is refused before a port is opened.
func TestTheBackendsListenerNeedsAKeyAndAPlaceThatKeepsItSecret(t *testing.T) {
	const key = "K7QXW2MZ5TRB3NVH6JDC4FGY"
	private := httpserver.Settings{Exposure: httpserver.Exposure{PublishIP: "127.0.0.1"}}
	for cause, config := range map[string]Config{
		"is not host:port":                   {BackendListen: "27024", BackendKey: key},
		"needs AREAMESH_BACKEND_KEY":         {BackendListen: "127.0.0.1:0"},
		"shorter than 16":                    {BackendListen: "127.0.0.1:0", BackendKey: key[:15]},
		"not both":                           {BackendListen: "127.0.0.1:0", BackendKey: key, BackendKeyFile: "keys"},
		"cannot read the file":               {BackendListen: "127.0.0.1:0", BackendKeyFile: key},
		"faces every interface without TLS":  {BackendListen: ":0", BackendKey: key, TrustedProxies: "10.0.0.1"},
		"faces 192.0.2.1 without TLS":        {BackendListen: ":0", BackendKey: key, BackendPublishIP: "192.0.2.1", Settings: private},
		"AREAMESH_BACKEND_PUBLISH_IP: \"a\"": {BackendListen: "127.0.0.1:0", BackendKey: key, BackendPublishIP: "a"},
	} {
		listener, err := config.listenForBackend(httpserver.Server{})
		if err == nil {
			_ = listener.Close()
		}
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), key[:15]) {
			t.Errorf("got %v, want an error about %q that holds no key", err, cause)
		}
	}
}

func FuzzCommandBody(f *testing.F) {
	for _, to := range []string{`{"playerId": "a"}`, `{"entityId": 7.0}`, `{"entityId": "7", "key": null}`, `{"type": "a", "key": "b"}`, `{"type": "a"}`, `null`} {
		f.Add(`{"to": ` + to + `, "data": [1]}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		r.Header.Set("Idempotency-Key", "key")
		request, err := readCommandRequest(httptest.NewRecorder(), r)
		if code := refusal.Code(err); err == nil && request.To == nil || err != nil && code != refusal.Invalid && code != refusal.TooLarge {
			t.Errorf("%q gives %v, %v", body, request, err)
		}
	})
}
