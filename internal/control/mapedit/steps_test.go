package mapedit

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/control/balance"
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/model/refusal"
	"github.com/areamesh/areamesh/internal/storage/memstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/pkg/motion"
)

type countedWrites struct {
	store.Bucket
	writes int
}

func (c *countedWrites) Swap(ctx context.Context, key string, value []byte, expected uint64) (uint64, error) {
	c.writes++
	return c.Bucket.Swap(ctx, key, value, expected)
}

func splitOf(area *pb.MapArea) *Step {
	half := "half" + area.Id[4:]
	cut, _ := balance.CutAt(geo.Box(area.Box), motion.Vec{}, 1)
	return &Step{
		Half:     half,
		OpenHalf: func(m *pb.RoomMap) error { return balance.OpenHalf(m, area.Id, half, cut) },
		Edit:     func(m *pb.RoomMap) error { return balance.Split(m, area.Id, half, hostID, cut, time.Now()) },
	}
}

// take stores a map, takes steps in it, and returns what is stored then.
func take(t *testing.T, m *pb.RoomMap, steps []*Step) (after *pb.RoomMap, writes int) {
	areas := &countedWrites{Bucket: &memstore.Bucket{}}
	value, _ := proto.Marshal(m)
	if _, err := areas.Bucket.Swap(t.Context(), m.Room, value, 0); err != nil {
		t.Fatal(err)
	}
	Take(t.Context(), &store.Store{Areas: areas, Journal: &memstore.Log{}}, m.Room, steps)
	after, _, err := read(t.Context(), areas, m.Room)
	if err != nil {
		t.Fatal(err)
	}
	return after, areas.writes
}

func TestManyStepsTakeTwoWritesThoughOneIsRefused(t *testing.T) {
	const splits = 160
	m := mapAfterYears(largestScene(-1.1))
	m.Areas = m.Areas[:1000]
	m.Areas[0].Host = ""
	var steps []*Step
	for _, area := range m.Areas[:splits] {
		steps = append(steps, splitOf(area))
	}
	steps = append(steps, &Step{Edit: func(m *pb.RoomMap) error { return balance.Move(m, m.Areas[splits].Id, "other", time.Now()) }})

	after, writes := take(t, m, steps)
	if writes != 2 || refusal.Code(steps[0].Err) != refusal.AreaOffline || after.Areas[splits].NextHost != "other" {
		t.Errorf("%d writes; the offline area's split gave %v, and the moved one is %v", writes, steps[0].Err, after.Areas[splits])
	}
	for _, step := range steps[1:splits] {
		if half := geo.AreaByID(after, step.Half); step.Err != nil || half.GetHost() != hostID {
			t.Fatalf("a split gave %v, and the half %v", step.Err, half)
		}
	}
}

func TestInANearlyFullMapTheStepsThatFitAreTaken(t *testing.T) {
	m := mapAfterYears(largestScene(-1.1))
	for i := 0; reservedBytes(m) < maxMapBytes-maxStepBytes; i++ {
		m.Areas = append(m.Areas, &pb.MapArea{Id: fmt.Sprint("filler", i), State: pb.MapArea_RETIRED})
	}
	for reservedBytes(m) > maxMapBytes-maxStepBytes {
		m.Areas = m.Areas[:len(m.Areas)-1]
	}
	var steps []*Step
	for _, area := range m.Areas[:6] {
		steps = append(steps, splitOf(area))
	}

	after, _ := take(t, m, steps)
	if steps[0].Err != nil || refusal.Code(steps[5].Err) != refusal.TooLarge || reservedBytes(after) > maxMapBytes {
		t.Errorf("the first split gave %v, and the last %v; the map may take %d bytes", steps[0].Err, steps[5].Err, reservedBytes(after))
	}
	for _, step := range steps {
		if half := geo.AreaByID(after, step.Half); step.Err != nil && half != nil && half.State != pb.MapArea_RETIRED {
			t.Errorf("a split that failed has left %v", half)
		}
	}
}
