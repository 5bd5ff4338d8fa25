package bots_test

import (
	"math"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/tools/internal/load/bots"
)

func parseRoamWorld(t testing.TB, players int) *worldfile.World {
	w, err := worldfile.Parse("roam.yaml", bots.Field(players, nil))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestRoamWorldSpreadsItsPlayersEvenly(t *testing.T) {
	for _, players := range []int{1, 200, bots.MaxCount} {
		scene := parseRoamWorld(t, players).Scenes["field"]
		low, high := scene.Bounds()
		side := high[0] - low[0]
		if inView := float64(players) * math.Pi * 100 * 100 / (side * side); math.Abs(inView-50) > 0.1 || len(scene.Areas) != 4 {
			t.Errorf("%d players: %v in view, %d areas", players, inView, len(scene.Areas))
		}
		var ninths [9]float64
		for _, p := range scene.SpawnPoints {
			ninths[3*int(3*(p[0]-low[0])/side)+int(3*(p[2]-low[2])/side)]++
		}
		for _, count := range ninths {
			if want := float64(min(players, 4096)) / 9; math.Abs(count-want) > 2+want/10 {
				t.Fatalf("%d players start in the square's ninths as %v", players, ninths)
			}
		}
	}
}
