package auth

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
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

// Client returns whom a request counts against: an IPv4 address or an IPv6 /64. It reads
// X-Forwarded-For from the right, because a client can write whatever it likes on the left.
func (p Proxies) Client(remote string, forwardedFor []string) string {
	client := parseHop(remote)
	for _, hop := range slices.Backward(strings.Split(strings.Join(forwardedFor, ","), ",")) {
		earlier := parseHop(hop)
		if !earlier.IsValid() || !slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(client) }) {
			break
		}
		client = earlier
	}
	if client.Is6() {
		return netip.PrefixFrom(client, 64).Masked().String()
	}
	return client.String()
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
