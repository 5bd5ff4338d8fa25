package session

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestASharedLimitNamesItsCause(t *testing.T) {
	for _, c := range []struct {
		name, listed, remote string
		forwards             bool
		// cause is empty if nobody is refused.
		cause, refusal string
		forewarned     bool
	}{
		{"an unlisted proxy", "", "10.0.0.1", true, "unlisted_proxy", "AREAMESH_TRUSTED_PROXIES does not list", true},
		{"a stranger who forges the header", "10.0.0.1", "192.0.2.1", true, "unlisted_proxy", "AREAMESH_TRUSTED_PROXIES does not list", false},
		{"a listed proxy without the header", "10.0.0.1", "10.0.0.1", false, "no_forwarded_for", "X-Forwarded-For", true},
		{"a NAT", "", "192.0.2.1", false, "address", "AREAMESH_LOGINS_PER_ADDRESS", false},
		{"a listed proxy", "10.0.0.1", "10.0.0.1", true, "", "", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			l, err := newLimits(Config{LoginsPerAddress: 2, TrustedProxies: c.listed})
			if err != nil {
				t.Fatal(err)
			}
			var log strings.Builder
			var causes []string
			l.log = slog.New(slog.NewTextHandler(&log, nil))
			l.refused = func(cause string) { causes = append(causes, cause) }
			logIn := func(player int) error {
				request := &http.Request{RemoteAddr: c.remote + ":9", Header: http.Header{}}
				if c.forwards {
					request.Header.Set("X-Forwarded-For", fmt.Sprint("198.51.100.", player))
				}
				return l.takeForAddress(l.proxies.Caller(request), time.Unix(1, 0))
			}
			if logIn(1) != nil || logIn(2) != nil || c.forewarned != strings.Contains(log.String(), "AREAMESH_TRUSTED_PROXIES") {
				t.Fatalf("within the limit, the refusals are %v and the log is %q", causes, &log)
			}
			log.Reset()
			_ = logIn(3)
			err = logIn(4)
			if c.cause == "" {
				if err != nil || log.Len() > 0 {
					t.Fatalf("got %v, and the log is %q", err, &log)
				}
				return
			}
			if err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), c.remote) {
				t.Errorf("the refusal is %v", err)
			}
			if !slices.Equal(causes, []string{c.cause, c.cause}) {
				t.Errorf("the causes are %v", causes)
			}
			if strings.Count(log.String(), "AREAMESH_TRUSTED_PROXIES") != 1 || !strings.Contains(log.String(), "address="+c.remote) {
				t.Errorf("the log is %q", &log)
			}
		})
	}
}
