package geo

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/pkg/motion"
)

// gridOf returns a map of square areas, 64 to a row.
func gridOf(areas int) *pb.RoomMap {
	room := &pb.RoomMap{}
	for i := range areas {
		corner := motion.Vec{X: float64(i % 64 * 100), Z: float64(i / 64 * 100)}
		name := fmt.Sprint("a", i)
		room.Areas = append(room.Areas, &pb.MapArea{
			Id: fmt.Sprintf("%012d", i), Name: name, Declared: name, Host: fmt.Sprintf("area-sim-%08d", i%20), Epoch: 1, MaxPlayers: 64,
			Box: BoxMessage(motion.Box{Min: corner, Max: corner.Add(motion.Vec{X: 100, Y: 100, Z: 100})}),
		})
	}
	return room
}

func TestEveryAreaIsTriedOnceAndTheClosestFirst(t *testing.T) {
	at := motion.Vec{X: 250, Y: 1, Z: 50}
	for areas := range 70 {
		room := gridOf(areas)
		nearest := slices.Collect(NearestAreas(room, at))
		tried := slices.Collect(AreasToTry(room, at, ^uint64(areas)))
		first := min(areas, closeAreas)
		isMissing := func(a *pb.MapArea) bool { return !slices.Contains(tried, a) }
		if len(tried) != areas || slices.ContainsFunc(nearest, isMissing) || !slices.Equal(tried[:first], nearest[:first]) {
			t.Errorf("of %d areas, these were tried: %v", areas, tried)
		}
	}
}

func TestANewcomerAsksFewAreasHoweverManyAreFull(t *testing.T) {
	const places, newcomers = 2, 2000
	room := gridOf(2048)
	players := map[*pb.MapArea]int{}
	for newcomer := range uint64(newcomers) {
		tries := 0
		for area := range AreasToTry(room, motion.Vec{X: 3250, Y: 1, Z: 1650}, newcomer) {
			tries++
			if players[area] < places {
				players[area]++
				break
			}
		}
		if tries > 2*closeAreas+2*9 {
			t.Fatalf("newcomer %d asked %d areas", newcomer, tries)
		}
	}
}

// BenchmarkLargestMap is what each process does when the map of a room with 4,096 areas changes.
func BenchmarkLargestMap(b *testing.B) {
	room := gridOf(4096)
	stored, _ := proto.Marshal(room)
	b.Run("Decode", func(b *testing.B) {
		for b.Loop() {
			_ = proto.Unmarshal(stored, &pb.RoomMap{})
		}
		b.ReportMetric(float64(len(stored)), "bytes")
	})
	b.Run("Index", func(b *testing.B) {
		for b.Loop() {
			NewIndex(room)
		}
	})
}
