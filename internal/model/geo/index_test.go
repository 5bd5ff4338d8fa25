package geo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// patchwork returns a map of areas of uneven sizes and states, with gaps, on two floors.
func patchwork(random *rand.Rand, count int) *pb.RoomMap {
	room := &pb.RoomMap{}
	for _, i := range random.Perm(count) {
		corner := motion.Vec{X: float64(i / 2 % 16 * 10), Y: float64(i % 2 * 10), Z: float64(i / 32 * 10)}
		box := motion.Box{Min: corner, Max: corner.Add(motion.Vec{X: float64(7 + random.IntN(4)), Y: 10, Z: float64(7 + random.IntN(4))})}
		area := &pb.MapArea{Id: fmt.Sprint(i), Box: BoxMessage(box)}
		switch random.IntN(8) {
		case 0:
			area.State = pb.MapArea_RETIRED
		case 1:
			area.Was = BoxMessage(box.Grow(15))
		}
		room.Areas = append(room.Areas, area)
	}
	return room
}

func TestAnIndexAnswersAsReadingTheWholeMapDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, fewAreas, fewAreas + 1, 300} {
		room := patchwork(random, count)
		index := NewIndex(room)
		for range 200 {
			p := motion.Vec{X: float64(random.IntN(200) - 20), Y: float64(random.IntN(24) - 2), Z: float64(random.IntN(140) - 20)}
			id := fmt.Sprint(random.IntN(count + 1))
			if index.At(p) != AreaAt(room, p) || index.ByID(id) != AreaByID(room, id) {
				t.Fatalf("of %d areas, the index has %v at %v and %v under id %s", count, index.At(p), p, index.ByID(id), id)
			}
			around := motion.Box{Min: p, Max: p}.Grow(5.5)
			near := slices.DeleteFunc(slices.Clone(room.Areas), func(a *pb.MapArea) bool {
				return !Box(a.Box).Overlaps(around) && (a.Was == nil || !Box(a.Was).Overlaps(around))
			})
			if got := index.Near(around); !slices.Equal(got, near) {
				t.Fatalf("of %d areas, those near %v are %v, want %v", count, p, got, near)
			}
			nearest := slices.Collect(NearestAreas(room, p))
			if got := index.Nearest(p, 5); !slices.Equal(got, nearest[:min(len(nearest), 5)]) {
				t.Fatalf("of %d areas, the nearest to %v are %v, want the first of %v", count, p, got, nearest)
			}
		}
	}
}
