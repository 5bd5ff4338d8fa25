package auth

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestLimiter(t *testing.T) {
	l, now := NewLimiter(3), time.Unix(1_800_000_000, 0)
	for i, step := range []struct {
		key         string
		after, wait time.Duration
	}{
		{"a", 0, 0}, {"a", 0, 0}, {"a", 0, 0}, {"a", 0, 20 * time.Second}, {"b", 0, 0},
		{"a", 15 * time.Second, 5 * time.Second}, {"a", 5 * time.Second, 0}, {"a", 0, 20 * time.Second},
		{"a", time.Hour, 0}, {"a", 0, 0}, {"a", 0, 0}, {"a", 0, 20 * time.Second},
	} {
		now = now.Add(step.after)
		if got := l.Take(step.key, now); got != step.wait {
			t.Errorf("step %d waits %v, want %v", i, got, step.wait)
		}
	}
	for i := range 2 * maxTracked {
		l.Take(strconv.Itoa(i), now)
		if l.Take("a", now) == 0 {
			t.Fatal("a crowd of keys freed one that kept trying")
		}
	}
	if l.buckets.Len() != maxTracked {
		t.Errorf("%d keys are tracked", l.buckets.Len())
	}
}

func TestClientAddress(t *testing.T) {
	proxies, err := ParseProxies("10.0.0.0/8, ::1")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		remote, forwarded string
		want              Caller
	}{
		{"192.0.2.1:9", "198.51.100.1", Caller{Address: "192.0.2.1", Sharing: UnlistedProxy}},
		{"192.168.0.1:9", "198.51.100.1", Caller{Address: "192.168.0.1", Private: true, Sharing: UnlistedProxy}},
		{"[::ffff:192.0.2.1]:9", "", Caller{Address: "192.0.2.1"}},
		{"[2001:db8:0:1:2:3:4:5]:9", "", Caller{Address: "2001:db8:0:1::/64"}},
		{"10.0.0.1:9", "", Caller{Address: "10.0.0.1", Private: true, Sharing: NoForwardedFor}},
		{"10.0.0.1:9", "198.51.100.1, unknown", Caller{Address: "10.0.0.1", Private: true, Sharing: NoForwardedFor}},
		{"10.0.0.1:9", "192.0.2.1", Caller{Address: "192.0.2.1"}},
		// A player may be within the proxies' network.
		{"10.0.0.1:9", "10.0.0.7", Caller{Address: "10.0.0.7", Private: true}},
		{"[::1]:9", "198.51.100.1, 192.0.2.1:77, 10.0.0.2", Caller{Address: "192.0.2.1", Sharing: UnlistedProxy}},
		{"10.0.0.1:9", "198.51.100.1\n192.0.2.1", Caller{Address: "192.0.2.1", Sharing: UnlistedProxy}},
	} {
		request := &http.Request{RemoteAddr: c.remote, Header: http.Header{"X-Forwarded-For": strings.Split(c.forwarded, "\n")}}
		if got := proxies.Caller(request); got != c.want {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
	for _, header := range []string{"Forwarded", "X-Real-Ip"} {
		request := &http.Request{RemoteAddr: "192.0.2.1:9", Header: http.Header{header: {"198.51.100.1"}}}
		if got := proxies.Caller(request); got != (Caller{Address: "192.0.2.1", Sharing: UnlistedProxy}) {
			t.Errorf("%s gave %+v", header, got)
		}
	}
	if _, err := ParseProxies("proxy.example"); err == nil {
		t.Error("a host name was accepted")
	}
}

func TestOnlyAnIssuedGuestKeyPasses(t *testing.T) {
	key := NewGuestKey()
	if !IsGuestKey(key) || key == NewGuestKey() {
		t.Fatalf("issued %q", key)
	}
	for _, made := range []string{"", "-", key[1:], "a" + key[1:], strings.Repeat("A", len(key)), "00000000-0000-0000-0000-000000000000", "Ada-" + guestChecksum("Ada")} {
		if IsGuestKey(made) {
			t.Errorf("%q passes", made)
		}
	}
}
