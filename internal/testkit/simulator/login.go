package simulator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/protocol/loginqueue"
)

// loginTimeout is how long the session service works on a login.
const loginTimeout = 8 * time.Second

var errNoLogin = refusal.New(refusal.Unavailable, "no session service answers")

// IdentityOf returns who logs in with a name and a character, which may be empty, where names are trusted.
// What the session service does before that, with guest keys, JWTs and unclean names, is not simulated.
func IdentityOf(name, character string) login.Identity {
	account := login.Digest("name", name)
	claims := map[string]any{"name": name, "character": character, "guest": false, "clientVersion": ""}
	return login.Identity{
		Account: account, Player: login.Digest(account, character),
		Character: character, Name: cmp.Or(character, name), Claims: must(json.Marshal(claims)),
	}
}

// Login starts a session through one of the session processes, and does not connect.
func (w *World) Login(ctx context.Context, who login.Identity) (*login.Admission, error) {
	return w.askSession(ctx, func(ctx context.Context, s *login.Service) (*login.Admission, error) { return s.Login(ctx, who) })
}

// Resume is Login for a session that has begun.
func (w *World) Resume(ctx context.Context, resumeToken string) (*login.Admission, error) {
	return w.askSession(ctx, func(ctx context.Context, s *login.Service) (*login.Admission, error) {
		return s.Resume(ctx, resumeToken)
	})
}

// DeleteCharacter is what the route /v1/characters/delete does for a player who has proved their account.
func (w *World) DeleteCharacter(ctx context.Context, account, player string) error {
	_, err := w.askSession(ctx, func(ctx context.Context, s *login.Service) (*login.Admission, error) {
		return nil, s.DeleteCharacter(ctx, account, player)
	})
	return err
}

func (w *World) askSession(ctx context.Context, request func(context.Context, *login.Service) (*login.Admission, error)) (*login.Admission, error) {
	var admission *login.Admission
	err := w.inSession(ctx, func(ctx context.Context, p *Process) (err error) {
		admission, err = request(ctx, p.Instance.(*login.Service))
		return err
	})
	return admission, err
}

// inSession runs a request in a session process that the seed picks, so that it pauses and dies with that process.
func (w *World) inSession(ctx context.Context, request func(context.Context, *Process) error) error {
	ready := slices.DeleteFunc(w.Processes(Session), func(p *Process) bool { return p.Instance == nil })
	if len(ready) == 0 {
		return errNoLogin
	}
	p := ready[w.Random.IntN(len(ready))]
	var err error = errNoLogin
	ended := task.Await(ctx, func(wake func()) {
		// A process that dies leaves the request unanswered.
		w.After(loginTimeout+time.Second, wake)
		p.Go(func(ctx context.Context) {
			ctx, cancel := task.WithTimeout(ctx, loginTimeout)
			defer cancel()
			err = request(ctx, p)
			w.After(w.Options.Latency, wake)
		})
	})
	return cmp.Or(ended, err)
}

// LoginTransport carries a client's logins and resumes to Login and Resume, and its requests for files. It gives the bodies that the
// session service would, but not all of its statuses.
func (w *World) LoginTransport() http.RoundTripper { return loginTransport{w} }

type loginTransport struct{ world *World }

func (t loginTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		return t.world.serveFile(r)
	}
	defer r.Body.Close()
	var fields struct{ Name, Character, ResumeToken string }
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
		return nil, err
	}
	var admission *login.Admission
	var err error
	if r.URL.Path == "/v1/resume" {
		admission, err = t.world.Resume(r.Context(), fields.ResumeToken)
	} else {
		admission, err = t.world.Login(r.Context(), IdentityOf(fields.Name, fields.Character))
	}
	switch {
	case r.Context().Err() != nil:
		return nil, r.Context().Err()
	case err != nil:
		return jsonResponse(http.StatusServiceUnavailable, loginqueue.RefusalOf(err)), nil
	}
	return jsonResponse(http.StatusOK, map[string]any{"playerId": admission.Presence.Player, "token": admission.Token, "resumeToken": admission.ResumeToken}), nil
}

func jsonResponse(status int, body any) *http.Response {
	return &http.Response{StatusCode: status, Body: io.NopCloser(bytes.NewReader(must(json.Marshal(body))))}
}
