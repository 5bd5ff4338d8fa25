package gateway_test

import "github.com/areamesh/areamesh/services/gateway"

// This is the whole main function of a gateway binary, for any game.
func Example() {
	gateway.Main()
}
