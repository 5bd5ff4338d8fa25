package session

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/areamesh/areamesh/internal/base/oneline"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/storage/memstore"
)

func FuzzLoginBody(f *testing.F) {
	for _, body := range []string{
		`{"name": "Ada", "character": "a.*>", "clientVersion": "1"}`, "\ufeff{\"name\": \" A\u0308 \"}", `{"name": "a", "guestKey": "short"}`,
		`{"name": "\ud800\u0000"}`, `{"name": "\u200b"}`, `{"name": "A\u202e"}`, `{"name": 1}`, "null", "\xff", strings.Repeat("[", maxBodyBytes+1),
	} {
		f.Add([]byte(body), true)
		f.Add([]byte(body), false)
	}
	f.Fuzz(func(t *testing.T, body []byte, trustNames bool) {
		w, s := httptest.NewRecorder(), &service{config: Config{Guests: true, TrustNames: trustNames}, vault: vault.Vault{Players: &memstore.Bucket{}}}
		request, err := readRequest(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/login", bytes.NewReader(body)))
		var who identity
		if err == nil {
			who, err = s.identify(t.Context(), request)
		}
		if err != nil {
			writeAnswer(w, nil, err)
			if w.Code/100 != 4 || !json.Valid(w.Body.Bytes()) {
				t.Fatalf("refused with %d %s", w.Code, w.Body)
			}
		} else if !login.IsDigest(who.Account) || !login.IsDigest(who.Player) || who.Name == "" || !utf8.ValidString(who.Name) ||
			utf8.RuneCountInString(who.Name) > maxNameLength || oneline.Clean(who.Name) != who.Name {
			t.Fatalf("admitted %+v", who)
		}
	})
}
