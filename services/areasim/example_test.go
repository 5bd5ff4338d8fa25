package areasim_test

import (
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/services/areasim"
)

// This is the whole main function of a game's area-sim binary.
func Example() {
	areasim.Main(arena.New())
}
