package area_test

import (
	"testing"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/saved"
	"github.com/areamesh/areamesh/internal/sim/area"
	"github.com/areamesh/areamesh/pkg/motion"
)

func TestTheMedianLiesBetweenPlayers(t *testing.T) {
	for want, places := range map[float64][]float64{10: {10}, 20: {40, 0}, 30: {90, 20, 40}, 50: {0, 90, 40, 60}} {
		var players []*entity.Entity
		for i, at := range places {
			players = append(players, &entity.Entity{
				ID: uint64(i + 1), Type: entity.PlayerType, Player: &pb.Player{}, Motion: motion.State{Position: motion.Vec{X: at}},
			})
		}
		a, err := area.Restore(newConfig(1), [][]byte{saved.Genesis(players)}, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := a.Median(true); got.X != want {
			t.Errorf("the median of players at x = %v is at %g, want %g", places, got.X, want)
		}
	}
}
