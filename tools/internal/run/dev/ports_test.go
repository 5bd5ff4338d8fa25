package dev

import "testing"

func TestOnlyLoopbackAndPrivateAddressesAreListenedOn(t *testing.T) {
	for text, allowed := range map[string]bool{
		"127.0.0.1": true, "::1": true, "10.1.2.3": true, "192.168.1.20": true, "fd00::1": true, "::ffff:10.1.2.3": true,
		"0.0.0.0": false, "::": false, "203.0.113.7": false, "2001:db8::1": false, "localhost": false, "10.1.2.3:80": false, "": false,
	} {
		if _, err := ParseListen(text); (err == nil) != allowed {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
