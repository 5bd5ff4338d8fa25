package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/protocol/udp"
)

// freePortAttempts is for port 0: one that the system picked for UDP can be taken for TCP.
const freePortAttempts = 8

// listen opens each address for UDP and for the WebSocket.
func (g *gateway) listen(ctx context.Context) (err error) {
	if err := g.config.validate(); err != nil {
		return err
	}
	g.front, err = g.config.Load()
	if err != nil {
		return err
	}
	addrs, err := resolve(ctx, "AREAMESH_GATEWAY_LISTEN", g.config.GatewayListen)
	if err != nil {
		return err
	}
	// A wildcard without a public address is refused before anything is opened.
	g.public, err = g.config.publicAddresses(ctx, addrs)
	if err != nil {
		return err
	}
	if err := g.checkPlaintext(slices.Concat(addrs, g.public)); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if err = g.bind(addrs); err == nil {
			break
		} else if addrs[0].Port() != 0 || attempt == freePortAttempts {
			return fmt.Errorf("%w (AREAMESH_GATEWAY_LISTEN)", err)
		}
	}
	if g.public == nil {
		g.public = g.socket.Addrs()
	}
	scheme := "ws://"
	if g.front.Secure() {
		scheme = "wss://"
	}
	// A certificate is for the name as it was given, not for its addresses.
	named, _, _ := strings.Cut(g.config.GatewayPublic, ",")
	g.webSocketURL = cmp.Or(g.config.WebsocketURL, scheme+cmp.Or(strings.TrimSpace(named), g.public[0].String())+"/v1/play")
	return nil
}

// checkPlaintext is about the WebSocket, which carries connect tokens. UDP is always encrypted.
func (g *gateway) checkPlaintext(addrs []netip.AddrPort) error {
	told, err := url.Parse(g.config.WebsocketURL)
	if err != nil || g.front.Secure() || told.Scheme == "wss" {
		return err
	}
	var hosts []string
	for _, addr := range addrs {
		hosts = append(hosts, addr.Addr().String())
	}
	if told.Host != "" {
		hosts = append(hosts, told.Hostname())
	}
	return g.config.CheckPlaintext("a wss:// AREAMESH_WEBSOCKET_URL", hosts...)
}

func (g *gateway) bind(addrs []netip.AddrPort) (err error) {
	g.socket, err = udp.Listen(addrs, udp.Options{Clients: g.config.MaxClients, Buffer: g.config.SocketBuffer})
	if err != nil {
		return err
	}
	for _, addr := range g.socket.Addrs() {
		listener, err := net.Listen("tcp", addr.String())
		if err != nil {
			g.unbind()
			return err
		}
		g.listeners = append(g.listeners, listener)
	}
	return nil
}

func (g *gateway) unbind() {
	g.socket.Close()
	for _, listener := range g.listeners {
		_ = listener.Close()
	}
	g.listeners = nil
}
