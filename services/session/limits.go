package session

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const maxPerMinute = 1_000_000

// A login is limited for one of these causes, or for an auth.Sharing.
const (
	causeAccount = "account"
	causeAddress = "address"
)

// adviceByCause is what the log says when an address is over its limit. Headers can be forged, so it
// leaves to the operator whether the address is a proxy.
var adviceByCause = map[string]string{
	causeAddress: "an address is over AREAMESH_LOGINS_PER_ADDRESS. If it is a proxy of yours, have it send X-Forwarded-For " +
		"and add it to AREAMESH_TRUSTED_PROXIES; if many players are behind it, raise the limit",
	string(auth.UnlistedProxy): "an address that says it forwards for others is over AREAMESH_LOGINS_PER_ADDRESS. " +
		"If it is a proxy of yours, add it to AREAMESH_TRUSTED_PROXIES, or all its players share one limit",
	string(auth.NoForwardedFor): "a proxy in AREAMESH_TRUSTED_PROXIES is over AREAMESH_LOGINS_PER_ADDRESS. " +
		"Have it send X-Forwarded-For, or all its players share one limit",
}

// limits are counted by each copy of the service on its own.
type limits struct {
	proxies              auth.Proxies
	byAddress, byAccount *auth.Limiter
	// These count the logins of accounts that have a place in the queue.
	pollsByAddress, pollsByAccount *auth.Limiter
	// downloads counts the files of levels, by address.
	downloads *auth.Limiter
	// log and refused, which hears the cause of each refusal, are set before the first login.
	log     *slog.Logger
	refused func(cause string)
	// warnings spaces the lines of each cause, and forewarning those that come before any refusal.
	warnings    map[string]*rate.Sometimes
	forewarning *rate.Sometimes
}

func newLimits(c Config) (l limits, err error) {
	for name, value := range map[string]int{"ADDRESS": c.LoginsPerAddress, "ACCOUNT": c.LoginsPerAccount} {
		if value < 0 || value > maxPerMinute {
			return l, fmt.Errorf("AREAMESH_LOGINS_PER_%s: %d is not from 0 to %d", name, value, maxPerMinute)
		}
	}
	if c.DownloadsPerAddress < 0 || c.DownloadsPerAddress > maxPerMinute {
		return l, fmt.Errorf("AREAMESH_DOWNLOADS_PER_ADDRESS: %d is not from 0 to %d", c.DownloadsPerAddress, maxPerMinute)
	}
	l.downloads = auth.NewLimiter(c.DownloadsPerAddress * downloadUnitsPerMiB)
	l.proxies, err = auth.ParseProxies(c.TrustedProxies)
	if err != nil {
		return l, fmt.Errorf("AREAMESH_TRUSTED_PROXIES: %w", err)
	}
	l.byAddress = auth.NewLimiter(c.LoginsPerAddress)
	l.byAccount = auth.NewLimiter(c.LoginsPerAccount)
	l.pollsByAddress = auth.NewLimiter(pollLimit(c.LoginsPerAddress))
	l.pollsByAccount = auth.NewLimiter(pollLimit(c.LoginsPerAccount))
	l.warnings = map[string]*rate.Sometimes{}
	for cause := range adviceByCause {
		l.warnings[cause] = &rate.Sometimes{Interval: time.Minute}
	}
	if c.LoginsPerAddress > 0 {
		l.forewarning = &rate.Sometimes{Interval: time.Hour}
	}
	return l, nil
}

// tooOftenError is a refusal that says when to come back.
type tooOftenError struct {
	error
	seconds int
}

func (e tooOftenError) Unwrap() error { return e.error }

// tooOften makes the refusal. explanation may be empty.
func tooOften(whose string, wait time.Duration, explanation string) error {
	seconds := int((wait + time.Second - 1) / time.Second)
	message := fmt.Sprintf("too many logins %s; try again in %d s", whose, seconds)
	if explanation != "" {
		message += " (" + explanation + ")"
	}
	return tooOftenError{refusal.New(refusal.RateLimited, "%s", message), seconds}
}

func (l *limits) takeForAddress(caller auth.Caller, now time.Time) error {
	wait := l.byAddress.Take(caller.Address, now)
	if wait == 0 {
		l.forewarn(caller)
		return nil
	}
	cause := cmp.Or(string(caller.Sharing), causeAddress)
	l.refused(cause)
	l.warnings[cause].Do(func() { l.log.Warn(adviceByCause[cause], "address", caller.Address) })
	return tooOften("from this address", wait, cmp.Or(caller.Sharing.Explain(), "the limit is AREAMESH_LOGINS_PER_ADDRESS"))
}

// forewarn lets an operator learn of a proxy that is set up wrongly from its first login, and not on the
// first busy day. A stranger on the internet cannot cause the line.
func (l *limits) forewarn(caller auth.Caller) {
	if l.forewarning == nil || caller.Sharing == "" || !caller.Private {
		return
	}
	l.forewarning.Do(func() {
		l.log.Warn("players may be sharing one AREAMESH_LOGINS_PER_ADDRESS", "reason", caller.Sharing.Explain(), "address", caller.Address)
	})
}

// takeForAccount is for callers who have proved the account, so that nobody can lock another out.
func (l *limits) takeForAccount(account string, now time.Time) error {
	wait := l.byAccount.Take(account, now)
	if wait == 0 {
		return nil
	}
	l.refused(causeAccount)
	return tooOften("of this account", wait, "")
}

// limitResume spares a genuine resume the address's limit: when a gateway dies, everyone behind
// one NAT comes back at once.
func (s *service) limitResume(request loginRequest) error {
	if account, genuine := s.logins.AccountResumedBy(request.ResumeToken); genuine {
		return s.limits.takeForAccount(account, s.Clock.Now())
	}
	return s.limits.takeForAddress(request.caller, s.Clock.Now())
}
