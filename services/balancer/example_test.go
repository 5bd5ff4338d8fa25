package balancer_test

import "github.com/areamesh/areamesh/services/balancer"

// This is the whole main function of a balancer binary, for any game.
func Example() {
	balancer.Main()
}
