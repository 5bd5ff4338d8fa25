package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	// keysLife is how often the keys are fetched.
	keysLife = 5 * time.Minute
	// keysMaxAge is how long they stay in force while the issuer, which may have withdrawn them, does not answer.
	keysMaxAge = time.Hour
	// fetchSpacing keeps made-up key ids from becoming requests to the issuer.
	fetchSpacing   = 10 * time.Second
	fetchTimeout   = 4 * time.Second
	maxKeySetBytes = 256 << 10
)

// keySet is the cached content of a JWKS URL.
type keySet struct {
	url  string
	now  func() time.Time
	keys atomic.Pointer[fetchedKeys]

	// fetching guards the fields below. A login whose key is known never takes it.
	fetching sync.Mutex
	// tried is when the last fetch began, and fetched when the last good one did.
	tried, fetched time.Time
	// unreported is the last fetch's failure, until refresh has returned it.
	unreported error
}

type fetchedKeys struct {
	list    []signingKey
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

// find returns the keys that a token with this header may be signed with. If there is none, it fetches the set again.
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
	}
	if !reachable {
		return nil, refusal.New(refusal.Unavailable, "the issuer's keys cannot be fetched just now")
	}
	return nil, unauthorized("names a key that the issuer does not list for its algorithm")
}

func (s *keySet) matching(id, algorithm string) (found []jwt.VerificationKey) {
	if keys := s.keys.Load(); keys != nil && s.now().Before(keys.expires) {
		for _, key := range keys.list {
			if (id == "" || key.id == id) && (key.algorithm == "" || key.algorithm == algorithm) {
				found = append(found, key.public)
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

func (s *keySet) fetch(ctx context.Context) ([]signingKey, error) {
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
	}
	if len(body) > maxKeySetBytes {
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
