package router

import (
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

func TestAnEventListsWhatMovedOrWhatFailedTo(t *testing.T) {
	released := &pb.Release{State: [][]byte{(&entity.Entity{ID: 1}).Encode(), (&entity.Entity{ID: 1 << 60, Type: "hat"}).Encode()}}
	m := &pb.Migration{Sources: []*pb.Source{{Entities: []uint64{1, 2}, Release: released}}}
	if got := eventFor(m, migration.Outcome{Record: m}, nil).Entities; !slices.Equal(got, []uint64{1, 1 << 60}) {
		t.Errorf("%v moved", got)
	}
	if got := eventFor(m, migration.Outcome{Record: m}, refusal.New(refusal.AreaFull, "")).Entities; !slices.Equal(got, []uint64{1, 2}) {
		t.Errorf("%v failed to move", got)
	}
}
