package bench

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/pkg/arena"
)

func TestOnlyTheSocialPatternHasTheSceneOfMatches(t *testing.T) {
	for pattern, want := range map[string][]string{
		playPattern:   {"dungeon", "home", "overworld"},
		socialPattern: {arena.MatchScene, "dungeon", "home", "overworld"},
	} {
		world, err := worldfile.Parse("bench.yaml", Options{Pattern: pattern, Players: 2000}.world())
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(world.SceneNames(), want) || world.MaxPlayers != 4000 {
			t.Errorf("%s has the scenes %v, for %d players", pattern, world.SceneNames(), world.MaxPlayers)
		}
	}
}
