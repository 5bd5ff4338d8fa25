// Package auth decides who a login is, and how often anyone may try.
// Its errors and logs hold no part of a secret or a token.
package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/process/secret"
)

const (
	maxTokenBytes = 6 << 10
	// minSecretBytes is what RFC 7518 asks of HS256: any player can test guesses against their own token.
	minSecretBytes = 32
	maxSecrets     = 8
	// leeway allows for the issuer's clock being ahead. Expiry gets none.
	leeway = 30 * time.Second
	// secretsMaxAge is how long secrets stay in force while their file is missing or bad, as it may be during a replacement.
	secretsMaxAge = time.Minute
)

var (
	sharedMethods = []string{"HS256", "HS384", "HS512"}
	publicMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

// JWTSettings say which tokens log a player in.
type JWTSettings struct {
	JWTSecret     string `split_words:"true" desc:"The secret that signs login tokens, of 32 characters or more"`
	JWTSecretFile string `split_words:"true" desc:"A file of such secrets, one a line; changes take effect at once"`
	JwksURL       string `split_words:"true" desc:"The https URL of the public keys that sign login tokens"`
	JWTIssuer     string `split_words:"true" desc:"The iss that a login token must have"`
	JWTAudience   string `split_words:"true" desc:"The aud that a login token must have; give each world its own"`
	JWTNameClaim  string `split_words:"true" desc:"The claim that everyone sees as a player's name; without it, no claim is shown"`
}

// TakesJWTs reports whether any of the settings is given.
func (s JWTSettings) TakesJWTs() bool { return s != JWTSettings{} }

func (s JWTSettings) check() error {
	switch {
	case s.JWTSecret == "" && s.JWTSecretFile == "" && s.JwksURL == "":
		return errors.New("a JWT needs a key: set AREAMESH_JWT_SECRET, AREAMESH_JWT_SECRET_FILE or AREAMESH_JWKS_URL")
	case strings.TrimSpace(s.JWTIssuer) == "":
		return errors.New("AREAMESH_JWT_ISSUER: set it to the iss of your login tokens")
	case strings.TrimSpace(s.JWTAudience) == "":
		return errors.New("AREAMESH_JWT_AUDIENCE: set it to the aud of this world's login tokens")
	}
	return nil
}

func (s JWTSettings) readSecrets() ([]string, error) {
	secrets, err := secret.ReadAll("AREAMESH_JWT_SECRET", s.JWTSecret, s.JWTSecretFile)
	variable := "AREAMESH_JWT_SECRET"
	if s.JWTSecretFile != "" {
		variable += "_FILE"
	}
	switch {
	case len(secrets) > maxSecrets:
		return nil, fmt.Errorf("%s: the file holds more than %d secrets", variable, maxSecrets)
	case slices.ContainsFunc(secrets, func(s string) bool { return len(s) < minSecretBytes }):
		return nil, fmt.Errorf("%s: a secret is shorter than %d characters: generate one with `areamesh secrets`", variable, minSecretBytes)
	}
	return secrets, err
}

// Verifier checks login tokens. It is safe for concurrent use.
type Verifier struct {
	settings JWTSettings
	now      func() time.Time
	methods  []string
	secrets  atomic.Pointer[[]string]
	// keys is nil without a JWKS.
	keys *keySet
	// fileProblem keeps one broken file from being logged every second.
	fileProblem string
	// secretsRead is when the secrets were last read without a problem.
	secretsRead time.Time
}

// NewVerifier checks the settings and reads the secrets. It fetches nothing yet.
func NewVerifier(settings JWTSettings, now func() time.Time) (*Verifier, error) {
	secrets, err := settings.readSecrets()
	if err := cmp.Or(err, settings.check()); err != nil {
		return nil, err
	}
	v := &Verifier{settings: settings, now: now, secretsRead: now()}
	v.secrets.Store(&secrets)
	if len(secrets) > 0 {
		v.methods = sharedMethods
	}
	if settings.JwksURL != "" {
		v.methods = slices.Concat(v.methods, publicMethods)
		v.keys, err = newKeySet(settings.JwksURL, now)
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Refresh reads the secret file again, and the JWKS if that is due. After a failure the last keys
// stay in force for a limited time. Call it about once a second, from one goroutine.
func (v *Verifier) Refresh(ctx context.Context, log *slog.Logger) {
	v.refreshSecrets(log)
	if v.keys != nil {
		if err := v.keys.refresh(ctx); err != nil {
			log.Warn("cannot fetch AREAMESH_JWKS_URL; its keys lapse an hour after the last good fetch", "error", err)
		}
	}
}

func (v *Verifier) refreshSecrets(log *slog.Logger) {
	secrets, err := v.settings.readSecrets()
	switch {
	case err == nil:
		v.fileProblem = ""
		v.secretsRead = v.now()
		if before := v.secrets.Swap(&secrets); !slices.Equal(secrets, *before) {
			log.Info("the JWT secrets have changed", "count", len(secrets))
		}
	case errors.Is(err, secret.ErrEmptyFile) || v.now().Sub(v.secretsRead) >= secretsMaxAge:
		if before := v.secrets.Swap(new([]string)); len(*before) > 0 {
			log.Error("the JWT secrets are withdrawn, so no token signed with one logs in", "error", err)
		}
	case err.Error() != v.fileProblem:
		v.fileProblem = err.Error()
		log.Warn("the JWT secret file is bad; its secrets lapse a minute after the last good reading", "error", err)
	}
}

// Verify returns a token's subject and all its claims. Every error is a refusal.
func (v *Verifier) Verify(ctx context.Context, token string) (subject string, claims map[string]any, err error) {
	if len(token) > maxTokenBytes {
		return "", nil, refusal.New(refusal.TooLarge, "the JWT is over %d bytes", maxTokenBytes)
	}
	all := jwt.MapClaims{}
	parsed, err := jwt.ParseWithClaims(token, all, func(t *jwt.Token) (any, error) { return v.keysFor(ctx, t) },
		jwt.WithValidMethods(v.methods), jwt.WithIssuer(v.settings.JWTIssuer), jwt.WithAudience(v.settings.JWTAudience),
		jwt.WithExpirationRequired(), jwt.WithLeeway(leeway), jwt.WithTimeFunc(v.now), jwt.WithJSONNumber(), jwt.WithStrictDecoding())
	if err != nil {
		return "", nil, v.explain(err)
	}
	// The library allows the leeway for expiry too.
	if expires, _ := all.GetExpirationTime(); expires == nil || !v.now().Before(expires.Time) {
		return "", nil, v.explain(jwt.ErrTokenExpired)
	}
	if _, critical := parsed.Header["crit"]; critical {
		return "", nil, unauthorized("needs an extension (crit) that is not supported")
	}
	subject, _ = all.GetSubject()
	if subject == "" {
		return "", nil, unauthorized("names no account: sub must be a string")
	}
	return subject, all, nil
}

// keysFor never offers a public key as a shared secret, whatever the token's header says.
func (v *Verifier) keysFor(ctx context.Context, token *jwt.Token) (set jwt.VerificationKeySet, err error) {
	if _, shared := token.Method.(*jwt.SigningMethodHMAC); !shared {
		id, _ := token.Header["kid"].(string)
		set.Keys, err = v.keys.find(ctx, id, token.Method.Alg())
		return set, err
	}
	for _, secret := range *v.secrets.Load() {
		set.Keys = append(set.Keys, []byte(secret))
	}
	if len(set.Keys) == 0 {
		return set, refusal.New(refusal.Unavailable, "this world has no secret to check the JWT with just now")
	}
	return set, nil
}

// explain uses its own words, because the library's may quote the token.
func (v *Verifier) explain(err error) error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return unauthorized("is malformed")
	case errors.Is(err, jwt.ErrTokenExpired):
		return unauthorized("has expired")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return unauthorized("is not valid yet")
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return unauthorized("is from another issuer")
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return unauthorized("is for another audience")
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return unauthorized("must have iss, aud and a numeric exp")
	}
	return unauthorized("is not signed by a key of this world with one of " + strings.Join(v.methods, ", "))
}

func unauthorized(why string) error { return refusal.New(refusal.Unauthorized, "the JWT %s", why) }

// Signer returns a function that makes tokens which these settings accept, under the first secret.
func (s JWTSettings) Signer() (func(subject string, expires time.Time) (string, error), error) {
	secrets, err := s.readSecrets()
	if err == nil && len(secrets) == 0 {
		err = errors.New("signing a JWT needs AREAMESH_JWT_SECRET or AREAMESH_JWT_SECRET_FILE")
	}
	if err := cmp.Or(err, s.check()); err != nil {
		return nil, err
	}
	return func(subject string, expires time.Time) (string, error) {
		claims := jwt.MapClaims{"iss": s.JWTIssuer, "aud": s.JWTAudience, "sub": subject, "exp": expires.Unix()}
		return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secrets[0]))
	}, nil
}
