package httpserver

import (
	"strings"
	"testing"
)

func TestOnlyAPrivateAddressMayDoWithoutTLS(t *testing.T) {
	for host, private := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true, "192.168.1.20": true, "::ffff:10.0.0.1": true, "fd00::1": true,
		"fe80::1%eth0": true, "100.100.1.1": true,
		"": false, "0.0.0.0": false, "::": false, "203.0.113.7": false, "2001:db8::1": false, "game.example": false,
	} {
		err := Exposure{}.CheckPlaintext("PROXY", "127.0.0.1", host)
		if private != (err == nil) || err != nil && !strings.Contains(err.Error(), "proxy PROXY, or else AREAMESH_PLAINTEXT=true") {
			t.Errorf("facing %q gave %v", host, err)
		}
		if err := (Exposure{Plaintext: true}).CheckPlaintext("PROXY", host); err != nil {
			t.Errorf("facing %q with the operator's consent gave %v", host, err)
		}
	}
}

func TestAContainerFacesTheAddressAtWhichItIsPublished(t *testing.T) {
	for _, c := range []struct{ listen, published, refusal string }{
		{"0.0.0.0", "127.0.0.1", ""}, {"", "[::1]", ""}, {"::", "192.168.1.20", ""},
		{"0.0.0.0", "0.0.0.0", "every interface"}, {"0.0.0.0", "203.0.113.7", "203.0.113.7"},
		{"203.0.113.7", "127.0.0.1", "203.0.113.7"}, {"0.0.0.0", "here", "AREAMESH_PUBLISH_IP"},
	} {
		err := Exposure{PublishIP: c.published}.CheckPlaintext("PROXY", c.listen)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
