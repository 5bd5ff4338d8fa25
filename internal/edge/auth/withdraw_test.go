package auth

import (
	"crypto/ed25519"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

// withIssuer returns a rig that has fetched one key, a token of that key, and what the issuer answers.
func withIssuer(t *testing.T) (r *rig, token string, answer *atomic.Value) {
	key := ed25519.NewKeyFromSeed([]byte(newSecret()[:32]))
	answer = new(atomic.Value)
	answer.Store(string(keySetOf(listed("k", "", key.Public()))))
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(answer.Load().(string)))
	}))
	t.Cleanup(issuer.Close)
	r = newRig(t, JWTSettings{JwksURL: issuer.URL})
	token = r.sign("EdDSA", "k", key, nil)
	r.want(token, "")
	return r, token, answer
}

func (r *rig) refreshAfter(wait time.Duration) {
	r.now = r.now.Add(wait)
	r.refresh()
}

func TestAnEmptyKeySetWithdrawsTheKeys(t *testing.T) {
	for _, empty := range []string{`{"keys": []}`, `{"keys": [{"kty": "future"}]}`} {
		r, token, answer := withIssuer(t)
		answer.Store(empty)
		r.refreshAfter(keysLife)
		r.want(token, "does not list")
	}
}

func TestKeysAgeOutWhileFetchesFail(t *testing.T) {
	r, token, answer := withIssuer(t)
	good := answer.Swap("<html>")
	r.refreshAfter(59 * time.Minute)
	r.want(token, "")
	r.refreshAfter(time.Minute)
	r.want(token, refusal.Unavailable)
	answer.Store(good)
	r.refreshAfter(fetchSpacing)
	r.want(token, "")
}

func TestSecretsThatLeaveTheFileAreWithdrawn(t *testing.T) {
	secret, path := newSecret(), filepath.Join(t.TempDir(), "jwt")
	write := func(text string) error { return os.WriteFile(path, []byte(text), 0o600) }
	for name, c := range map[string]struct {
		spoil func() error
		kept  bool
	}{
		"emptied":           {func() error { return write("\n") }, false},
		"removed":           {func() error { return os.Remove(path) }, true},
		"a weak substitute": {func() error { return write("changeme") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			check(write(secret))
			r := newRig(t, JWTSettings{JWTSecretFile: path})
			token := r.sign("HS256", "", []byte(secret), nil)
			check(c.spoil())
			r.refreshAfter(time.Second)
			if c.kept {
				r.want(token, "")
				r.refreshAfter(time.Minute)
			}
			r.want(token, refusal.Unavailable)
			check(write(secret))
			r.refreshAfter(time.Second)
			r.want(token, "")
		})
	}
}
