package audit

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/entity"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/storage/store"
)

func TestOnlyAnAreaThatStayedOpenNeedsAJournal(t *testing.T) {
	reads := map[string][]store.Entry{"absent": nil}
	for name, state := range pb.MapArea_State_value {
		value, err := proto.Marshal(&pb.RoomMap{Areas: []*pb.MapArea{{Id: "cellar", State: pb.MapArea_State(state)}}})
		if err != nil {
			t.Fatal(err)
		}
		reads[name] = []store.Entry{{Value: value}}
	}
	for _, c := range []struct {
		before, after string
		missing       int
	}{
		{"ACTIVE", "ACTIVE", 1}, {"absent", "ACTIVE", 0}, {"OPENING", "OPENING", 0}, {"OPENING", "ACTIVE", 0},
		{"ACTIVE", "RETIRED", 0}, {"RETIRED", "RETIRED", 0}, {"ACTIVE", "absent", 0},
	} {
		s, err := assemble(buckets{maps: reads[c.before]}, nil, buckets{maps: reads[c.after]})
		if err != nil || len(s.noJournal) != c.missing {
			t.Errorf("%s and then %s: missing journals %v, error %v", c.before, c.after, s.noJournal, err)
		}
	}
}

func TestARemainderCarriesWhatARetiredAreaOwed(t *testing.T) {
	for _, trees := range []int{0, 1} {
		s := newStage(tree(1))
		s.areas["west"].Last.Balance = 0
		// It answers for itself and the tree, and counts once though it is seen twice.
		remainder := func(generation uint64) *entity.Entity {
			return &entity.Entity{ID: 3, Generation: generation, Parcel: &pb.Parcel{Kind: pb.Parcel_REMAINDER, Balance: 2}}
		}
		s.freeze(west, remainder(1))
		s.put(east, remainder(2))
		if trees == 1 {
			s.put(east, tree(1))
		}
		if got, err := count(s.snapshot); err != nil || got.shortfall != 1-trees {
			t.Errorf("with %d of 1 trees the shortfall is %d, error %v", trees, got.shortfall, err)
		}
	}
}
