package chaos

import (
	"testing"

	"github.com/areamesh/areamesh/pkg/arena"
	"github.com/areamesh/areamesh/pkg/game"
)

func TestARunThatMovedNoGoodsDoesNotPass(t *testing.T) {
	busy := Goods{Grants: 1, Deposits: 1, Withdrawals: 1, Letters: 1, Claims: 1, Placements: 1}
	if problems := busy.lacking(2); len(problems) > 0 {
		t.Error(problems)
	}
	if err := (Report{Problems: Goods{}.lacking(2)}).err(); err == nil || len(Goods{}.lacking(2)) != 6 {
		t.Errorf("got %v, for %q", err, Goods{}.lacking(2))
	}
}

func TestGoodsAreCountedOnlyInTheStockGame(t *testing.T) {
	generous := arena.New()
	generous.OnRoomEnter(func(*game.Context) {})
	if !IsStockGame(arena.New(), arena.World()) || IsStockGame(generous, arena.World()) || IsStockGame(arena.New(), nil) {
		t.Error("the stock game is not told from others")
	}
}
