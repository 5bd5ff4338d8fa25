package session

import (
	"fmt"
	"time"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const maxPerMinute = 1_000_000

// limits are counted by each copy of the service on its own.
type limits struct {
	proxies              auth.Proxies
	byAddress, byAccount *auth.Limiter
}

func newLimits(c Config) (l limits, err error) {
	for name, value := range map[string]int{"ADDRESS": c.LoginsPerAddress, "ACCOUNT": c.LoginsPerAccount} {
		if value < 0 || value > maxPerMinute {
			return l, fmt.Errorf("AREAMESH_LOGINS_PER_%s: %d is not from 0 to %d", name, value, maxPerMinute)
		}
	}
	l.proxies, err = auth.ParseProxies(c.TrustedProxies)
	if err != nil {
		return l, fmt.Errorf("AREAMESH_TRUSTED_PROXIES: %w", err)
	}
	l.byAddress = auth.NewLimiter(c.LoginsPerAddress)
	l.byAccount = auth.NewLimiter(c.LoginsPerAccount)
	return l, nil
}

// tooOftenError is a refusal that says when to come back.
type tooOftenError struct {
	error
	seconds int
}

func (e tooOftenError) Unwrap() error { return e.error }

func (s *service) limitAddress(request loginRequest) error {
	return s.take(s.limits.byAddress, request.address, "from this address")
}

// limitAccount is for callers who have proved the account, so that nobody can lock another out.
func (s *service) limitAccount(account string) error {
	return s.take(s.limits.byAccount, account, "of this account")
}

// limitResume spares a genuine resume the address's limit: when a gateway dies, everyone behind
// one NAT comes back at once.
func (s *service) limitResume(request loginRequest) error {
	if account, genuine := s.logins.AccountResumedBy(request.ResumeToken); genuine {
		return s.limitAccount(account)
	}
	return s.limitAddress(request)
}

func (s *service) take(limiter *auth.Limiter, key, whose string) error {
	wait := limiter.Take(key, s.Clock.Now())
	if wait == 0 {
		return nil
	}
	s.Count("logins_limited", 1)
	seconds := int((wait + time.Second - 1) / time.Second)
	return tooOftenError{refusal.New(refusal.RateLimited, "too many logins %s; try again in %d s", whose, seconds), seconds}
}
