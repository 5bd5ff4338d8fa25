package formattest

import (
	"math"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/scenery"
	"github.com/areamesh/areamesh/internal/model/worldfile"
	"github.com/areamesh/areamesh/internal/storage/levelstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
	"github.com/areamesh/areamesh/schemas"
)

// checkLevels reads the tiles, the terrain's patches and the navigation mesh as they were stored. Release 0.1 had no levels.
func checkLevels(t *testing.T, s *store.Store, file *worldfile.World, want int) {
	files := level.Files{}
	for _, digest := range file.LevelDigests() {
		try(levelstore.From(s.Levels).Gather(t.Context(), digest, files))
		decodeWhole(t, files[digest], &schemas.LevelIndex{})
	}
	wantEqual(t, "the number of levels' files", len(files), want)
	if want == 0 {
		return
	}
	plains, ridge := must(scenery.Geometry(file.Scenes["plains"], files)), must(scenery.Geometry(file.Scenes["ridge"], files))
	heights := []float64{plains.Ground(motion.Vec{X: 55, Y: 9, Z: 65}), ridge.Ground(motion.Vec{X: 100})}
	if !slices.EqualFunc(heights, []float64{3, 10}, func(got, want float64) bool { return math.Abs(got-want) < 0.01 }) {
		t.Errorf("the deck and the ridge are at the heights %v", heights)
	}
	if _, arrives := ridge.Path(ridge.Stand(motion.Vec{X: 10}), ridge.Stand(motion.Vec{X: 200})); !arrives {
		t.Error("no path leads over the ridge")
	}
}
