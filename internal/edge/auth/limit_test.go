package auth

import (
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
	for _, c := range []struct{ remote, forwarded, want string }{
		{"192.0.2.1:9", "198.51.100.1", "192.0.2.1"},
		{"[::ffff:192.0.2.1]:9", "", "192.0.2.1"},
		{"[2001:db8:0:1:2:3:4:5]:9", "", "2001:db8:0:1::/64"},
		{"10.0.0.1:9", "", "10.0.0.1"},
		{"10.0.0.1:9", "198.51.100.1, unknown", "10.0.0.1"},
		{"[::1]:9", "198.51.100.1, 192.0.2.1:77, 10.0.0.2", "192.0.2.1"},
		{"10.0.0.1:9", "198.51.100.1\n192.0.2.1", "192.0.2.1"},
	} {
		if got := proxies.Client(c.remote, strings.Split(c.forwarded, "\n")); got != c.want {
			t.Errorf("%+v gave %s", c, got)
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
