package play

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/testkit/testload"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/services/gateway"
	"github.com/areamesh/areamesh/tools/internal/e2e/fixture"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
	"github.com/areamesh/areamesh/tools/internal/run/dev"
)

func hasIPv6() bool {
	conn, err := net.ListenUDP("udp6", &net.UDPAddr{IP: net.IPv6loopback})
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// onlyFamily dials as a machine does that lacks the other family of addresses.
func onlyFamily(ipv6 bool) func(netip.AddrPort) (net.Conn, error) {
	return func(to netip.AddrPort) (net.Conn, error) {
		if to.Addr().Is6() != ipv6 {
			return nil, errors.New("address family not supported")
		}
		return net.Dial("udp", to.String())
	}
}

// The world is told to listen on ::1 too, so on a machine without IPv6 this shows that it starts.
func TestOneGatewayIsReachedByEveryLoopbackAddress(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	port := netip.MustParseAddrPort(w.Gateway).Port()
	players := []*worldtest.Player{
		w.JoinWith(client.Options{Name: "Four", Dial: onlyFamily(false)}),
		w.JoinWith(client.Options{Name: "Named", Dial: func(netip.AddrPort) (net.Conn, error) {
			return net.Dial("udp", fmt.Sprint("localhost:", port))
		}}),
	}
	if hasIPv6() {
		players = append(players, w.JoinWith(client.Options{Name: "Six", Dial: onlyFamily(true)}))
	} else {
		t.Log("this machine has no IPv6")
	}
	for i, p := range players {
		p.WalkTo(motion.Vec{X: -2, Z: float64(i + 1)})
		players[(i+1)%len(players)].AwaitSight(p)
	}
}

func TestAGatewayIsReachedAtItsPublicAddress(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"127.0.0.1", "localhost"} {
		t.Run(host, func(t *testing.T) {
			testload.Parallel(t, testload.Light)
			mapping := worldtest.NewRelay(t)
			options := valley(fixture.Roomy)
			options.Tweak = func(c *dev.Configs) { c.Gateway.GatewayPublic = fmt.Sprint(host, ":", mapping.Address.Port()) }
			w := worldtest.Start(t, options)
			mapping.Forward(w)
			ada := w.JoinWith(client.Options{Name: "Ada", Dial: func(to netip.AddrPort) (net.Conn, error) {
				if to != mapping.Address {
					return nil, fmt.Errorf("%s is not the mapped port", to)
				}
				return net.Dial("udp", to.String())
			}})
			ada.WalkTo(motion.Vec{X: 6})
			ada.AwaitArea("town")
			fixture.Earn(ada, 1, 1)
		})
	}
}

func TestAnEmptyOrWildcardPublicAddressStopsStartUp(t *testing.T) {
	testload.Parallel(t, testload.Light)
	w := worldtest.Start(t, valley(fixture.Roomy))
	for _, c := range []struct{ listen, public string }{
		{"0.0.0.0:0", ""}, {"[::]:0", " "}, {":0", ""},
		{"127.0.0.1:0", "0.0.0.0:27020"}, {"127.0.0.1:0", "[::]:27020"}, {"127.0.0.1:0", ":27020"},
		{"127.0.0.1:0", "127.0.0.1:0"}, {"127.0.0.1:0", "127.0.0.1"}, {"127.0.0.1:0", ","},
	} {
		ctx, stop := context.WithCancel(t.Context())
		config := proc.Defaults[gateway.Config]()
		config.NatsURL = w.NatsURL
		config.GatewayListen = c.listen
		config.GatewayPublic = c.public
		config.Ready = func(_, _ string) { stop() }
		if err := gateway.Run(ctx, config); err == nil || !strings.Contains(err.Error(), "AREAMESH_GATEWAY_PUBLIC") {
			t.Errorf("listening on %q with the public address %q gave %v", c.listen, c.public, err)
		}
		stop()
	}
}
