// Command scene-room is the scene-room service, with the stock game's world built in.
// It is configured by AREAMESH_* variables; --help lists them.
package main

import (
	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/services/sceneroom"
)

func main() { sceneroom.MainFS(arena.Files(), arena.WorldFile) }
