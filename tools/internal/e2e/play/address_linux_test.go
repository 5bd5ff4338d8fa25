package play

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"testing"

	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

// A client's socket is connected, so it takes no answer that leaves from 127.0.0.1.
func TestAGatewayOnAWildcardWithStockBuffersIsPlayedAtAnyAddress(t *testing.T) {
	testload.Parallel(t, testload.Light)
	admin := worldtest.FreeAddress(t)
	options := valley(fixture.Roomy)
	options.Tweak = func(c *dev.Configs) {
		c.Gateway.GatewayListen = "0.0.0.0:0"
		c.Gateway.GatewayPublic = "127.0.0.2:27020"
		c.Gateway.Plaintext = true
		c.Gateway.SocketBuffer = 208 << 10
		c.Gateway.AdminListen = admin
	}
	w := worldtest.Start(t, options)
	dialAt := func(host string) (net.Conn, error) {
		return net.Dial("udp", fmt.Sprint(host, ":", netip.MustParseAddrPort(w.Gateway).Port()))
	}
	for _, host := range []string{"127.0.0.2", "127.0.0.3"} {
		player := w.JoinWith(client.Options{Name: host, Dial: func(netip.AddrPort) (net.Conn, error) { return dialAt(host) }})
		fixture.Earn(player, 1, 1)
	}

	hasMetric := func(pattern string) error {
		response, err := http.Get("http://" + admin + "/metrics")
		worldtest.Check(t, err)
		defer response.Body.Close()
		metrics, _ := io.ReadAll(response.Body)
		return worldtest.Unless(regexp.MustCompile(`(?m)^areamesh_gateway_`+pattern+`$`).Match(metrics), "no metric matches %s", pattern)
	}
	worldtest.Check(t, hasMetric(`sockets\{.*\} 40`))
	worldtest.Check(t, hasMetric(`socket_buffer_bytes\{direction="in".*\} 425984`))
	worldtest.Check(t, hasMetric(`datagrams_lost_total\{direction="in".*\} 0`))
	// One sender's datagrams all go to one socket, which a few large ones fill.
	flooder, err := dialAt("127.0.0.2")
	worldtest.Check(t, err)
	defer flooder.Close()
	large := make([]byte, 60<<10)
	w.Await(func() error {
		for range 30 {
			_, _ = flooder.Write(large)
		}
		return hasMetric(`datagrams_lost_total\{direction="in".*\} [1-9]\d*`)
	})
}
