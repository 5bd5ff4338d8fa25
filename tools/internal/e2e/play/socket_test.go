package play

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

type frame map[string]any

// script is a WebSocket client as a stranger would write it, from the documentation alone.
type script struct {
	t *testing.T
	*websocket.Conn
	login    answer
	welcome  frame
	sequence int
}

func dial(t *testing.T, login answer, options *websocket.DialOptions) *script {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), login.WebsocketURL, options) //nolint:bodyclose // Dial closes it.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return &script{t: t, Conn: conn, login: login}
}

func joinByScript(t *testing.T, w *worldtest.World, name string) *script {
	t.Helper()
	return dial(t, post(t, w, "login", fmt.Sprintf(`{"name": %q}`, name)), nil).enter()
}

func (s *script) enter() *script {
	s.t.Helper()
	s.send(frame{"type": "hello", "token": s.login.Token, "snapshots": "json"})
	s.welcome = s.next()
	if s.welcome["type"] != "welcome" {
		s.t.Fatalf("the first frame is %v", s.welcome)
	}
	return s
}

func (s *script) send(f frame) {
	s.t.Helper()
	text, _ := json.Marshal(f)
	s.sendText(string(text))
}

func (s *script) sendText(text string) {
	s.t.Helper()
	if err := s.Write(s.t.Context(), websocket.MessageText, []byte(text)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *script) next() (f frame) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	_, text, err := s.Read(ctx)
	if err == nil {
		err = json.Unmarshal(text, &f)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return f
}

// await skips frames until one has all the given fields.
func (s *script) await(fields frame) frame {
	s.t.Helper()
	return s.awaitWhere(func(f frame) bool { return f.has(fields) })
}

func (s *script) awaitWhere(matches func(frame) bool) frame {
	s.t.Helper()
	for began := time.Now(); time.Since(began) < time.Minute; {
		if f := s.next(); matches(f) {
			return f
		}
	}
	s.t.Fatal("the frame did not come")
	return nil
}

func (f frame) has(fields frame) bool {
	for name, want := range fields {
		if f[name] != want {
			return false
		}
	}
	return true
}

// ask returns the response to a request.
func (s *script) ask(id string, request frame) frame {
	s.t.Helper()
	request["requestId"] = id
	s.send(request)
	return s.await(frame{"type": "response", "requestId": id})
}

// place returns an entity's line of a snapshot, or nil.
func (f frame) place(entity any) frame {
	lines, _ := f["entities"].([]any)
	for _, line := range lines {
		if line := frame(line.(map[string]any)); line["entityId"] == entity {
			return line
		}
	}
	return nil
}
