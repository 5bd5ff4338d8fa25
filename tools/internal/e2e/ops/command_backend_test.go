package ops

import (
	"bufio"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/services/session"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func TestCallAndOutbox(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := startShop(t)
	here := func(args ...string) []string { return append(args, "--nats", w.NatsURL) }
	wantCall := func(want string, args ...string) {
		t.Helper()
		if stdout, _ := run(t, 0, here(append([]string{"call"}, args...)...)...); stdout != want+"\n" {
			t.Errorf("%q printed %q, want %s", args, stdout, want)
		}
	}
	follower := command(t, here("outbox", "sales")...)
	printed := bufio.NewScanner(worldtest.Must(follower.StdoutPipe()))
	notes := bufio.NewScanner(worldtest.Must(follower.StderrPipe()))
	worldtest.Check(t, follower.Start())
	t.Cleanup(func() { _ = follower.Wait() })
	wantItem := func(want string) (cursor string) {
		t.Helper()
		var line struct {
			ID, Time, Cursor string
			Data             json.RawMessage
		}
		if !printed.Scan() || json.Unmarshal(printed.Bytes(), &line) != nil || string(line.Data) != want || line.ID == "" || line.Time == "" {
			t.Fatalf("the follower printed %q, want an item with %s", printed.Text(), want)
		}
		return line.Cursor
	}

	w.Join("Ada").LogOut()
	wantCall("5", "pay", "player/Ada", "5", "--idempotency-key", "order")
	wantCall("5", "pay", "player/Ada", "5", "--idempotency-key", "order")
	cursor := wantItem(`{"coins":5}`)
	refused(t, 1, "key_reused", here("call", "pay", "till/front", "5", "--idempotency-key", "order")...)
	refused(t, 1, "no player", here("call", "pay", "player/Nobody", "5")...)
	refused(t, 1, "not_found", here("outbox", "sale")...)
	refused(t, 2, "is not JSON", here("call", "pay", "till/front", "{coin: 5}")...)
	refused(t, 2, "is empty", here("call", "pay", "till/front", "--idempotency-key=")...)

	worldtest.Check(t, w.Services("session")[0].Stop())
	_, stderr := run(t, 1, here("call", "pay", "till/a/b", "7")...)
	made := regexp.MustCompile(`--idempotency-key (\w+)`).FindStringSubmatch(stderr)
	if made == nil || !notes.Scan() || !strings.Contains(notes.Text(), "waiting for the world") {
		t.Fatalf("without session, call printed %q and the follower %q", stderr, notes.Text())
	}
	w.addSession(func(*session.Config) {})
	wantCall("7", "pay", "till/a/b", "7", "--idempotency-key", made[1])
	wantItem(`{"coins":7}`)
	if rest, _ := run(t, 0, here("outbox", "sales", "--after", cursor, "--follow=false")...); rest != printed.Text()+"\n" {
		t.Errorf("after the first item's cursor came %q, want just the second item", rest)
	}
}
