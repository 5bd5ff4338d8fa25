package natsbus

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Connect dials with the Access that the AREAMESH_NATS_* variables give.
func Connect(urls, name string, log *slog.Logger, extra ...nats.Option) (*nats.Conn, error) {
	return accessFromEnvironment().Dial(urls, name, log, extra...)
}

// Dial makes one attempt. Once connected, the connection comes back by itself for ever.
func (a Access) Dial(urls, name string, log *slog.Logger, extra ...nats.Option) (*nats.Conn, error) {
	options, user, err := a.options(urls)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAccess, err)
	}
	options = append(options,
		nats.Name(name),
		directSockets,
		nats.MaxReconnects(-1),
		// A node that is restarted with other passwords must not end the connection for good.
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250*time.Millisecond),
		// What was meant for a moment ago must fail rather than arrive late.
		nats.ReconnectBufSize(-1),
		// With TLS the default would add up to a second.
		nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		// A node that falls silent is left after 2 to 2.5 s, before the balancer gives up on the hosts behind it.
		nats.PingInterval(500*time.Millisecond),
		nats.MaxPingsOutstanding(4),
		nats.FlusherTimeout(2*time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS; reconnecting", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("NATS is back") }),
		nats.ErrorHandler(func(_ *nats.Conn, sub *nats.Subscription, err error) {
			subject := ""
			if sub != nil {
				subject = sub.Subject
			}
			log.Warn("NATS reports an error", "subject", subject, "error", err)
		}),
	)
	nc, err := nats.Connect(urls, append(options, extra...)...)
	if why := explain(err, user); why != "" {
		return nil, fmt.Errorf("%w at %s: %s (%w)", ErrAccess, Redact(urls), why, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach NATS at %s: %w", Redact(urls), err)
	}
	return nc, nil
}

// Redact removes credentials from a list of NATS URLs.
func Redact(urls string) string {
	parts := strings.Split(urls, ",")
	for i, part := range parts {
		if at := strings.LastIndex(part, "@"); at >= 0 {
			scheme, _, found := strings.Cut(part[:at], "://")
			parts[i] = part[at+1:]
			if found {
				parts[i] = scheme + "://" + parts[i]
			}
		}
	}
	return strings.Join(parts, ",")
}

// CheckURLs refuses a list that nats.go could not use. It quotes nothing, because in a malformed URL
// there is no telling which part is a password.
func CheckURLs(urls string) error {
	for part := range strings.SplitSeq(urls, ",") {
		u, err := parseURL(part)
		if err != nil || u.Hostname() == "" || u.User == nil && strings.Contains(part, "@") {
			return errors.New("it is not a list of NATS URLs such as nats://127.0.0.1:4222; a password in one must be percent-encoded")
		}
	}
	return nil
}

func parseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "nats://" + text
	}
	return url.Parse(text)
}
