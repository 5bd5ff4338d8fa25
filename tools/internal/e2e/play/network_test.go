package play

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func dialTCP(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	worldtest.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	worldtest.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

// dialRaw returns a script, and the socket under it for frames that no library would write.
func dialRaw(t *testing.T, w *worldtest.World, name string) (*script, net.Conn) {
	t.Helper()
	conn := dialTCP(t, w.Gateway)
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	login := post(t, w, "login", fmt.Sprintf(`{"name": %q}`, name))
	return dial(t, login, &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}), conn
}

// emptyFrames returns frames without a payload, whose first byte is their flags and opcode.
func emptyFrames(first byte, count int) []byte {
	return bytes.Repeat([]byte{first, 0x80, 0, 0, 0, 0}, count)
}

func TestTheNetworksLimitsAreMet(t *testing.T) {
	testload.Parallel(t, testload.Light)
	options := valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Gateway.MaxClients = 16
		c.Gateway.MaxViolations = 10
	}
	w := worldtest.Start(t, options)
	bystander := joinByScript(t, w, "Bo")
	wantBystanderPlaying := func(id string) {
		expect(t, bystander.ask(id, frame{"type": "rpc", "name": "earn", "data": 1}), frame{"success": true})
	}
	const ping, pong, fragment, firstFragment = 0x89, 0x8A, 0x00, 0x01

	for name, flood := range map[string][]byte{
		"pings":     emptyFrames(ping, 4000),
		"pongs":     emptyFrames(pong, 4000),
		"fragments": append(emptyFrames(firstFragment, 1), emptyFrames(fragment, 4000)...),
	} {
		t.Log("a flood of", name)
		early, conn := dialRaw(t, w, "early "+name)
		_, _ = conn.Write(flood)
		expect(t, early.next(), frame{"type": "disconnect", "reason": "rate_limited"})

		late, conn := dialRaw(t, w, "late "+name)
		late.enter()
		_, _ = conn.Write(flood)
		expect(t, late.await(frame{"type": "disconnect"}), frame{"reason": "cheating"})
		wantBystanderPlaying(name)
	}

	t.Log("a client that goes on sending after its farewell")
	dismissed, conn := dialRaw(t, w, "Cy")
	dismissed.send(frame{"type": "input", "sequence": 1})
	dismissed.await(frame{"type": "disconnect"})
	// One frame of 4 GiB. The two kernel buffers take a few MiB of it.
	_, _ = conn.Write([]byte{0x81, 0xFF, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0})
	worldtest.Check(t, conn.SetWriteDeadline(time.Now().Add(time.Second)))
	if sent, err := conn.Write(make([]byte, 48<<20)); err == nil {
		t.Errorf("it was read for %d bytes", sent)
	}

	t.Log("more silent sockets than the gateway has room for")
	first := dialTCP(t, w.Gateway)
	for range 1100 {
		dialTCP(t, w.Gateway)
	}
	// The server's timeout for a silent socket is longer.
	worldtest.Check(t, first.SetDeadline(time.Now().Add(5*time.Second)))
	if _, err := first.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the oldest was not closed")
	}
	joinByScript(t, w, "Di")
	wantBystanderPlaying("silent")

	t.Log("a login that is under way when session stops")
	wantLoginToOutlastSession(t, w)
}

func wantLoginToOutlastSession(t *testing.T, w *worldtest.World) {
	const body = `{"name": "Ed"}`
	address := strings.TrimPrefix(w.LoginURL, "http://")
	conn := dialTCP(t, address)
	answers := bufio.NewReader(conn)
	readAnswer := func() (status int, a answer) {
		response, err := http.ReadResponse(answers, nil)
		worldtest.Check(t, err)
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&a)
		return response.StatusCode, a
	}
	_, _ = fmt.Fprintf(conn, "POST /v1/login HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	if status, _ := readAnswer(); status != http.StatusContinue {
		t.Fatalf("the status is %d", status)
	}
	stopped := make(chan error, 1)
	go func() { stopped <- w.Services("session")[0].Stop() }()
	w.Await(func() error {
		probe, err := net.Dial("tcp", address)
		if err == nil {
			_ = probe.Close()
		}
		return worldtest.Unless(err != nil, "session still listens")
	})
	_, _ = io.WriteString(conn, body)
	status, login := readAnswer()
	if status != http.StatusOK {
		t.Fatalf("the login gave %d %+v", status, login)
	}
	worldtest.Check(t, <-stopped)
	w.Launch("session", nil)
	dial(t, login, nil).enter()
}
