package auth

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// keysLife is how often the keys are fetched.
	keysLife = 5 * time.Minute
	// keysMaxAge is how long they outlast an issuer that does not answer, and may have withdrawn them.
	keysMaxAge = time.Hour
	// fetchSpacing keeps made-up key ids from becoming requests to the issuer.
	fetchSpacing   = 10 * time.Second
	fetchTimeout   = 4 * time.Second
	maxKeySetBytes = 256 << 10
	maxKeys        = 64
	minRSABits     = 2048
)

// keySet is the cached content of a JWKS URL.
type keySet struct {
	url  string
	now  func() time.Time
	keys atomic.Pointer[fetchedKeys]

	// fetching guards the fields below. A login whose key is known never takes it.
	fetching       sync.Mutex
	tried, fetched time.Time
	unreported     error
}

type fetchedKeys struct {
	list    []jose.JSONWebKey
	expires time.Time
}

func newKeySet(address string, now func() time.Time) (*keySet, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return nil, errors.New("AREAMESH_JWKS_URL: it must be an https:// URL, or an http:// one on loopback")
	}
	return &keySet{url: address, now: now}, nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

func (s *keySet) find(ctx context.Context, id, algorithm string) ([]jwt.VerificationKey, error) {
	if found := s.matching(id, algorithm); found != nil {
		return found, nil
	}
	s.fetching.Lock()
	// Other logins wait for this fetch, so the one that began it must not cancel it.
	s.update(context.WithoutCancel(ctx))
	reachable := s.fetched.Equal(s.tried)
	s.fetching.Unlock()
	if found := s.matching(id, algorithm); found != nil {
		return found, nil
	} else if !reachable {
		return nil, refusal.New(refusal.Unavailable, "the issuer's keys cannot be fetched just now")
	}
	return nil, unauthorized("names a key that the issuer does not list for its algorithm")
}

func (s *keySet) matching(id, algorithm string) (found []jwt.VerificationKey) {
	if keys := s.keys.Load(); keys != nil && s.now().Before(keys.expires) {
		for _, key := range keys.list {
			if (id == "" || key.KeyID == id) && (key.Algorithm == "" || key.Algorithm == algorithm) {
				found = append(found, key.Key)
			}
		}
	}
	return found
}

// refresh fetches keys that are old, and returns any fetch's failure since its last call.
func (s *keySet) refresh(ctx context.Context) (err error) {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if s.now().Sub(s.fetched) >= keysLife {
		s.update(ctx)
	}
	err = s.unreported
	s.unreported = nil
	return err
}

func (s *keySet) update(ctx context.Context) {
	if s.now().Sub(s.tried) < fetchSpacing {
		return
	}
	s.tried = s.now()
	keys, err := s.fetch(ctx)
	s.unreported = err
	if err == nil {
		s.fetched = s.tried
		s.keys.Store(&fetchedKeys{list: keys, expires: s.fetched.Add(keysMaxAge)})
	}
}

func (s *keySet) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	// A redirect could lead away from https.
	client := http.Client{Timeout: fetchTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKeySetBytes+1))
	if err != nil {
		return nil, err
	} else if len(body) > maxKeySetBytes {
		return nil, fmt.Errorf("its answer is over %d bytes", maxKeySetBytes)
	}
	return parseKeys(body)
}

// withoutURL drops the URL, whose query may hold a credential.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// parseKeys skips what is not a public signing key, so that one odd entry does not spoil the rest.
// A set with no keys is no failure: that is how an issuer withdraws its last one.
func parseKeys(body []byte) (keys []jose.JSONWebKey, err error) {
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errors.New("its answer is not a JSON key set")
	}
	for _, entry := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(entry) != nil || !key.IsPublic() || !key.Valid() || key.Use != "" && key.Use != "sig" {
			continue
		}
		if public, ok := key.Key.(*rsa.PublicKey); !ok || public.N.BitLen() >= minRSABits {
			keys = append(keys, key)
		}
	}
	if len(keys) > maxKeys {
		return nil, fmt.Errorf("it lists %d usable signing keys, which is more than %d", len(keys), maxKeys)
	}
	return keys, nil
}
