package httpserver

import (
	"fmt"
	"net/netip"
	"strings"
)

// Exposure is part of the configuration of a server to which clients send keys or passwords.
type Exposure struct {
	Plaintext bool   `desc:"Face a public address with neither TLS nor a proxy, so that keys cross the network in the clear"`
	PublishIP string `split_words:"true" desc:"In a container that listens on every interface, the address at which its port is published"`
}

// sharedSpace is used within carriers' networks and by VPNs. The internet does not route it.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// CheckPlaintext is for a server with neither TLS nor a proxy. It fails if one of the hosts that it listens on is
// public; "" is every interface. proxySetting names, for the error, the setting that declares a proxy.
func (e Exposure) CheckPlaintext(proxySetting string, hosts ...string) error {
	if _, err := netip.ParseAddr(strings.Trim(e.PublishIP, "[]")); err != nil && e.PublishIP != "" {
		return fmt.Errorf("AREAMESH_PUBLISH_IP: %q is not an IP address", e.PublishIP)
	}
	for _, host := range hosts {
		if isWildcard(host) {
			host = strings.Trim(e.PublishIP, "[]")
		}
		if e.Plaintext || IsPrivate(host) {
			continue
		}
		if isWildcard(host) {
			host = "every interface"
		}
		return fmt.Errorf("keys would cross the network in the clear, since this server faces %s without TLS: "+
			"set AREAMESH_TLS_CERT and AREAMESH_TLS_KEY, or behind a proxy %s, or else AREAMESH_PLAINTEXT=true", host, proxySetting)
	}
	return nil
}

func isWildcard(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || ip.Unmap().IsUnspecified()
}

// IsPrivate reports whether the internet cannot reach a host.
// It takes any name but localhost for public: where a name leads can change at any time.
func IsPrivate(host string) bool {
	ip, _ := netip.ParseAddr(host)
	ip = ip.Unmap()
	return IsLoopback(host) || ip.IsPrivate() || ip.IsLinkLocalUnicast() || sharedSpace.Contains(ip)
}

// IsLoopback reports whether a host, given by name or address, is this machine's loopback.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
