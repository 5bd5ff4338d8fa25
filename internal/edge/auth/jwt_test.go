package auth

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSecret() string { return rand.Text() + rand.Text() }

type rig struct {
	*testing.T
	verifier *Verifier
	now      time.Time
	log      bytes.Buffer
}

func newRig(t *testing.T, settings JWTSettings) *rig {
	r := &rig{T: t, now: time.Unix(1_800_000_000, 0)}
	settings.JWTIssuer = "accounts"
	settings.JWTAudience = "valley"
	r.verifier = must(NewVerifier(settings, func() time.Time { return r.now }))
	return r
}

// sign leaves out a claim that changes sets to nil.
func (r *rig) sign(method, id string, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": "accounts", "aud": []string{"shop", "valley"}, "sub": "ada", "exp": r.now.Unix() + 86400}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(jwt.GetSigningMethod(method), claims)
	token.Header["kid"] = id
	return must(token.SignedString(key))
}

// want expects success if cause is empty.
func (r *rig) want(token, cause string) {
	r.Helper()
	subject, _, err := r.verifier.Verify(r.Context(), token)
	if cause == "" && subject != "ada" || cause != "" && (err == nil || !strings.Contains(refusal.Code(err)+": "+err.Error(), cause)) {
		r.Errorf("got %q and %v, want the cause %q", subject, err, cause)
	}
}

func (r *rig) refresh() { r.verifier.Refresh(r.Context(), slog.New(slog.NewTextHandler(&r.log, nil))) }

func TestSharedSecret(t *testing.T) {
	key := []byte(newSecret())
	r := newRig(t, JWTSettings{JWTSecret: string(key)})
	for _, method := range sharedMethods {
		r.want(r.sign(method, "", key, nil), "")
	}
	shortest := key[:minSecretBytes]
	lenient := newRig(t, JWTSettings{JWTSecret: string(shortest)})
	lenient.want(lenient.sign("HS512", "", shortest, nil), "")
	now := r.now.Unix()
	for _, c := range []struct {
		claim string
		value any
		cause string
	}{
		{"exp", now, "expired"}, {"exp", now - 3600, "expired"}, {"exp", nil, "must have"}, {"exp", "soon", "must have"}, {"exp", 0, "unauthorized"},
		{"nbf", now + 10, ""}, {"nbf", now + 60, "not valid yet"},
		{"iss", "others", "issuer"}, {"iss", nil, "must have"},
		{"aud", "desert", "audience"}, {"aud", nil, "must have"}, {"aud", []string{}, "unauthorized"},
		{"sub", nil, "no account"}, {"sub", 7, "no account"},
		{"pad", strings.Repeat("x", maxTokenBytes), "too_large"},
	} {
		r.want(r.sign("HS256", "", key, jwt.MapClaims{c.claim: c.value}), c.cause)
	}
	r.want(r.sign("HS256", "", []byte(newSecret()), nil), "not signed")
	r.want(r.sign("HS256", "", []byte{}, nil), "not signed")
	r.want(r.sign("none", "", jwt.UnsafeAllowNoneSignatureType, nil), "not signed")
	r.want(r.sign("EdDSA", "", ed25519.NewKeyFromSeed(key[:32]), nil), "not signed")
	r.want("", "malformed")
	r.want("a.b.c", "malformed")
}

func TestTheSecretFileIsRotatedLive(t *testing.T) {
	old, next, path := newSecret(), newSecret(), filepath.Join(t.TempDir(), "jwt")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(old)
	r := newRig(t, JWTSettings{JWTSecretFile: path})
	for _, step := range []struct{ file, old, next string }{
		{old, "", "not signed"}, {next + "\r\n" + old, "", ""}, {next, "not signed", ""}, {old[:20], "not signed", ""}, {old[:20], "not signed", ""},
	} {
		write(step.file)
		r.refresh()
		r.want(r.sign("HS256", "", []byte(old), nil), step.old)
		r.want(r.sign("HS256", "", []byte(next), nil), step.next)
	}
	if log := r.log.String(); strings.Count(log, "WARN") != 1 || strings.Contains(log, old[:20]) || strings.Contains(log, next) {
		t.Errorf("the log is %s", log)
	}
}

func TestKeySet(t *testing.T) {
	var served atomic.Value
	var fetches atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		_, _ = w.Write(served.Load().([]byte))
	}))
	defer issuer.Close()
	keys := map[string]crypto.Signer{
		"RS256": must(rsa.GenerateKey(rand.Reader, 2048)), "RS384": must(rsa.GenerateKey(rand.Reader, 1024)),
		"ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), "EdDSA": ed25519.NewKeyFromSeed([]byte(newSecret()[:32])),
	}
	serve := func(ids ...string) {
		list := []map[string]string{{"kty": "future"}, listed("shared", "", []byte("public knowledge"))}
		for _, id := range ids {
			list = append(list, listed(id, id, keys[id].Public()))
		}
		served.Store(keySetOf(list...))
	}
	r := newRig(t, JWTSettings{JwksURL: issuer.URL + "?key=hush", JWTSecret: newSecret()})
	token := func(id string) string { return r.sign(id, id, keys[id], nil) }

	serve("RS256", "RS384", "ES256")
	r.want(token("RS256"), "")
	r.want(token("ES256"), "")
	r.want(r.sign("ES256", "", keys["ES256"], nil), "")
	r.want(token("RS384"), "does not list")
	r.want(r.sign("PS256", "RS256", keys["RS256"], nil), "does not list")
	r.want(r.sign("ES256", "ES256", must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), nil), "not signed")
	r.want(r.sign("HS256", "RS256", must(x509.MarshalPKIXPublicKey(keys["RS256"].Public())), nil), "not signed")
	r.want(r.sign("HS256", "shared", []byte("public knowledge"), nil), "not signed")

	serve("RS256", "EdDSA")
	r.want(token("EdDSA"), "does not list")
	r.refresh()
	if fetches.Load() != 1 {
		t.Errorf("%d fetches within %v", fetches.Load(), fetchSpacing)
	}
	r.now = r.now.Add(fetchSpacing)
	r.want(token("EdDSA"), "")

	serve("EdDSA")
	r.now = r.now.Add(keysLife)
	r.refresh()
	r.want(token("RS256"), "does not list")

	for _, outage := range []func(){
		func() { served.Store([]byte("<html>")) }, func() { served.Store([]byte(`{"error": "busy"}`)) },
		func() { served.Store(make([]byte, 2*maxKeySetBytes)) }, issuer.Close,
	} {
		outage()
		r.now = r.now.Add(keysLife)
		r.refresh()
		r.want(token("EdDSA"), "")
		r.want(token("ES256"), refusal.Unavailable)
	}
	if log := r.log.String(); strings.Count(log, "WARN") != 4 || strings.Contains(log, "hush") {
		t.Errorf("the log is %s", log)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for cause, settings := range map[string]JWTSettings{
		"needs a key":     {JWTIssuer: "a", JWTAudience: "b"},
		"JWT_ISSUER":      {JWTSecret: newSecret(), JWTAudience: "b"},
		"JWT_AUDIENCE":    {JWTSecret: newSecret(), JWTIssuer: "a"},
		"shorter than 32": {JWTSecret: rand.Text(), JWTIssuer: "a", JWTAudience: "b"},
		"placeholder":     {JWTSecret: "change-me-to-something-long-and-random", JWTIssuer: "a", JWTAudience: "b"},
		"https":           {JwksURL: "http://localhost.example/keys", JWTIssuer: "a", JWTAudience: "b"},
	} {
		if _, err := NewVerifier(settings, time.Now); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
