package play

import (
	"bytes"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/areamesh/areamesh/internal/protocol/netcode"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

// caller is a UDP socket that never gets further than a connection request.
type caller struct {
	t      *testing.T
	world  *worldtest.World
	socket net.Conn
}

func newCaller(t *testing.T, w *worldtest.World) caller {
	t.Helper()
	socket, err := net.Dial("udp", w.Gateway)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return caller{t, w, socket}
}

func (c caller) request(token []byte) (handshake *netcode.Client, datagram []byte) {
	c.t.Helper()
	handshake, err := netcode.NewClient(token, func(_ netip.AddrPort, d []byte) { datagram = bytes.Clone(d) }, time.Now())
	if err != nil {
		c.t.Fatal(err)
	}
	handshake.Update(time.Now())
	return handshake, datagram
}

func (c caller) send(datagram []byte) {
	c.t.Helper()
	if _, err := c.socket.Write(datagram); err != nil {
		c.t.Fatal(err)
	}
}

// wantSilenceSoFar sends a genuine request, whose challenge must be the next datagram to arrive.
func (c caller) wantSilenceSoFar(after string) {
	c.t.Helper()
	handshake, request := c.request(post(c.t, c.world, "login", `{"name": "Caller"}`).Token)
	c.send(request)
	reply := make([]byte, 2048)
	_ = c.socket.SetReadDeadline(time.Now().Add(time.Minute))
	n, err := c.socket.Read(reply)
	handshake.Receive(time.Now(), reply[:n])
	if handshake.State() != netcode.SendingConnectionResponse || n >= len(request) {
		c.t.Fatalf("after %s came a datagram of %d bytes (error: %v)", after, n, err)
	}
}

func (c caller) wantRefused(name string, token []byte, gateway answer) {
	c.t.Helper()
	_, request := c.request(token)
	c.send(request)
	c.wantSilenceSoFar(name)
	s := dial(c.t, gateway, nil)
	s.send(frame{"type": "hello", "token": token})
	if got := s.next(); got["reason"] != "unauthorized" {
		c.t.Errorf("%s over the WebSocket gave %v", name, got)
	}
}

func TestAForgedExpiredReusedOrOtherWorldTokenLetsNobodyIn(t *testing.T) {
	// It takes its share ahead of the other tests, so that they run during its long wait for a token to expire.
	testload.Reserve(t, testload.Light)
	t.Parallel()
	w, other := worldtest.Start(t, valley(fixture.Roomy)), worldtest.Start(t, valley(fixture.Roomy))
	stale, staleAt := post(t, w, "login", `{"name": "Late"}`), time.Now().Add(31*time.Second)
	c := newCaller(t, w)

	forged, foreign := post(t, w, "login", `{"name": "Bo"}`), post(t, other, "login", `{"name": "Bo"}`)
	forged.Token[100] ^= 1
	c.wantRefused("a forged token", forged.Token, stale)
	c.wantRefused("another world's token", foreign.Token, stale)

	overUDP, overWebSocket := post(t, w, "login", `{"name": "Cy"}`), joinByScript(t, w, "Di")
	w.ConnectBare(overUDP.Token, 0).Enter()
	c.wantRefused("a token used over UDP", overUDP.Token, stale)
	c.wantRefused("a token used over the WebSocket", overWebSocket.login.Token, stale)

	post(t, w, "login", `{"name": "Di"}`)
	for name, login := range map[string]answer{
		"forged": {ResumeToken: overUDP.ResumeToken + "A"}, "bare": {ResumeToken: overUDP.ResumeToken[:20]},
		"another world's": foreign, "an earlier login's": overWebSocket.login,
	} {
		if got := resume(t, w, login); got.Status/100 != 4 || got.Token != nil {
			t.Errorf("%s resume token gave %+v", name, got)
		}
	}

	// Every type and width of sequence number, at the sizes that some packet has and around them.
	_, noise := c.request(forged.Token)
	noise = append(noise, make([]byte, 400)...)
	for _, size := range []int{0, 1, 18, 26, 326, 333, 1077, 1078, 1079, 1200, 1478} {
		for prefix := range 256 {
			noise[0] = byte(prefix)
			c.send(noise[:size])
			if prefix%32 == 31 {
				c.wantSilenceSoFar("noise")
			}
		}
	}

	// The wait also shows that no unanswered challenge is sent again.
	time.Sleep(time.Until(staleAt))
	c.wantRefused("an expired token", stale.Token, stale)
	for id, p := range w.Players() {
		if id != overUDP.PlayerID && id != overWebSocket.login.PlayerID {
			t.Errorf("%s got in", p.Name)
		}
	}
}

func TestEveryGatewayRotatesItsKeyAndNobodyNotices(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	playing := w.JoinWith(client.Options{Name: "Ada", Reconnect: client.Reconnect{Off: true}})
	used, unused := joinByScript(t, w, "Bo"), post(t, w, "login", `{"name": "Cy"}`)
	w.Launch("gateway", nil)
	w.Await(func() error {
		status, err := w.Console.Status(t.Context())
		return worldtest.Unless(status.GetServices()["gateway"] == 2, "the status is %v (%v)", status, err)
	})
	if rotated, running, err := w.Console.RotateKeys(t.Context()); rotated != 2 || running != 2 || err != nil {
		t.Fatalf("%d of %d gateways rotated: %v", rotated, running, err)
	}
	dial(t, unused, nil).enter()
	again := dial(t, used.login, nil)
	again.send(frame{"type": "hello", "token": used.login.Token})
	expect(t, again.next(), frame{"type": "disconnect", "reason": "unauthorized"})
	fixture.Earn(w.Join("Di"), 1, 1)
	fixture.Earn(playing, 1, 1)
}
