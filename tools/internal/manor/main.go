// Command manor writes the level of the built-in world's manor, as an OBJ file. Run it with `go generate ./pkg/arena`.
package main

import (
	"log"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manor FILE")
	}
	if err := os.WriteFile(os.Args[1], generate(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// generate returns the whole file. The scene in pkg/arena/world.yaml fits it: its doors stand in these
// doorways, and its terrain has a pit for the cellar.
func generate() []byte {
	m := newModel("The manor of the built-in world. Written by tools/internal/manor; change that, not this.")
	site := frame{model: m, east: point{1, 0}}
	cellar(site)
	groundFloor(site)
	upperFloor(site)
	roofTerrace(site)
	tower(site.moved(point{-20.2, 5}, 0))
	kennels(site.moved(point{eastWall, 10}, -wingTurn))
	garden(site)
	decorations(site)
	return m.text
}
