package sceneroom_test

import (
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/services/sceneroom"
)

// This is the whole main function of a scene-room binary with a game's world file built in.
func Example() {
	sceneroom.Main(arena.World())
}
