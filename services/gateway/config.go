package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/areamesh/areamesh/internal/edge/gatewaycore"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/protocol/udp"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
	httpserver.Settings
	GatewayListen string `split_words:"true" default:"127.0.0.1:27020,[::1]:27020" desc:"The addresses to listen on, separated by commas"`
	GatewayPublic string `split_words:"true" desc:"The addresses that clients are told, if they differ; a host name stands for all its addresses"`
	WebsocketURL  string `split_words:"true" desc:"The ws:// or wss:// URL that leads to this gateway, if not its public address"`
	MaxClients    int    `split_words:"true" default:"4096" desc:"Connections that this gateway takes"`
	SocketBuffer  int    `split_words:"true" desc:"Bytes that each UDP socket asks for, each way, if not enough for all clients; smaller buffers make for more sockets"`
	SendBudget    int    `split_words:"true" default:"24576" desc:"Bytes a second that one client may be sent"`
	RequestRate   int    `split_words:"true" default:"30" desc:"Requests a second that one client may send"`
	RequestBurst  int    `split_words:"true" default:"100" desc:"Requests that one client may send at once"`
	MaxViolations int    `split_words:"true" default:"500" desc:"Violations within about a minute that end a connection; 0 only reports them"`
}

func (c Config) settings() gatewaycore.Settings {
	return gatewaycore.Settings{
		MaxClients: c.MaxClients, SendBudget: c.SendBudget, RequestRate: c.RequestRate, RequestBurst: c.RequestBurst,
		MaxViolations: c.MaxViolations, PollRate: gatewaycore.DefaultPollRate, SilenceLimit: gatewaycore.DefaultSilenceLimit,
	}
}

func (c Config) validate() error {
	if u, err := url.Parse(c.WebsocketURL); c.WebsocketURL != "" && (err != nil || u.Hostname() == "" || u.Scheme != "ws" && u.Scheme != "wss") {
		return fmt.Errorf("AREAMESH_WEBSOCKET_URL: %q is not a URL such as wss://gateway-1.game.example", c.WebsocketURL)
	}
	within := func(name string, value, low, high int) error {
		if value < low || value > high {
			return fmt.Errorf("AREAMESH_%s: %d is not from %d to %d", name, value, low, high)
		}
		return nil
	}
	var bufferErr error
	if c.SocketBuffer != 0 {
		bufferErr = within("SOCKET_BUFFER", c.SocketBuffer, udp.LeastBuffer, udp.LargestBuffer)
	}
	return errors.Join(
		bufferErr,
		within("MAX_CLIENTS", c.MaxClients, 1, 1<<16),
		within("SEND_BUDGET", c.SendBudget, 4<<10, 1<<20),
		within("REQUEST_RATE", c.RequestRate, 1, 10_000),
		within("REQUEST_BURST", c.RequestBurst, 1, 10_000),
		within("MAX_VIOLATIONS", c.MaxViolations, 0, 1<<30),
	)
}

// resolve reads a list of host:port, naming the setting in any error.
func resolve(ctx context.Context, setting, list string) (addrs []netip.AddrPort, err error) {
	for item := range strings.SplitSeq(list, ",") {
		host, portText, err := net.SplitHostPort(strings.TrimSpace(item))
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if err != nil || portErr != nil {
			return nil, fmt.Errorf("%s: %q is not host:port", setting, item)
		}
		ips := []netip.Addr{netip.IPv4Unspecified()}
		if ip, err := netip.ParseAddr(host); err == nil {
			ips[0] = ip
		} else if host != "" {
			ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", setting, err)
			}
		}
		for _, ip := range ips {
			if addr := netip.AddrPortFrom(ip.Unmap(), uint16(port)); !slices.Contains(addrs, addr) {
				addrs = append(addrs, addr)
			}
		}
	}
	return addrs, nil
}

// publicAddresses returns what tokens name, or nil if that is the addresses listened on.
func (c Config) publicAddresses(ctx context.Context, listen []netip.AddrPort) (public []netip.AddrPort, err error) {
	const setting = "AREAMESH_GATEWAY_PUBLIC"
	told := listen
	if strings.TrimSpace(c.GatewayPublic) != "" {
		public, err = resolve(ctx, setting, c.GatewayPublic)
		if err != nil {
			return nil, err
		}
		told = public
	}
	for _, addr := range told {
		if addr.Addr().IsUnspecified() || public != nil && addr.Port() == 0 {
			return nil, fmt.Errorf("%s: clients cannot connect to %s; set it to the host:port that they reach this gateway at", setting, addr)
		}
	}
	if len(told) > 32 {
		return nil, fmt.Errorf("%s: a token holds at most 32 addresses, not %d", setting, len(told))
	}
	return public, nil
}
