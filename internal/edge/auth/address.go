package auth

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/areamesh/areamesh/internal/process/httpserver"
)

// Proxies are the networks whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

// ParseProxies reads addresses and networks, separated by commas.
func ParseProxies(list string) (proxies Proxies, err error) {
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		network, err := netip.ParsePrefix(item)
		if ip, ipErr := netip.ParseAddr(item); ipErr == nil {
			network = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("%q is not an address or a network such as 10.0.0.0/8", item)
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

// Caller is whom a request counts against.
type Caller struct {
	// Address is an IPv4 address or an IPv6 /64.
	Address string
	// Private is set if the internet does not route it, so that it cannot be a stranger's.
	Private bool
	// Sharing is empty unless the address seems to be a proxy's, and so to stand for all of its clients.
	Sharing Sharing
}

// Sharing is why a proxy's clients cannot be told apart. Anyone can forge the headers that suggest it,
// so it only ever explains a refusal, and decides none.
type Sharing string

const (
	// UnlistedProxy means that the address forwards for others, and is not believed.
	UnlistedProxy Sharing = "unlisted_proxy"
	// NoForwardedFor means that it is a listed proxy, and has not said for whom it forwards.
	NoForwardedFor Sharing = "no_forwarded_for"
)

// Explain returns a sentence for a refusal. It names no address, since anyone may read it.
func (s Sharing) Explain() string {
	switch s {
	case UnlistedProxy:
		return "the request came through a proxy that AREAMESH_TRUSTED_PROXIES does not list, so all of its clients count as one"
	case NoForwardedFor:
		return "a proxy that AREAMESH_TRUSTED_PROXIES lists sent no address in X-Forwarded-For, so all of its clients count as one"
	}
	return ""
}

// Caller reads X-Forwarded-For from the right, because a client can write whatever it likes on the left.
func (p Proxies) Caller(r *http.Request) Caller {
	client := parseHop(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	unbelieved := len(hops)
	for _, hop := range slices.Backward(hops) {
		earlier := parseHop(hop)
		if !earlier.IsValid() || !p.lists(client) {
			break
		}
		client = earlier
		unbelieved--
	}
	caller := Caller{Address: client.String(), Private: httpserver.IsPrivate(client.String())}
	if client.Is6() {
		caller.Address = netip.PrefixFrom(client, 64).Masked().String()
	}
	// A listed proxy may add these headers itself, so they count only if the sender is not one.
	direct := unbelieved == len(hops)
	otherSigns := direct && (r.Header.Get("Forwarded") != "" || r.Header.Get("X-Real-Ip") != "")
	switch {
	case p.lists(client) && unbelieved > 0:
		caller.Sharing = NoForwardedFor
	case unbelieved > 0 && parseHop(hops[unbelieved-1]).IsValid() || otherSigns:
		caller.Sharing = UnlistedProxy
	}
	return caller
}

func (p Proxies) lists(ip netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(ip) })
}

func parseHop(text string) netip.Addr {
	text = strings.TrimSpace(text)
	ip, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		ip = withPort.Addr()
	}
	return ip.Unmap().WithZone("")
}
